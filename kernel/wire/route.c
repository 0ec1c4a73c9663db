// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Routes are cached by namespace and CPU rather than by QP, so that they can all
 * be dropped when the namespace goes, and datagrams share them.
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

/* Of IPv4 packets for this host. */
struct cached_arrival {
	__be32 saddr;
	__be32 daddr;
	u64 selector;
	struct dst_entry *dst;
};

struct zroce_route_cache {
	struct cached_route entry[1 << ROUTE_CACHE_BITS];
	struct cached_arrival arrival[1 << ROUTE_CACHE_BITS];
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
	for_each_possible_cpu(cpu) {
		for (i = 0; i < 1 << ROUTE_CACHE_BITS; i++) {
			dst_release(per_cpu_ptr(routes, cpu)->entry[i].dst);
			dst_release(per_cpu_ptr(routes, cpu)->arrival[i].dst);
		}
	}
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

static noinline void look_up_arrival(struct cached_arrival *route, struct sk_buff *skb,
				     u64 selector)
{
	const struct iphdr *ip = ip_hdr(skb);
	struct dst_entry *dst;

	/* If there is no route, the stack finds that out again, and counts the drop. */
	if (ip_route_input_noref(skb, ip->daddr, ip->saddr, inet_dsfield_to_dscp(ip->tos),
				 skb->dev))
		return;
	dst = skb_dst(skb);
	/* Its reference to any other netdev could keep that from being deleted. */
	if (skb_rtable(skb)->rt_type != RTN_LOCAL || !(dst->dev->flags & IFF_LOOPBACK) ||
	    !dst_hold_safe(dst))
		return;
	dst_release(route->dst);
	*route = (struct cached_arrival) { ip->saddr, ip->daddr, selector, dst };
}

/* Try to route an unmarked IPv4 packet for our port. Under RCU with bottom halves off. */
void zroce_route_arrival(struct zroce_netns *netns, struct sk_buff *skb)
{
	struct zroce_route_cache __percpu *routes = READ_ONCE(netns->routes);
	const union zroce_outer *outer = (const void *)skb->data;
	/* Only a rule can tell ports apart, so without one all of a peer's QPs share a slot. */
	u16 source_port = fib4_has_custom_rules(netns->net) ? ntohs(outer->v4.udp.source) : 0;
	const struct iphdr *ip = &outer->v4.ip;
	u64 selector = selector_of(skb->dev->ifindex, ip->tos & ~INET_ECN_MASK, source_port);
	struct cached_arrival *route;

	if (!routes)
		return;
	route = &this_cpu_ptr(routes)->arrival[slot_of(ip->saddr, ip->daddr, source_port)];
	if (likely(route->dst && route->selector == selector && route->saddr == ip->saddr &&
		   route->daddr == ip->daddr && dst_check(route->dst, 0)))
		skb_dst_set_noref(skb, route->dst);
	else
		look_up_arrival(route, skb, selector);
}

/* Lengths, checksums and the IPv4 ID are left at zero. */
void zroce_path_headers(const struct zroce_path *path, u16 source_port, bool ecn,
			union zroce_outer *outer)
{
	u8 traffic_class = (path->traffic_class & ~INET_ECN_MASK) | (ecn ? INET_ECN_ECT_0 : 0);
	struct udphdr udp = {
		.source = htons(source_port),
		.dest = htons(ROCE_V2_UDP_DPORT),
	};

	if (path->ipv4) {
		outer->v4.ip = (struct iphdr) {
			.version = 4,
			.ihl = sizeof(struct iphdr) / 4,
			.tos = traffic_class,
			.frag_off = htons(IP_DF),
			.ttl = path->hop_limit,
			.protocol = IPPROTO_UDP,
		};
		outer->v4.ip.saddr = path->saddr.s6_addr32[3];
		outer->v4.ip.daddr = path->daddr.s6_addr32[3];
		outer->v4.udp = udp;
	} else {
		/* Switches may hash the label instead of the port, so each lane has its own. */
		u32 label = path->flow_label ^ source_port ^ (path->source_port ?: source_port);

		ip6_flow_hdr(&outer->v6.ip, traffic_class, htonl(label));
		outer->v6.ip.payload_len = 0;
		outer->v6.ip.nexthdr = IPPROTO_UDP;
		outer->v6.ip.hop_limit = path->hop_limit;
		outer->v6.ip.saddr = path->saddr;
		outer->v6.ip.daddr = path->daddr;
		outer->v6.udp = udp;
	}
}
