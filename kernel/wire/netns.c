// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of struct zroce_netns. */
#include <linux/slab.h>
#include <linux/wait_bit.h>
#include <net/net_namespace.h>
#include <net/netns/generic.h>

#include "wire/netns.h"

static unsigned int netns_id __read_mostly;

static struct zroce_netns **netns_slot(const struct net *net)
{
	return net_generic(net, netns_id);
}

struct zroce_netns *zroce_netns_of(const struct net *net)
{
	return *netns_slot(net);
}

static void netns_release(struct kref *ref)
{
	struct zroce_netns *netns = container_of(ref, struct zroce_netns, ref);

	kfree_rcu(netns, rcu);
}

void zroce_netns_put(struct zroce_netns *netns)
{
	kref_put(&netns->ref, netns_release);
}

static int __net_init netns_created(struct net *net)
{
	struct zroce_netns *netns = kzalloc(sizeof(*netns), GFP_KERNEL);

	if (!netns)
		return -ENOMEM;
	netns->net = net;
	mutex_init(&netns->lock);
	kref_init(&netns->ref);
	*netns_slot(net) = netns;
	return 0;
}

/*
 * Every netdev has left by now, and each departure queued the removal of its
 * links and GIDs. They are the only users, so the wait ends.
 */
static void __net_exit netns_deleted(struct net *net)
{
	struct zroce_netns *netns = zroce_netns_of(net);

	wait_var_event(&netns->users, !READ_ONCE(netns->users));
	/* The last user may not have unlocked yet. */
	mutex_lock(&netns->lock);
	mutex_unlock(&netns->lock);
	zroce_netns_put(netns);
}

static struct pernet_operations pernet_ops = {
	.init = netns_created,
	.exit = netns_deleted,
	.id = &netns_id,
	.size = sizeof(struct zroce_netns *),
};

int zroce_netns_init(void)
{
	return register_pernet_subsys(&pernet_ops);
}

void zroce_netns_exit(void)
{
	unregister_pernet_subsys(&pernet_ops);
}
