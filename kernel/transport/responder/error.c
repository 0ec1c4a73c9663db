// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Entering the error state. The state changes before any completion that tells of it. */
#include "transport/qp.h"

/* Follow this with zroce_recv_flush(). Return: whether the QP was working until now. */
bool zroce_qp_set_error(struct zroce_qp *qp)
{
	lockdep_assert_held(&qp->resp.lock);
	if (qp->state == IB_QPS_ERR || qp->state == IB_QPS_RESET)
		return false;
	WRITE_ONCE(qp->state, IB_QPS_ERR);
	zroce_reorder_purge(&qp->resp.reorder);
	zroce_parking_purge(qp);
	/* The requester flushes its own queue when it next runs. */
	zroce_qp_schedule(qp);
	return true;
}

void zroce_qp_fail(struct zroce_qp *qp, enum ib_event_type event)
{
	if (zroce_qp_set_error(qp)) {
		zroce_post_event(qp, event);
		zroce_recv_flush(qp);
	}
}
