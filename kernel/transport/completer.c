// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An ACK moves acked, and una follows it through SENDs and WRITEs. Through a READ
 * or an atomic only the response itself moves una, so none completes without its
 * data.
 */
#include "transport/completer.h"
#include "transport/congestion.h"
#include "transport/describe.h"
#include "transport/extension.h"
#include "transport/hold.h"
#include "transport/lane.h"
#include "transport/lending.h"
#include "transport/payload.h"
#include "transport/report.h"

/* After this many RNR NAKs in a row, wait a jiffy at least: the host has other work. */
#define EAGER_RNR_RETRIES 7

static struct zroce_request *head_request(struct zroce_requester *req)
{
	return zroce_sq_request(&req->sq, req->sq.head);
}

/* Return: the index of the started request that has @psn, or else of the first unstarted. */
u32 zroce_request_with(const struct zroce_requester *req, u32 psn)
{
	u32 index = req->sq.head;

	while (index != req->started &&
	       !psn_before(psn, zroce_sq_request(&req->sq, index)->end_psn))
		index++;
	return index;
}

void zroce_rewind(struct zroce_qp *qp, u32 psn)
{
	struct zroce_requester *req = &qp->req;

	req->nxt = psn;
	req->next = zroce_request_with(req, psn);
}

static void go_back(struct zroce_qp *qp)
{
	zroce_rewind(qp, qp->req.una);
	zroce_flight_rewound(&qp->req.flight);
	zroce_hold_purge(&qp->req.hold, qp->nic);
	qp->req.rewound = true;
}

static void note_progress(struct zroce_qp *qp, u64 now)
{
	struct zroce_requester *req = &qp->req;

	if (unlikely(req->flight.window != ZROCE_WINDOW))
		zroce_flight_grow(qp, req->una - req->progress_psn);
	req->progress_psn = req->una;
	req->active_at = now;
	/* A late response to an earlier request does not end an RNR wait. */
	if (likely(!req->rnr_retries) || psn_before(req->acked_at_rnr, req->acked)) {
		req->resume_at = 0;
		req->rnr_retries = 0;
	}
	req->progress_at = max(now, req->resume_at);
	req->retries = 0;
	req->stalls = 0;
	req->probes = 0;
	req->rewound = false;
	if (req->una == req->max) {
		req->flight.reads_held = false;
		zroce_lending_end(qp);
	}
	if (unlikely(req->singly) && !psn_before(req->una, req->singly_psn))
		req->singly = false;
	zroce_trial_arrived(&req->trial, req->una);
	/* What we went back for has turned out to be there. */
	if (unlikely(psn_before(req->nxt, req->una)))
		zroce_rewind(qp, req->una);
}

/* Most requests end with nothing to tell. */
static void pass_unseen(struct zroce_qp *qp)
{
	struct zroce_requester *req = &qp->req;
	u32 head = req->sq.head, next = req->next, acked = req->acked;

	if (qp->signal_all || qp->counted)
		return;
	for (; head != next; head++) {
		const struct zroce_request *request = zroce_sq_request(&req->sq, head);

		if (request->status || request->traits & ZROCE_AWAITS_REPLY ||
		    request->wqe.flags & ZROCE_SEND_SIGNALED || psn_before(acked, request->end_psn))
			break;
		req->una = request->end_psn;
	}
	req->sq.head = head;
}

/* Complete, in order, every request that has finished or failed. */
void zroce_complete(struct zroce_qp *qp, u64 now)
{
	struct zroce_requester *req = &qp->req;

	lockdep_assert_held(&req->lock);
	pass_unseen(qp);
	while (req->sq.head != req->started) {
		struct zroce_request *request = head_request(req);

		if (unlikely(request->status) && !request->cancelled) {
			zroce_fail_send(qp);
			return;
		}
		if (!(request->traits & ZROCE_AWAITS_REPLY))
			req->una = psn_before(req->acked, request->end_psn) ? req->acked :
									      request->end_psn;
		if (req->una != request->end_psn)
			break;
		if (request->traits & ZROCE_AWAITS_REPLY)
			req->awaiting_reply--;
		if (req->next == req->sq.head)
			req->next++;
		zroce_report_send(qp, request, request->status);
	}
	if (req->una != req->progress_psn)
		note_progress(qp, now);
	if (unlikely(req->draining) && req->sq.head == req->started) {
		req->draining = false;
		if (req->report_drained)
			zroce_report_event(qp, IB_EVENT_SQ_DRAINED);
	}
}

