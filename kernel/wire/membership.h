/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Multicast membership on a netdev. To leave, sock_release() the result. */
#ifndef ZROCE_WIRE_MEMBERSHIP_H
#define ZROCE_WIRE_MEMBERSHIP_H

#include <linux/in6.h>
#include <linux/net.h>

struct socket *zroce_membership_join(struct net *net, int ifindex, const struct in6_addr *group);

#endif
