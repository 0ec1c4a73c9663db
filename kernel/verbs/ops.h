/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The tables of operations, one from each file of this directory. */
#ifndef ZROCE_VERBS_OPS_H
#define ZROCE_VERBS_OPS_H

#include <rdma/ib_verbs.h>

#include "settings.h"

extern const struct ib_device_ops zroce_ah_ops;
extern const struct ib_device_ops zroce_context_ops;
extern const struct ib_device_ops zroce_counter_ops;
extern const struct ib_device_ops zroce_cq_ops;
extern const struct ib_device_ops zroce_gid_ops;
extern const struct ib_device_ops zroce_mapping_ops;
extern const struct ib_device_ops zroce_mr_ops;
extern const struct ib_device_ops zroce_port_ops;
extern const struct ib_device_ops zroce_post_ops;
extern const struct ib_device_ops zroce_qp_ops;
extern const struct ib_device_ops zroce_settings_ops;
extern const struct ib_device_ops zroce_srq_ops;

void zroce_settings_init(struct zroce_settings *settings);

#endif
