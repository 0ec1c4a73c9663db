// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The table of addresses, and multicast membership on the netdev. */
#include <linux/if_vlan.h>
#include <linux/igmp.h>
#include <net/addrconf.h>
#include <rdma/ib_addr.h>

#include "wire/address.h"

static bool is_multicast(const struct in6_addr *addr)
{
	return ipv6_addr_v4mapped(addr) ? ipv4_is_multicast(addr->s6_addr32[3]) :
					  ipv6_addr_is_multicast(addr);
}

static bool is_link_local(const struct in6_addr *addr)
{
	return ipv6_addr_type(addr) & IPV6_ADDR_LINKLOCAL;
}

/* A socket of its own holds the membership, and copes with the netdev going. */
static int join_group(struct zroce_address *address)
{
	struct ip_mreqn request = {
		.imr_multiaddr.s_addr = address->addr.s6_addr32[3],
		.imr_ifindex = address->ifindex,
	};
	bool ipv4 = ipv6_addr_v4mapped(&address->addr);
	struct socket *socket;
	int err;

	err = sock_create_kern(address->netns->net, ipv4 ? AF_INET : AF_INET6, SOCK_DGRAM, 0,
			       &socket);
	if (err)
		return err;
	rtnl_lock();
	lock_sock(socket->sk);
	if (ipv4)
		err = ip_mc_join_group(socket->sk, &request);
	else if (IS_ENABLED(CONFIG_IPV6))
		err = ipv6_sock_mc_join(socket->sk, address->ifindex, &address->addr);
	release_sock(socket->sk);
	rtnl_unlock();
	if (err)
		sock_release(socket);
	else
		address->membership = socket;
	return err;
}

/* The caller keeps the socket of @netdev's namespace open. */
struct zroce_address *zroce_address_add(struct zroce_port *port, struct net_device *netdev,
					const struct in6_addr *addr)
{
	struct zroce_address *address = kzalloc(sizeof(*address), GFP_KERNEL);
	struct zroce_netns *netns = zroce_netns_of(dev_net(netdev));
	int err;

	if (!address)
		return ERR_PTR(-ENOMEM);
	address->addr = *addr;
	address->port = port;
	address->netns = netns;
	address->ifindex = netdev->ifindex;
	address->vlan_id = rdma_vlan_dev_vlan_id(netdev);
	address->on_own_netdev = netdev == port->netdev;
	err = is_multicast(addr) ? join_group(address) : 0;
	if (err) {
		kfree(address);
		return ERR_PTR(err);
	}
	mutex_lock(&netns->lock);
	hash_add_rcu(netns->addresses, &address->node, ipv6_addr_hash(addr));
	mutex_unlock(&netns->lock);
	return address;
}

void zroce_address_remove(struct zroce_address *address)
{
	mutex_lock(&address->netns->lock);
	hash_del_rcu(&address->node);
	mutex_unlock(&address->netns->lock);
	if (address->membership)
		sock_release(address->membership);
	kfree_rcu(address, rcu);
}

/*
 * Like IP, accept a global unicast address on any interface. If several devices
 * have it, prefer the interface it came by, then the device made on that one.
 */
const struct zroce_address *zroce_address_find(struct zroce_netns *netns,
					       const struct in6_addr *addr, int ifindex)
{
	const struct zroce_address *address, *best = NULL;

	hash_for_each_possible_rcu(netns->addresses, address, node, ipv6_addr_hash(addr)) {
		if (!ipv6_addr_equal(&address->addr, addr))
			continue;
		if (address->ifindex == ifindex) {
			if (address->on_own_netdev)
				return address;
			best = address;
		} else if (!address->membership && !is_link_local(addr)) {
			if (!best || (best->ifindex != ifindex && address->on_own_netdev))
				best = address;
		}
	}
	return best;
}
