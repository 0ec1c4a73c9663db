/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What zroce keeps for each network namespace. */
#ifndef ZROCE_WIRE_NETNS_H
#define ZROCE_WIRE_NETNS_H

#include <linux/hashtable.h>
#include <linux/kref.h>
#include <linux/mutex.h>

struct zroce_route_cache;

/* Paths may keep this after its namespace has gone, but then it has no routes. */
struct zroce_netns {
	struct net *net;		/* not counted; valid while there are routes */
	struct zroce_route_cache __percpu *routes;	/* RCU; set while there are users */
	DECLARE_HASHTABLE(addresses, 6);		/* RCU */

	struct mutex lock;		/* guards changes to everything here */
	unsigned int users;
	unsigned int vlan_addresses;
	struct socket *socket4;
	struct socket *socket6;

	struct kref ref;
	struct rcu_head rcu;
};

int zroce_netns_init(void);
void zroce_netns_exit(void);
struct zroce_netns *zroce_netns_of(const struct net *net);
void zroce_netns_put(struct zroce_netns *netns);

#endif
