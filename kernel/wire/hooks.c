// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * These never change a packet's fate. They spare an ordinary IPv4 packet the
 * route and socket look-ups, once every other hook has had its say, and leave
 * anything else to the stack, which brings it to the socket.
 */
#include <linux/netfilter_ipv4.h>
#include <net/ip.h>
#include <net/udp.h>
#include <net/xfrm.h>
#include <rdma/ib_verbs.h>

#include "wire/hooks.h"
#include "wire/route.h"
#include "wire/rx.h"

#define IFF_ANY_L3MDEV (IFF_L3MDEV_MASTER | IFF_L3MDEV_SLAVE | IFF_L3MDEV_RX_HANDLER)

/* A firewall or conntrack may share our priority, and then comes after us if it is older. */
static __always_inline bool is_last_hook(const struct nf_hook_state *state, unsigned int hooknum,
					 void *priv)
{
	const struct nf_hook_entries *hooks = rcu_dereference(state->net->nf.hooks_ipv4[hooknum]);

	return hooks && hooks->hooks[hooks->num_hook_entries - 1].priv == priv;
}

/* A packet that returns from NFQUEUE has bottom halves on. */
static __always_inline bool is_ordinary(const struct sk_buff *skb)
{
	const union zroce_outer *outer = (const void *)skb->data;
	const struct iphdr *ip = &outer->v4.ip;

	return ip->protocol == IPPROTO_UDP && ip->ihl == sizeof(*ip) / 4 &&
	       !ip_is_fragment(ip) && skb_headlen(skb) >= sizeof(outer->v4) &&
	       outer->v4.udp.dest == htons(ROCE_V2_UDP_DPORT) && !skb->sk &&
	       !(skb->dev->priv_flags & IFF_ANY_L3MDEV) && in_softirq();
}

/* What early demultiplexing does for a connected socket. Bridges come here with an extension. */
static unsigned int route_early(void *priv, struct sk_buff *skb, const struct nf_hook_state *state)
{
	if (is_ordinary(skb) && !skb_dst(skb) && !skb->mark && !skb_has_extensions(skb) &&
	    is_last_hook(state, NF_INET_PRE_ROUTING, priv))
		zroce_route_arrival(priv, skb);
	return NF_ACCEPT;
}

static bool is_plain_batch(const struct sk_buff *skb)
{
	return (skb_shinfo(skb)->gso_type & (SKB_GSO_UDP_L4 | SKB_GSO_FRAGLIST)) == SKB_GSO_UDP_L4;
}

/*
 * udp_unexpected_gso() segments a batch bound for an encapsulation socket
 * unless it is marked as a tunnel's. Should that ever change, packets arrive
 * one by one, and rx_batches stops counting.
 */
static unsigned int keep_batch_whole(void *priv, struct sk_buff *skb,
				     const struct nf_hook_state *state)
{
	const struct udphdr *udp;
	struct udphdr copy;

	if (!skb_is_gso(skb) || !is_plain_batch(skb))
		return NF_ACCEPT;
	udp = skb_header_pointer(skb, skb_transport_offset(skb), sizeof(copy), &copy);
	if (udp && udp->dest == htons(ROCE_V2_UDP_DPORT) && !skb_shared(skb) &&
	    !skb_unclone(skb, GFP_ATOMIC))
		skb_shinfo(skb)->gso_type |= SKB_GSO_UDP_TUNNEL;
	return NF_ACCEPT;
}

/* Whether UDP would pass it to our socket as it is: nothing to trim, sum, segment or refuse. */
static bool udp_would_deliver(struct sk_buff *skb)
{
	const struct udphdr *udp = udp_hdr(skb);

	return skb_rtable(skb)->rt_type == RTN_LOCAL &&
	       ntohs(udp->len) == skb->len - sizeof(struct iphdr) &&
	       (skb_csum_unnecessary(skb) || !udp->check) &&
	       (!skb_is_gso(skb) || is_plain_batch(skb)) &&
	       xfrm4_policy_check(NULL, XFRM_POLICY_IN, skb);
}

static unsigned int deliver_early(void *priv, struct sk_buff *skb,
				  const struct nf_hook_state *state)
{
	if (!is_ordinary(skb) || !is_last_hook(state, NF_INET_LOCAL_IN, priv) ||
	    !udp_would_deliver(skb))
		return keep_batch_whole(priv, skb, state);
	__IP_INC_STATS(state->net, IPSTATS_MIB_INDELIVERS);
	__SNMP_INC_STATS(state->net->mib.udp_statistics, UDP_MIB_INDATAGRAMS);
	__skb_pull(skb, sizeof(struct iphdr));
	zroce_rx(priv, skb);
	return NF_STOLEN;
}

static const struct nf_hook_ops hooks[ZROCE_NR_HOOKS] = {
	{ .hook = route_early, .pf = NFPROTO_IPV4, .hooknum = NF_INET_PRE_ROUTING },
	{ .hook = deliver_early, .pf = NFPROTO_IPV4, .hooknum = NF_INET_LOCAL_IN },
	{ .hook = keep_batch_whole, .pf = NFPROTO_IPV6, .hooknum = NF_INET_LOCAL_IN },
};

int zroce_hooks_register(struct zroce_netns *netns)
{
	int i;

	for (i = 0; i < ZROCE_NR_HOOKS; i++) {
		netns->hooks[i] = hooks[i];
		netns->hooks[i].priority = NF_IP_PRI_LAST;
		netns->hooks[i].priv = netns;
	}
	return nf_register_net_hooks(netns->net, netns->hooks, ZROCE_NR_HOOKS);
}

/* A hook may still be running until an RCU grace period has passed. */
void zroce_hooks_unregister(struct zroce_netns *netns)
{
	nf_unregister_net_hooks(netns->net, netns->hooks, ZROCE_NR_HOOKS);
}
