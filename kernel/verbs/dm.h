/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Device memory. */
#ifndef ZROCE_VERBS_DM_H
#define ZROCE_VERBS_DM_H

#include "verbs/objects.h"

/* For all users of a device together. */
#define ZROCE_MAX_DM_SIZE (4 * SZ_1M)

void *zroce_dm_memory(const struct ib_dm *ibdm);
struct zroce_dm_info zroce_dm_info(const struct ib_dm *ibdm);

#endif
