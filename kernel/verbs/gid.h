/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* From GIDs to the wire's addresses and paths. */
#ifndef ZROCE_VERBS_GID_H
#define ZROCE_VERBS_GID_H

#include "verbs/objects.h"

int zroce_path_resolve(struct zroce_device *dev, const struct rdma_ah_attr *attr,
		       struct zroce_path *path, bool *local);

#endif
