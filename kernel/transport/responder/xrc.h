/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* XRC's shared receive queues, which requests name by number. */
#ifndef ZROCE_RESPONDER_XRC_H
#define ZROCE_RESPONDER_XRC_H

#include <linux/types.h>

struct zroce_nic;
struct zroce_qp;

struct zroce_xrc_srq {
	const struct ib_xrcd *xrcd;
	struct zroce_rq *rq;
	struct zroce_cq *cq;
	u32 number;
};

int zroce_xrc_add(struct zroce_nic *nic, struct zroce_xrc_srq *srq);
void zroce_xrc_remove(struct zroce_nic *nic, struct zroce_xrc_srq *srq);
const struct zroce_xrc_srq *zroce_xrc_find(const struct zroce_qp *qp, u32 srqn);

#endif