/* It completes when all before it have. */
static void fail_request(struct zroce_qp *qp, u32 psn, u8 status, u64 now)
{
	struct zroce_requester *req = &qp->req;
	u32 index = zroce_request_with(req, psn);

	if (index == req->started)
		return;
	zroce_sq_request(&req->sq, index)->status = status;
	req->halted = true;
	zroce_complete(qp, now);
}

static void acknowledge(struct zroce_qp *qp, u32 psn, u64 now)
{
	if (psn_before(qp->req.acked, psn)) {
		qp->req.acked = psn;
		zroce_complete(qp, now);
	}
}

static void retry(struct zroce_qp *qp, bool timeout, u64 now)
{
	struct zroce_requester *req = &qp->req;

	if (req->retries++ >= qp->retry_count) {
		fail_request(qp, req->una, IB_WC_RETRY_EXC_ERR, now);
		return;
	}
	zroce_flight_back_off(qp, timeout);
	go_back(qp);
	req->progress_at = now;
}

void zroce_completer_timeout(struct zroce_qp *qp, u64 now)
{
	struct zroce_requester *req = &qp->req;

	zroce_qp_count(qp, local_ack_timeout_err);
	zroce_trial_resent(qp, &req->trial, req->una, req->max);
	req->singly = true;
	req->singly_psn = req->max;
	zroce_lanes_retire(qp, 0);
	retry(qp, true, now);
}

/* The responder has got further than its responses have. One retry covers the whole gap. */
static void responses_lost(struct zroce_qp *qp, u64 now)
{
	if (!qp->req.rewound) {
		zroce_qp_count(qp, implied_nak_seq_err);
		retry(qp, false, now);
	}
}

static u64 rnr_delay(u8 code)
{
	/* From code 2 on the times go 20, 30, 40, 60, 80 us and so on, and 0 is the longest. */
	u32 n = code ?: 32;

	return (n == 1 ? 10 : (n % 2 ? 30ULL : 20ULL) << (n / 2 - 1)) * NSEC_PER_USEC;
}

static void not_ready(struct zroce_qp *qp, u32 psn, u8 timer, u64 now)
{
	struct zroce_requester *req = &qp->req;

	/* A copy of the NAK that we are waiting out. */
	if (req->rnr_retries && req->resume_at && psn == req->acked_at_rnr)
		return;
	zroce_qp_count(qp, rnr_nak_retry_err);
	if (qp->rnr_retry != ZROCE_INFINITE_RNR && req->rnr_retries >= qp->rnr_retry) {
		fail_request(qp, psn, IB_WC_RNR_RETRY_EXC_ERR, now);
		return;
	}
	req->rnr_retries += req->rnr_retries < U8_MAX;
	req->acked_at_rnr = psn;
	req->retries = 0;
	go_back(qp);
	req->resume_at = now + rnr_delay(timer);
	req->progress_at = req->resume_at;
	req->lazy_resume = req->rnr_retries > EAGER_RNR_RETRIES;
}

void zroce_completer_nak(struct zroce_qp *qp, u32 psn, u8 syndrome, u64 now)
{
	acknowledge(qp, psn, now);
	/* Over many paths, a NAK can be overtaken by the news that it no longer holds. */
	if (!zroce_qp_sends(qp) ||
	    (psn_before(psn, qp->req.acked) && syndrome <= ZROCE_NAK_SEQUENCE))
		return;
	if ((syndrome & ZROCE_AETH_KIND_MASK) == ZROCE_AETH_RNR) {
		not_ready(qp, psn, syndrome & ZROCE_AETH_VALUE_MASK, now);
	} else if (syndrome == ZROCE_NAK_SEQUENCE) {
		zroce_qp_count(qp, packet_seq_err);
		if (!qp->req.rewound)
			retry(qp, false, now);
	} else if (syndrome == ZROCE_NAK_INVALID) {
		fail_request(qp, psn, IB_WC_REM_INV_REQ_ERR, now);
	} else if (syndrome == ZROCE_NAK_ACCESS) {
		fail_request(qp, psn, IB_WC_REM_ACCESS_ERR, now);
	} else if (syndrome == ZROCE_NAK_OPERATION) {
		fail_request(qp, psn, IB_WC_REM_OP_ERR, now);
	} else {
		zroce_qp_count(qp, rx_drop_bad_header);
	}
}

