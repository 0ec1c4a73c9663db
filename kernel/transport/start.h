/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A request starts once, however often it is sent: here it waits its turn and
 * gets its PSNs. The requester's lock is held.
 */
#ifndef ZROCE_TRANSPORT_START_H
#define ZROCE_TRANSPORT_START_H

#include "memory/cursor.h"
#include "trace.h"
#include "transport/report.h"

enum zroce_start_result {
	ZROCE_STARTED,
	ZROCE_START_IDLE,		/* only a doorbell or modify_qp can change that */
	ZROCE_START_NEEDS_ACK,
	ZROCE_START_WAITING,		/* for something that will run the QP */
};

void zroce_cancel_triggered(struct zroce_qp *qp);
bool zroce_trigger_released(struct zroce_qp *qp, struct zroce_request *request);
u8 zroce_change_keys(struct zroce_qp *qp, const struct zroce_send_wqe *wqe);

static inline bool zroce_fenced(const struct zroce_requester *req,
				const struct zroce_request *request)
{
	/* An earlier request may have to be resent with the key that this one changes. */
	if (request->traits & ZROCE_STAYS_LOCAL && request->wqe.opcode != ZROCE_WR_REG_MR)
		return req->sq.head != req->started;
	return request->wqe.flags & ZROCE_SEND_FENCE && req->awaiting_reply;
}

/*
 * A bad lkey must show before anything happens at the peer. The first packet of
 * a SEND or a WRITE checks the first SGE by itself.
 */
static inline bool zroce_buffers_allowed(const struct zroce_qp *qp,
					 const struct zroce_request *request)
{
	bool scatters = request->traits & ZROCE_SCATTERS;

	if (request->wqe.num_sge <= !scatters)
		return true;
	return zroce_sges_allow(&qp->domain, request->sge, request->wqe.num_sge, request->length,
				scatters ? IB_ACCESS_LOCAL_WRITE : 0);
}

/* Where packets are lost or overtaken, ask for as few as will still fill the window. */
static inline u8 zroce_read_chunk(const struct zroce_qp *qp)
{
	if (likely(!qp->req.flight.scattered))
		return ZROCE_READ_CHUNK;
	return clamp_t(u32, ZROCE_WINDOW / rounddown_pow_of_two(qp->max_rd_atomic),
		       ZROCE_READ_CHUNK / 4, ZROCE_READ_CHUNK);
}

static inline void zroce_assign_psns(struct zroce_qp *qp, struct zroce_request *request)
{
	struct zroce_requester *req = &qp->req;

	request->first_psn = req->end;
	if (unlikely(request->status))
		request->traits &= ~ZROCE_AWAITS_REPLY;
	else if (unlikely(request->traits & ZROCE_STAYS_LOCAL))
		request->status = zroce_change_keys(qp, &request->wqe);
	else if (unlikely(!zroce_buffers_allowed(qp, request)))
		request->status = IB_WC_LOC_PROT_ERR;
	else
		req->end += qp->service == ZROCE_OP_UD ? 1 : zroce_packets(qp, request->length);
	request->end_psn = req->end;

	if (request->traits & ZROCE_AWAITS_REPLY) {
		req->awaiting_reply++;
		request->chunk = zroce_read_chunk(qp);
	}
	if (unlikely(request->status) && !request->cancelled)
		req->halted = true;
	if (unlikely(req->cancel_count))
		req->cancel_count--;
	req->started++;
	trace_zroce_post(qp->qpn, request);
}

static inline enum zroce_start_result zroce_start_request(struct zroce_qp *qp)
{
	struct zroce_requester *req = &qp->req;
	struct zroce_request *request;

	if (unlikely(req->halted))
		return ZROCE_START_NEEDS_ACK;
	if (unlikely(READ_ONCE(qp->state) != IB_QPS_RTS))
		return ZROCE_START_IDLE;
	request = zroce_sq_request(&req->sq, req->started);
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
	if (likely(!request->status)) {
		if (unlikely(request->wqe.flags & ZROCE_SEND_TRIGGERED) &&
		    !zroce_trigger_released(qp, request))
			return ZROCE_START_WAITING;
		if (unlikely(zroce_fenced(req, request)) && !request->status)
			return ZROCE_START_NEEDS_ACK;
	}
	zroce_assign_psns(qp, request);
	return ZROCE_STARTED;
}

#endif
