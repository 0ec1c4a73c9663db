/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Adding a device. */
#ifndef ZROCE_VERBS_DEVICE_H
#define ZROCE_VERBS_DEVICE_H

#include "verbs/objects.h"

int zroce_device_add(const char *name, struct net_device *netdev, struct zroce_netns *netns,
		     struct workqueue_struct *workqueue, const struct zroce_foreign_abi *foreign);

#endif