static void receive_ack(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 psn, u64 now)
{
	bool positive = (pkt->syndrome & ZROCE_AETH_KIND_MASK) == ZROCE_AETH_ACK;
	struct zroce_requester *req = &qp->req;

	if (unlikely(!psn_within(psn, req->una, req->max))) {
		zroce_qp_count(qp, rx_drop_stale);
	} else if (likely(positive)) {
		acknowledge(qp, psn + 1, now);
		if (unlikely(req->una != req->acked) && !zroce_extended(qp))
			responses_lost(qp, now);
	} else {
		zroce_completer_nak(qp, psn, pkt->syndrome, now);
	}
}

static u8 place_response(struct zroce_qp *qp, struct zroce_request *request,
			 const struct zroce_packet *pkt, struct zroce_cursor *to)
{
	u32 offset = (qp->req.una - request->first_psn) << qp->mtu_shift;
	u8 opcode = request->wqe.opcode;
	bool placed;

	if (!to->region)
		zroce_open_request(to, qp, request, offset, IB_ACCESS_LOCAL_WRITE);
	if (opcode == ZROCE_WR_CMP_SWAP || opcode == ZROCE_WR_FETCH_ADD) {
		if (pkt->opcode != ZROCE_OP_ATOMIC_ACK)
			return IB_WC_BAD_RESP_ERR;
		placed = zroce_cursor_write(to, &pkt->original, sizeof(pkt->original));
	} else {
		if (!(pkt->flags & ZROCE_PKT_PAYLOAD) || !(request->traits & ZROCE_AWAITS_REPLY) ||
		    pkt->length != min(request->length - offset, zroce_mtu(qp)))
			return IB_WC_BAD_RESP_ERR;
		placed = zroce_place_packet(to, pkt);
	}
	return placed ? IB_WC_SUCCESS : IB_WC_LOC_PROT_ERR;
}

/* Full responses that follow need no check that the one before has not had. */
static const struct zroce_packet *continue_read(struct zroce_qp *qp, const struct zroce_packet *pkt,
						const struct zroce_packet *end,
						struct zroce_cursor *to, u32 chunk_end)
{
	u32 room = zroce_cursor_checked(to), mtu = zroce_mtu(qp), una = qp->req.una;

	for (; pkt != end && room >= mtu && una + 1 != chunk_end && pkt->length == mtu &&
	       pkt->opcode == ZROCE_OP_READ_MIDDLE && pkt->psn == (una & ZROCE_PSN_MASK);
	     pkt++, una++, room -= mtu)
		zroce_place_packet(to, pkt);
	qp->req.una = una;
	return pkt;
}

/* Place the response for una, and those that follow it in one request. Return: the next. */
static const struct zroce_packet *place_responses(struct zroce_qp *qp,
						  const struct zroce_packet *pkt,
						  const struct zroce_packet *end, u64 now)
{
	struct zroce_requester *req = &qp->req;
	struct zroce_request *request = head_request(req);
	u32 chunk_end = req->una + zroce_chunk_left(request, req->una);
	struct zroce_cursor to = {};

	do {
		request->status = place_response(qp, request, pkt++, &to);
		if (unlikely(request->status))
			break;
		if (++req->una == chunk_end) {
			req->reads--;
			break;
		}
		pkt = continue_read(qp, pkt, end, &to, chunk_end);
	} while (pkt != end && pkt->opcode >= ZROCE_OP_READ_FIRST &&
		 pkt->opcode <= ZROCE_OP_READ_ONLY && pkt->psn == (req->una & ZROCE_PSN_MASK));
	zroce_cursor_close(&to);
	if (psn_before(req->acked, req->una))
		req->acked = req->una;
	zroce_complete(qp, now);
	return pkt;
}

