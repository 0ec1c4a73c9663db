// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A request starts once, however often it is sent: here it waits its turn and gets its PSNs. */
#include "memory/cursor.h"
#include "trace.h"
#include "transport/report.h"
#include "transport/start.h"

/* Cancel the triggered requests that are posted by now and have not started. */
void zroce_cancel_triggered(struct zroce_qp *qp)
{
	struct zroce_requester *req = &qp->req;

	req->cancel_count = min(zroce_ring_posted(&req->sq.ring, req->started),
				req->sq.ring.slot_count);
}

static noinline bool released(struct zroce_qp *qp, struct zroce_request *request)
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

static bool fenced(const struct zroce_requester *req, const struct zroce_request *request)
{
	/* An earlier request may have to be resent with the key that this one changes. */
	if (request->traits & ZROCE_STAYS_LOCAL && request->wqe.opcode != ZROCE_WR_REG_MR)
		return req->sq.head != req->started;
	return request->wqe.flags & ZROCE_SEND_FENCE && req->awaiting_reply;
}

static noinline u8 change_keys(struct zroce_qp *qp, const struct zroce_send_wqe *wqe)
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

/*
 * A bad lkey must show before anything happens at the peer. The first packet of
 * a SEND or a WRITE checks the first SGE by itself.
 */
static bool buffers_allowed(const struct zroce_qp *qp, const struct zroce_request *request)
{
	bool scatters = request->traits & ZROCE_SCATTERS;

	if (request->wqe.num_sge <= !scatters)
		return true;
	return zroce_sges_allow(&qp->domain, request->sge, request->wqe.num_sge, request->length,
				scatters ? IB_ACCESS_LOCAL_WRITE : 0);
}

static void start(struct zroce_qp *qp, struct zroce_request *request)
{
	struct zroce_requester *req = &qp->req;

	request->first_psn = req->end;
	if (unlikely(request->status))
		request->traits &= ~ZROCE_AWAITS_REPLY;
	else if (unlikely(request->traits & ZROCE_STAYS_LOCAL))
		request->status = change_keys(qp, &request->wqe);
	else if (unlikely(!buffers_allowed(qp, request)))
		request->status = IB_WC_LOC_PROT_ERR;
	else
		req->end += qp->service == ZROCE_OP_UD ? 1 : zroce_packets(qp, request->length);
	request->end_psn = req->end;

	if (request->traits & ZROCE_AWAITS_REPLY)
		req->awaiting_reply++;
	if (unlikely(request->status) && !request->cancelled)
		req->halted = true;
	if (unlikely(req->cancel_count))
		req->cancel_count--;
	req->started++;
	trace_zroce_post(qp->qpn, request);
}

enum zroce_start_result zroce_start_request(struct zroce_qp *qp)
{
	struct zroce_requester *req = &qp->req;
	struct zroce_request *request;

	if (unlikely(req->halted))
		return ZROCE_START_NEEDS_ACK;
	if (unlikely(READ_ONCE(qp->state) != IB_QPS_RTS))
		return ZROCE_START_IDLE;
	if (req->started == req->sq.fetched) {
		switch (zroce_sq_fetch(&req->sq)) {
		case ZROCE_FETCHED:
			break;
		case ZROCE_FETCH_EMPTY:
			return ZROCE_START_IDLE;
		case ZROCE_FETCH_NO_ROOM:
			return ZROCE_START_NEEDS_ACK;
		case ZROCE_FETCH_WILD:
			zroce_fail_fatally(qp);
			return ZROCE_START_WAITING;
		}
	}
	request = zroce_sq_request(&req->sq, req->started);
	if (likely(!request->status)) {
		if (unlikely(request->wqe.flags & ZROCE_SEND_TRIGGERED) && !released(qp, request))
			return ZROCE_START_WAITING;
		if (unlikely(fenced(req, request)) && !request->status)
			return ZROCE_START_NEEDS_ACK;
	}
	start(qp, request);
	return ZROCE_STARTED;
}
