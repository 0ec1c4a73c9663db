// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Looking up and caching routes. They are cached by namespace and CPU rather than
 * by QP, so that all can be dropped when the namespace goes, and datagrams share them.
 */
#include <linux/hash.h>
#include <net/inet_ecn.h>
#include <net/ip6_fib.h>
#include <net/l3mdev.h>
#include <net/route.h>
#include <rdma/ib_verbs.h>

#include "wire/route.h"

#define ROUTE_CACHE_BITS 7

struct cached_route {
	struct in6_addr saddr;
	struct in6_addr daddr;
	u64 selector;			/* the rest of what the lookup depends on */
	struct dst_entry *dst;
	u32 cookie;
};

struct zroce_route_cache {
	struct cached_route entry[1 << ROUTE_CACHE_BITS];
};

static u32 slot_of(__be32 saddr, __be32 daddr, u16 source_port)
{
	return (hash_32((__force u32)saddr + (__force u32)daddr, ROUTE_CACHE_BITS) + source_port) %
	       (1 << ROUTE_CACHE_BITS);
}

static u64 selector_of(int ifindex, u8 traffic_class, u16 source_port)
{
	return (u64)ifindex << 32 | traffic_class << 16 | source_port;
}

int zroce_routes_create(struct zroce_netns *netns)
{
	struct zroce_route_cache __percpu *routes = alloc_percpu(struct zroce_route_cache);

	/* Pairs with the dependent loads below. */
	smp_store_release(&netns->routes, routes);
	return routes ? 0 : -ENOMEM;
}

void zroce_routes_destroy(struct zroce_netns *netns)
{
	struct zroce_route_cache __percpu *routes = netns->routes;
	int cpu, i;

	WRITE_ONCE(netns->routes, NULL);
	synchronize_rcu_expedited();
	for_each_possible_cpu(cpu)
		for (i = 0; i < 1 << ROUTE_CACHE_BITS; i++)
			dst_release(per_cpu_ptr(routes, cpu)->entry[i].dst);
	free_percpu(routes);
}

/* The routing table decides, as for a socket, unless the address needs a link. */
static int output_interface(const struct zroce_path *path)
{
	if (path->multicast ||
	    (!path->ipv4 && ipv6_addr_type(&path->daddr) & IPV6_ADDR_LINKLOCAL))
		return path->ifindex;
	return l3mdev_master_ifindex_by_index(path->netns->net, path->ifindex);
}

static struct dst_entry *lookup4(const struct zroce_path *path, u16 source_port)
{
	struct net *net = path->netns->net;
	struct flowi4 flow;
	struct rtable *rt;

	flowi4_init_output(&flow, output_interface(path), 0, path->traffic_class & ~INET_ECN_MASK,
			   RT_SCOPE_UNIVERSE, IPPROTO_UDP, 0, path->daddr.s6_addr32[3],
			   path->saddr.s6_addr32[3], htons(ROCE_V2_UDP_DPORT), htons(source_port),
			   sock_net_uid(net, NULL));
	rt = ip_route_output_key(net, &flow);
	return IS_ERR(rt) ? NULL : &rt->dst;
}

static struct dst_entry *lookup6(const struct zroce_path *path, u16 source_port, u32 *cookie)
{
	struct flowi6 flow = {
		.flowi6_oif = output_interface(path),
		.flowi6_proto = IPPROTO_UDP,
		.saddr = path->saddr,
		.daddr = path->daddr,
		.flowlabel = ip6_make_flowinfo(path->traffic_class, 0),
		.fl6_sport = htons(source_port),
		.fl6_dport = htons(ROCE_V2_UDP_DPORT),
	};
	struct dst_entry *dst;

	if (!IS_ENABLED(CONFIG_IPV6) || !ipv6_mod_enabled())
		return NULL;
	dst = ip6_dst_lookup_flow(path->netns->net, NULL, &flow, NULL);
	if (IS_ERR(dst))
		return NULL;
	*cookie = rt6_get_cookie(container_of(dst, struct rt6_info, dst));
	return dst;
}

/* Under RCU with bottom halves off. The result is not counted. */
struct dst_entry *zroce_route(const struct zroce_path *path, u16 source_port)
{
	struct zroce_route_cache __percpu *routes = READ_ONCE(path->netns->routes);
	u64 selector = selector_of(path->ifindex, path->traffic_class, source_port);
	u32 slot = slot_of(path->saddr.s6_addr32[3], path->daddr.s6_addr32[3], source_port);
	struct cached_route *route;

	if (!routes)
		return NULL;
	route = &this_cpu_ptr(routes)->entry[slot];
	if (likely(route->dst && route->selector == selector &&
		   ipv6_addr_equal(&route->daddr, &path->daddr) &&
		   ipv6_addr_equal(&route->saddr, &path->saddr) &&
		   dst_check(route->dst, route->cookie)))
		return route->dst;

	dst_release(route->dst);
	route->saddr = path->saddr;
	route->daddr = path->daddr;
	route->selector = selector;
	route->dst = path->ipv4 ? lookup4(path, source_port) :
				  lookup6(path, source_port, &route->cookie);
	return route->dst;
}
