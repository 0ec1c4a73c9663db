/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The one port, which mirrors the netdev. */
#ifndef ZROCE_VERBS_PORT_H
#define ZROCE_VERBS_PORT_H

#include "verbs/objects.h"

u32 zroce_mtu_of(const struct net_device *netdev);
void zroce_port_follow_netdev(struct zroce_device *dev);

#endif
