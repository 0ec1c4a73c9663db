/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Whether unacknowledged packets refer to regions. The requester's lock is held. */
#ifndef ZROCE_TRANSPORT_LENDING_H
#define ZROCE_TRANSPORT_LENDING_H

#include "transport/qp.h"
#include "wire/loan.h"

static inline void zroce_lending_begin(struct zroce_qp *qp)
{
	if (!qp->req.lending) {
		qp->req.lending = true;
		atomic_inc(&qp->nic->port.lenders);
	}
}

static inline void zroce_lending_end(struct zroce_qp *qp)
{
	if (qp->req.lending) {
		qp->req.lending = false;
		/* Pairs with recall_pages(). */
		atomic_dec_return_release(&qp->nic->port.lenders);
	}
}

/* Requests are about to end without their ACK. */
static inline void zroce_lending_abort(struct zroce_qp *qp)
{
	if (qp->req.lending)
		zroce_loans_recall();
	zroce_lending_end(qp);
}

#endif