static noinline void early_response(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 psn,
				    u64 now)
{
	struct zroce_requester *req = &qp->req;
	struct zroce_sent *sent = zroce_sent_at(&req->flight, psn);

	if (!zroce_extended(qp)) {
		zroce_qp_count(qp, out_of_sequence);
		responses_lost(qp, now);
	} else if (!psn_before(psn, req->nxt) || !(sent->flags & ZROCE_SENT_REPLY)) {
		zroce_qp_count(qp, rx_drop_stale);
	} else if (zroce_hold_add(&req->hold, qp->nic, psn, pkt)) {
		sent->flags = (sent->flags & ~ZROCE_SENT_LOST) | ZROCE_SENT_DELIVERED;
		req->progress_at = now;
		req->active_at = now;
	}
}

static const struct zroce_packet *receive_responses(struct zroce_qp *qp,
						    const struct zroce_packet *pkt,
						    const struct zroce_packet *end, u32 psn,
						    u64 now)
{
	struct zroce_requester *req = &qp->req;

	if (unlikely(!psn_within(psn, req->una, req->max))) {
		zroce_qp_count(qp, rx_drop_stale);
		return pkt + 1;
	}
	acknowledge(qp, psn, now);
	if (unlikely(!zroce_qp_sends(qp)))
		return pkt + 1;
	if (likely(psn == req->una))
		return place_responses(qp, pkt, end, now);
	early_response(qp, pkt, psn, now);
	return pkt + 1;
}

static noinline void release_held(struct zroce_qp *qp, u64 now)
{
	struct zroce_requester *req = &qp->req;
	struct zroce_held *held;

	while (zroce_qp_sends(qp) && (held = zroce_hold_take(&req->hold, req->una))) {
		if (held->psn == req->una)
			place_responses(qp, &held->packet, &held->packet + 1, now);
		zroce_hold_free(held, qp->nic);
	}
}

static noinline void receive_sack(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 psn,
				  u64 now)
{
	struct zroce_sack sack = {
		.psn = psn,
		.echo = pkt->echo,
		.lane = pkt->lane,
		.token = pkt->token,
	};
	struct zroce_requester *req = &qp->req;

	if (!zroce_extension_accept(qp, pkt))
		return;
	if (pkt->echo)
		zroce_lane_restore(qp, pkt->lane);
	if (psn_before(req->max, psn) || req->max - psn > 2 * ZROCE_WINDOW) {
		zroce_qp_count(qp, rx_drop_stale);
		return;
	}
	zroce_payload_read(pkt, sack.bitmap);
	acknowledge(qp, psn, now);
	/* The peer has let go of a packet that it said it held. */
	if (pkt->echo && psn == req->una && req->una != req->nxt && psn == req->acked &&
	    zroce_sent_at(&req->flight, psn)->flags & ZROCE_SENT_DELIVERED)
		go_back(qp);
	if (zroce_qp_sends(qp) && zroce_flight_review(qp, &sack, now)) {
		req->progress_at = now;
		req->active_at = now;
		req->probes = 0;
	}
}

void zroce_completer_receive(struct zroce_qp *qp, const struct zroce_packet *packets,
			     unsigned int count, u64 now)
{
	const struct zroce_packet *pkt = packets, *end = packets + count;
	struct zroce_requester *req = &qp->req;
	struct zroce_flight *flight = &req->flight;
	bool reviewed = false;

	while (pkt != end && zroce_qp_sends(qp)) {
		u32 psn = psn_near(req->una, pkt->psn);

		reviewed = pkt->opcode == ZROCE_OP_SACK;
		if (pkt->opcode == ZROCE_OP_ACK)
			receive_ack(qp, pkt++, psn, now);
		else if (pkt->opcode == ZROCE_OP_SACK)
			receive_sack(qp, pkt++, psn, now);
		else
			pkt = receive_responses(qp, pkt, end, psn, now);
		if (unlikely(!zroce_hold_empty(&req->hold))) {
			release_held(qp, now);
			reviewed = false;
		}
	}
	if (unlikely(!zroce_qp_sends(qp))) {
		zroce_stat_add(&qp->nic->port, rx_drop_qp_state, end - pkt);
		return;
	}
	if (unlikely(flight->nr_delivered | flight->nr_lost || req->una != req->acked) &&
	    zroce_extended(qp) && !reviewed)
		zroce_flight_review(qp, NULL, now);
	zroce_flight_measure(qp, now);
}
