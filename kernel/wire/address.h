/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Which device an address belongs to: its GIDs, and the groups it has joined. */
#ifndef ZROCE_WIRE_ADDRESS_H
#define ZROCE_WIRE_ADDRESS_H

#include "wire/netns.h"
#include "wire/port.h"

struct zroce_address {
	struct hlist_node node;
	struct in6_addr addr;
	struct zroce_port *port;
	struct zroce_netns *netns;
	int ifindex;
	u16 vlan_id;
	bool on_own_netdev;		/* and not on one stacked above it */
	struct socket *membership;
	struct zroce_vlan_hook *vlan_hook;
	struct rcu_head rcu;
};

struct zroce_address *zroce_address_add(struct zroce_port *port, struct net_device *netdev,
					const struct in6_addr *addr);
void zroce_address_remove(struct zroce_address *address);
const struct zroce_address *zroce_address_find(struct zroce_netns *netns,
					       const struct in6_addr *addr, int ifindex);

#endif
