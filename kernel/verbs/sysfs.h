/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A device's files in sysfs, other than its settings and counters. */
#ifndef ZROCE_VERBS_SYSFS_H
#define ZROCE_VERBS_SYSFS_H

#include "verbs/objects.h"

void zroce_sysfs_init(struct zroce_device *dev);
void zroce_sysfs_link_netdev(struct zroce_device *dev);
void zroce_sysfs_cleanup(struct zroce_device *dev);

#endif
