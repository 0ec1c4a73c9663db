/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the QP verbs need of a kernel consumer's CQ. */
#ifndef ZROCE_VERBS_CQ_H
#define ZROCE_VERBS_CQ_H

#include <rdma/ib_verbs.h>

void zroce_cq_discard(struct ib_cq *ibcq, const struct ib_qp *ibqp);

#endif
