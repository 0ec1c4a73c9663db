/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What zroce exports to rdma_rxe. It is looked up by name, so its prototype must not change. */
#ifndef ZROCE_MAIN_H
#define ZROCE_MAIN_H

struct net_device;

int zroce_rxe_newlink(const char *name, struct net_device *netdev);

#endif
