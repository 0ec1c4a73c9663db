// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The encapsulation sockets, and all else that a namespace has while they are open. */
#include <linux/netfilter.h>
#include <linux/wait_bit.h>
#include <net/udp_tunnel.h>
#include <rdma/ib_verbs.h>

#include "compat.h"
#include "wire/route.h"
#include "wire/rx.h"
#include "wire/socket.h"

/*
 * udp_unexpected_gso() segments a batch bound for an encapsulation socket
 * unless it is marked as a tunnel's. Should that ever change, packets arrive
 * one by one, and rx_batches stops counting.
 */
static void keep_batch_whole(struct sk_buff *skb)
{
	const struct udphdr *udp;
	struct udphdr copy;

	if (!skb_is_gso(skb) ||
	    (skb_shinfo(skb)->gso_type & (SKB_GSO_UDP_L4 | SKB_GSO_FRAGLIST)) != SKB_GSO_UDP_L4)
		return;
	udp = skb_header_pointer(skb, skb_transport_offset(skb), sizeof(copy), &copy);
	if (udp && udp->dest == htons(ROCE_V2_UDP_DPORT) && !skb_shared(skb) &&
	    !skb_unclone(skb, GFP_ATOMIC))
		skb_shinfo(skb)->gso_type |= SKB_GSO_UDP_TUNNEL;
}

/*
 * UDP gives a VRF's packets only to sockets that are bound to it, and such a
 * socket could not share the port with ours. So hand them over, as TPROXY does.
 */
static void claim_from_vrf(struct sk_buff *skb, const struct nf_hook_state *state)
{
	const struct zroce_netns *netns = zroce_netns_of(state->net);
	bool ipv4 = state->pf == NFPROTO_IPV4;
	const struct socket *socket = ipv4 ? netns->socket4 : netns->socket6;
	const struct udphdr *udp;
	struct udphdr copy;

	if (!socket || (ipv4 ? ip_hdr(skb)->protocol : ipv6_hdr(skb)->nexthdr) != IPPROTO_UDP)
		return;
	udp = skb_header_pointer(skb, skb_transport_offset(skb), sizeof(copy), &copy);
	if (!udp || udp->dest != htons(ROCE_V2_UDP_DPORT) || skb_shared(skb))
		return;
	skb_orphan(skb);
	sock_hold(socket->sk);
	skb->sk = socket->sk;
	skb->destructor = sock_edemux;
}

static unsigned int prepare_delivery(void *priv, struct sk_buff *skb,
				     const struct nf_hook_state *state)
{
	if (unlikely(netif_is_l3_master(state->in) || netif_is_l3_slave(state->in)))
		claim_from_vrf(skb, state);
	keep_batch_whole(skb);
	return NF_ACCEPT;
}

static const struct nf_hook_ops hooks[] = {
	{
		.hook = prepare_delivery,
		.pf = NFPROTO_IPV4,
		.hooknum = NF_INET_LOCAL_IN,
		.priority = INT_MAX,
	}, {
		.hook = prepare_delivery,
		.pf = NFPROTO_IPV6,
		.hooknum = NF_INET_LOCAL_IN,
		.priority = INT_MAX,
	},
};

static int from_socket(struct sock *sk, struct sk_buff *skb)
{
	struct zroce_netns *netns = rcu_dereference_sk_user_data(sk);

	if (likely(netns))
		zroce_rx(netns, skb);
	else
		kfree_skb(skb);
	return 0;
}

static int bind_socket(struct zroce_netns *netns, int family, struct socket **socket)
{
	struct udp_tunnel_sock_cfg tunnel = {
		.sk_user_data = netns,
		.encap_type = 1,
		.encap_rcv = from_socket,
	};
	struct udp_port_cfg port = {
		.family = family,
		.local_udp_port = htons(ROCE_V2_UDP_DPORT),
		.ipv6_v6only = true,
	};
	int err = udp_sock_create(netns->net, &port, socket);

	if (err) {
		*socket = NULL;
		return err;
	}
	zroce_udp_accept_batches((*socket)->sk);
	setup_udp_tunnel_sock(netns->net, zroce_udp_tunnel(*socket), &tunnel);
	return 0;
}

static void release_sockets(struct zroce_netns *netns)
{
	if (netns->socket6)
		udp_tunnel_sock_release(zroce_udp_tunnel(netns->socket6));
	if (netns->socket4)
		udp_tunnel_sock_release(zroce_udp_tunnel(netns->socket4));
	netns->socket6 = NULL;
	netns->socket4 = NULL;
}

static int first_open(struct zroce_netns *netns)
{
	int err = bind_socket(netns, AF_INET, &netns->socket4);

	if (!err && ipv6_mod_enabled())
		err = bind_socket(netns, AF_INET6, &netns->socket6);
	if (err)
		goto release;
	err = nf_register_net_hooks(netns->net, hooks, ARRAY_SIZE(hooks));
	if (err)
		goto release;
	err = zroce_routes_create(netns);
	if (!err)
		return 0;
	nf_unregister_net_hooks(netns->net, hooks, ARRAY_SIZE(hooks));
release:
	/* A hook that is still running may use a socket. */
	synchronize_net();
	release_sockets(netns);
	return err;
}

int zroce_socket_open(struct zroce_netns *netns)
{
	int err = 0;

	mutex_lock(&netns->lock);
	if (!netns->users)
		err = first_open(netns);
	if (!err)
		WRITE_ONCE(netns->users, netns->users + 1);
	mutex_unlock(&netns->lock);
	return err;
}

void zroce_socket_close(struct zroce_netns *netns)
{
	mutex_lock(&netns->lock);
	if (netns->users == 1) {
		nf_unregister_net_hooks(netns->net, hooks, ARRAY_SIZE(hooks));
		/* This also waits for any hook that is still using a socket. */
		zroce_routes_destroy(netns);
		release_sockets(netns);
	}
	WRITE_ONCE(netns->users, netns->users - 1);
	/* Pairs with the barrier in netns_deleted()'s wait. */
	smp_mb();
	wake_up_var(&netns->users);
	mutex_unlock(&netns->lock);
}
