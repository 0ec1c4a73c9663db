// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completions and the error states. A state changes before the completion that tells of it. */
#include "transport/hold.h"
#include "transport/lending.h"
#include "transport/report.h"

void zroce_report_event(struct zroce_qp *qp, enum ib_event_type type)
{
	struct ib_event event = {
		.device = qp->ibqp->device,
		.element.qp = qp->ibqp,
		.event = type,
	};

	if (qp->ibqp->event_handler)
		qp->ibqp->event_handler(&event, qp->ibqp->qp_context);
}

static void push(struct zroce_qp *qp, struct zroce_cq *cq, struct zroce_cqe *cqe, bool solicited)
{
	cqe->qp_num = qp->qpn;
	cqe->kernel_qp = qp->kernel_qp;
	if (unlikely(!zroce_cq_push(cq, cqe, solicited)) && !READ_ONCE(qp->cq_failed)) {
		WRITE_ONCE(qp->cq_failed, true);
		zroce_qp_schedule(qp);
	}
}

void zroce_announce_send(struct zroce_qp *qp, const struct zroce_request *request, u8 status)
{
	bool signalled = status || qp->signal_all || request->wqe.flags & ZROCE_SEND_SIGNALED;
	struct zroce_sq *sq = &qp->req.sq;
	const struct zroce_request_kind *kind;

	/* As on hardware, only a completion that the consumer can see frees slots. */
	zroce_ring_free_slots(&sq->ring, sq->head);
	kind = &zroce_request_kinds[request->traits ? request->wqe.opcode : ZROCE_WR_SEND];
	zroce_count(qp, kind->counted_as, !status);
	if (signalled) {
		struct zroce_cqe cqe = {
			.wr_id = request->wqe.wr_id,
			.status = status,
			.opcode = kind->wc_opcode,
			.byte_len = status ? 0 : request->length,
		};

		if (status)
			zroce_qp_count(qp, req_cqe_error);
		push(qp, qp->send_cq, &cqe, false);
	}
}

/* Complete the receive that the responder has. */
void zroce_report_recv(struct zroce_qp *qp, struct zroce_cqe *cqe, bool solicited)
{
	qp->resp.has_recv = false;
	cqe->wr_id = qp->resp.recv->wr_id;
	zroce_count(qp, ZROCE_COUNT_RECV, !cqe->status);
	push(qp, qp->recv_cq, cqe, solicited);
}

void zroce_report_recv_error(struct zroce_qp *qp, u8 status)
{
	struct zroce_cqe cqe = { .status = status, .opcode = IB_WC_RECV };

	zroce_qp_count(qp, resp_cqe_error);
	zroce_report_recv(qp, &cqe, false);
}

/* Return: whether it was working until now. Follow with zroce_flush_recvs(). */
bool zroce_set_error(struct zroce_qp *qp)
{
	struct zroce_responder *resp = &qp->resp;

	lockdep_assert_held(&resp->lock);
	if (qp->state == IB_QPS_ERR || qp->state == IB_QPS_RESET)
		return false;
	WRITE_ONCE(qp->state, IB_QPS_ERR);
	resp->flush_due = true;
	zroce_hold_purge(&resp->hold, qp->nic);
	/* The requester flushes its own queue. */
	zroce_qp_schedule(qp);
	return true;
}

void zroce_flush_recvs(struct zroce_qp *qp)
{
	struct zroce_responder *resp = &qp->resp;
	bool first = resp->flush_due;
	u32 i;

	lockdep_assert_held(&resp->lock);
	resp->flush_due = false;
	if (resp->has_recv)
		zroce_report_recv_error(qp, IB_WC_WR_FLUSH_ERR);
	if (resp->rq->srq) {
		if (first)
			zroce_report_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
		return;
	}
	if (first && !qp->req.sq.polled)
		zroce_ring_need_doorbell(&resp->rq->ring);
	/* Whatever is posted during this lap rings again. */
	for (i = 0; i < resp->rq->ring.slot_count; i++) {
		if (zroce_rq_take(resp->rq, resp->recv) >= ZROCE_TAKE_EMPTY)
			break;
		zroce_report_recv_error(qp, IB_WC_WR_FLUSH_ERR);
	}
}

void zroce_enter_error(struct zroce_qp *qp)
{
	if (zroce_set_error(qp))
		zroce_flush_recvs(qp);
}

void zroce_fail(struct zroce_qp *qp, enum ib_event_type event)
{
	if (zroce_set_error(qp)) {
		zroce_report_event(qp, event);
		zroce_flush_recvs(qp);
	}
}

void zroce_fail_fatally(struct zroce_qp *qp)
{
	spin_lock(&qp->resp.lock);
	zroce_fail(qp, IB_EVENT_QP_FATAL);
	spin_unlock(&qp->resp.lock);
}

/* Complete everything posted, signalled or not, and forget what was in flight. */
void zroce_flush_sends(struct zroce_qp *qp)
{
	struct zroce_requester *req = &qp->req;
	struct zroce_sq *sq = &req->sq;
	u32 i;

	lockdep_assert_held(&req->lock);
	zroce_lending_abort(qp);
	zroce_sq_go_idle(sq);
	/* Whatever is posted during this lap rings again. */
	for (i = 0; i < sq->ring.slot_count; i++) {
		if (sq->head == sq->fetched && zroce_sq_fetch(sq) != ZROCE_FETCHED)
			break;
		zroce_report_send(qp, zroce_sq_request(sq, sq->head), IB_WC_WR_FLUSH_ERR);
	}
	req->next = sq->head;
	req->started = sq->head;
	req->awaiting_reply = 0;
	req->cancel_count = 0;
	req->halted = false;
	req->draining = false;
	req->resume_at = 0;
	zroce_set_psns(req, req->max);
	if (!list_empty(&req->waiter.node))
		zroce_counter_stop_waiting(qp->counters, &req->waiter);
	zroce_hold_purge(&req->hold, qp->nic);
}

/* The request at the head has failed. That ends an RC QP, and another's send queue. */
void zroce_fail_send(struct zroce_qp *qp)
{
	const struct zroce_request *request = zroce_sq_request(&qp->req.sq, qp->req.sq.head);

	zroce_lending_abort(qp);
	spin_lock(&qp->resp.lock);
	if (qp->service == ZROCE_OP_RC)
		zroce_set_error(qp);
	else if (qp->state != IB_QPS_ERR)
		WRITE_ONCE(qp->state, IB_QPS_SQE);
	zroce_report_send(qp, request, request->status);
	zroce_flush_sends(qp);
	if (qp->state == IB_QPS_ERR)
		zroce_flush_recvs(qp);
	spin_unlock(&qp->resp.lock);
}
