// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The rarer ways in which a request starts: by a trigger, or by changing a key. */
#include "transport/start.h"

/* Cancel the triggered requests that are posted by now and have not started. */
void zroce_cancel_triggered(struct zroce_qp *qp)
{
	struct zroce_requester *req = &qp->req;

	req->cancel_count = min(zroce_ring_posted(&req->sq.ring, req->started),
				req->sq.ring.slot_count);
}

bool zroce_trigger_released(struct zroce_qp *qp, struct zroce_request *request)
{
	const struct zroce_send_wqe *wqe = &request->wqe;

	if (!zroce_counter_at(qp->counters, wqe->trigger_counter)) {
		request->status = IB_WC_LOC_QP_OP_ERR;
	} else if (qp->req.cancel_count) {
		request->status = IB_WC_WR_FLUSH_ERR;
		request->cancelled = true;
		zroce_counter_stop_waiting(qp->counters, &qp->req.waiter);
	} else if (!zroce_counter_reached(qp->counters, &qp->req.waiter, wqe->trigger_counter,
					  wqe->trigger_threshold)) {
		return false;
	}
	/* It stays released, whatever becomes of the counter while it waits at a fence. */
	request->wqe.flags &= ~ZROCE_SEND_TRIGGERED;
	return true;
}

u8 zroce_change_keys(struct zroce_qp *qp, const struct zroce_send_wqe *wqe)
{
	struct zroce_bind bind = {
		.key = wqe->rkey,
		.new_key = wqe->key,
		.lkey = wqe->bind.lkey,
		.access = wqe->bind.access,
		.addr = wqe->remote_addr,
		.length = wqe->bind.length,
	};
	bool done;

	if (wqe->opcode == ZROCE_WR_BIND_MW)
		done = zroce_window_bind(&qp->domain, &bind);
	else if (wqe->opcode == ZROCE_WR_REG_MR)
		done = zroce_region_register(&qp->domain, wqe->key, wqe->bind.access);
	else
		done = zroce_region_invalidate(&qp->domain, wqe->key, false);
	return done ? IB_WC_SUCCESS : IB_WC_MW_BIND_ERR;
}
