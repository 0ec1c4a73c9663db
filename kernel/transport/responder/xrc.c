// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Numbering XRC's shared receive queues. Nothing keeps one in being for a target
 * QP, so the QP remembers only its number, and looks it up in each run.
 */
#include "transport/qp.h"
#include "transport/responder/xrc.h"

/* Requests can reach @srq as soon as this gives it its number. */
int zroce_xrc_add(struct zroce_nic *nic, struct zroce_xrc_srq *srq)
{
	return min(xa_alloc_cyclic(&nic->xrc_srqs, &srq->number, srq, XA_LIMIT(1, ZROCE_SRQN_MASK),
				   &nic->next_srqn, GFP_KERNEL), 0);
}

/* Once this returns, no QP is using its ring or its CQ. */
void zroce_xrc_remove(struct zroce_nic *nic, struct zroce_xrc_srq *srq)
{
	xa_erase(&nic->xrc_srqs, srq->number);
	synchronize_rcu_expedited();
}

/* Under RCU. Return: NULL unless there is such an SRQ in @qp's XRC domain. */
const struct zroce_xrc_srq *zroce_xrc_find(const struct zroce_qp *qp, u32 srqn)
{
	const struct zroce_xrc_srq *srq = xa_load(&qp->nic->xrc_srqs, srqn);

	return srq && srq->xrcd == qp->xrcd ? srq : NULL;
}
