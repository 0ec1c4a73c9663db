/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Reading a device's counters. */
#ifndef ZROCE_VERBS_COUNTERS_H
#define ZROCE_VERBS_COUNTERS_H

#include "verbs/objects.h"

u64 zroce_stat_read(const struct zroce_device *dev, enum zroce_stat stat);

#endif
