// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A socket of its own holds each membership: it copes with the netdev going. */
#include <linux/igmp.h>
#include <linux/rtnetlink.h>
#include <net/addrconf.h>
#include <net/ipv6.h>

#include "wire/membership.h"

struct socket *zroce_membership_join(struct net *net, int ifindex, const struct in6_addr *group)
{
	struct ip_mreqn request = {
		.imr_multiaddr.s_addr = group->s6_addr32[3],
		.imr_ifindex = ifindex,
	};
	bool ipv4 = ipv6_addr_v4mapped(group);
	struct socket *socket;
	int err;

	err = sock_create_kern(net, ipv4 ? AF_INET : AF_INET6, SOCK_DGRAM, 0, &socket);
	if (err)
		return ERR_PTR(err);
	rtnl_lock();
	lock_sock(socket->sk);
	if (ipv4)
		err = ip_mc_join_group(socket->sk, &request);
	else if (IS_ENABLED(CONFIG_IPV6))
		err = ipv6_sock_mc_join(socket->sk, ifindex, group);
	release_sock(socket->sk);
	rtnl_unlock();
	if (!err)
		return socket;
	sock_release(socket);
	return ERR_PTR(err);
}
