// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Only the first transmission of a large RC message refers to the region's pages.
 * A resend may still be queued when the request completes, and UC and UD complete
 * at once, so those are copied.
 */
#include "trace.h"
#include "transport/completer.h"
#include "transport/congestion.h"
#include "transport/describe.h"
#include "transport/lane.h"
#include "transport/lending.h"
#include "transport/payload.h"
#include "transport/report.h"
#include "transport/transmit.h"

/* Below this, a packet's page references and frags cost more than its fused copy. */
#define ZEROCOPY_MIN_PAYLOAD	SZ_2K
/* The peer acknowledges unasked within two jiffies, which has to be well inside the timeout. */
#define LAZY_ACK_MIN_TIMEOUT	(60 * NSEC_PER_MSEC)

static void steer(struct zroce_run *run, bool single)
{
	struct zroce_qp *qp = run->qp;

	zroce_steer(run->batch, qp, &qp->req.trial, qp->req.flight.lane, single);
	run->steered = false;
}

/* Return: how many packets the pacer allows, of @count. */
static u32 pace(struct zroce_run *run, u32 count)
{
	struct zroce_requester *req = &run->qp->req;

	if (likely(!run->paced))
		return count;
	if (zroce_pace_allows(run->qp, &req->pace, run->now))
		return min(count, zroce_packets(run->qp, req->pace.credit));
	zroce_alarm_set_fine(&req->alarm, req->pace.start);
	return 0;
}

static __always_inline void charge(struct zroce_run *run, u32 count, u32 bytes)
{
	run->packets += count;
	run->budget -= max_t(u32, bytes, ZROCE_REQUEST_COST);
	if (unlikely(run->paced))
		run->qp->req.pace.credit -= bytes + count * ZROCE_PACKET_OVERHEAD;
}

static u32 bytes_in(const struct zroce_qp *qp, const struct zroce_request *request, u32 psn,
		    u32 count)
{
	if (request->traits & ZROCE_AWAITS_REPLY)
		return 0;
	return min(request->length - ((psn - request->first_psn) << qp->mtu_shift),
		   count << qp->mtu_shift);
}

static void fail_on_source(struct zroce_qp *qp, struct zroce_request *request)
{
	request->status = IB_WC_LOC_PROT_ERR;
	qp->req.halted = true;
}

/* Return: how many went into the batch, or were meant to when it failed. */
static u32 emit_data(struct zroce_run *run, struct zroce_request *request, u32 psn, u32 count,
		     bool ask, bool attach)
{
	struct zroce_qp *qp = run->qp;
	u32 offset = (psn - request->first_psn) << qp->mtu_shift, left = request->length - offset;
	enum zroce_send_result result;
	struct zroce_packet pkt __uninitialized;
	struct zroce_cursor from __uninitialized;
	u32 sent = 0;

	attach &= zroce_mtu(qp) >= ZEROCOPY_MIN_PAYLOAD;
	if (attach && left >= ZEROCOPY_MIN_PAYLOAD && !qp->kernel_qp)
		zroce_lending_begin(qp);
	zroce_describe_message(&pkt, qp, request);
	zroce_open_request(&from, qp, request, offset, 0);
	do {
		pkt.psn = psn + sent;
		pkt.length = min(left, zroce_mtu(qp));
		left -= pkt.length;
		pkt.ack_request = ask && sent + 1 == count;
		/* Middle packets are all alike. */
		if (sent < 2 || !left)
			zroce_describe_position(&pkt, qp, &request->wqe,
						pkt.psn == request->first_psn, !left);
		result = zroce_send_packet(run->batch, &pkt, &from,
					   attach && pkt.length >= ZEROCOPY_MIN_PAYLOAD);
		if (unlikely(result))
			break;
		/* The last of them may end the message, or ask for an ACK. */
		if (++sent + 1 < count && !attach && !(pkt.flags & ZROCE_PKT_FIRST)) {
			u32 more = zroce_send_middles(run->batch, &pkt, &from, count - sent - 1,
						      qp->mtu_shift);

			sent += more;
			left -= more << qp->mtu_shift;
		}
	} while (sent < count);
	zroce_cursor_close(&from);

	if (unlikely(result == ZROCE_SEND_BAD_SOURCE))
		fail_on_source(qp, request);
	return sent + (result == ZROCE_SEND_BATCH_FAILED);
}

static void emit_ask(struct zroce_run *run, struct zroce_request *request, u32 psn, u32 count)
{
	struct zroce_packet pkt = {};

	zroce_describe_ask(&pkt, run->qp, request, psn, count);
	zroce_batch_add(run->batch, &pkt, &request->wqe.atomic.compare_add);
}

static void record(struct zroce_run *run, const struct zroce_request *request, u32 psn, u32 count,
		   bool again)
{
	bool asks = request->traits & ZROCE_AWAITS_REPLY;
	struct zroce_qp *qp = run->qp;
	u32 packets = asks ? 1 : count, bytes = bytes_in(qp, request, psn, count);

	charge(run, packets, bytes);
	if (qp->service != ZROCE_OP_RC)
		return;
	qp->req.active_at = run->now;
	zroce_flight_record(&qp->req.flight, psn, count,
			    (asks ? ZROCE_SENT_REPLY : 0) | (again ? ZROCE_SENT_AGAIN : 0),
			    run->now);
	if (unlikely(again)) {
		trace_zroce_resend(qp->qpn, psn, count);
		zroce_stat_add(&qp->nic->port, tx_resent_packets, packets);
		zroce_stat_add(&qp->nic->port, tx_resent_bytes, bytes);
	}
}

/* A zroce peer acknowledges soon by itself, so ask only when someone is waiting. */
static bool ack_wanted(const struct zroce_qp *qp, const struct zroce_request *request)
{
	return !zroce_extended(qp) || zroce_send_is_seen(qp, request) ||
	       qp->timeout - 1 < LAZY_ACK_MIN_TIMEOUT;
}

static void advance(struct zroce_run *run, u32 count)
{
	struct zroce_requester *req = &run->qp->req;

	if (req->una == req->max)
		req->progress_at = run->now;
	req->nxt += count;
	if (psn_before(req->max, req->nxt))
		req->max = req->nxt;
}

/* Return: how many packets may follow nxt. */
static __always_inline int window_room(const struct zroce_requester *req)
{
	/* After an RNR NAK, find out with one packet whether the peer is ready. */
	if (unlikely(req->rnr_retries) && psn_before(req->acked, req->nxt))
		return 0;
	if (unlikely(req->rnr_retries))
		return 1;
	return min_t(int, zroce_flight_room(req), req->una + ZROCE_WINDOW - req->nxt);
}

static bool transmit_ask(struct zroce_run *run, struct zroce_request *request)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;
	u32 psn = req->nxt, count = zroce_chunk_left(request, psn);
	bool again = psn != req->max;

	if (window_room(req) <= 0 || psn + count - req->una > ZROCE_WINDOW ||
	    (!again && req->reads >= qp->max_rd_atomic) || !pace(run, 1))
		return false;
	emit_ask(run, request, psn, count);
	record(run, request, psn, count, again);
	advance(run, count);
	req->reads += !again;
	req->chained += min(request->length, count << qp->mtu_shift);
	req->unasked = false;
	zroce_flight_time(&req->flight, req->nxt - 1, run->now);
	req->flight.on_lane += count;
	if (req->flight.on_lane >= req->flight.quantum)
		zroce_lane_next(qp);
	return true;
}

/* A lane's turn ends after a quantum, or a little sooner where a batch would end anyway. */
static bool turn_ends(const struct zroce_flight *flight, const struct zroce_request *request,
		      bool last, bool asked)
{
	u32 packets = request->end_psn - request->first_psn;

	return flight->on_lane >= flight->quantum ||
	       (last && (asked || packets > 1) &&
		flight->on_lane + max(packets, flight->quantum / 2) > flight->quantum);
}

static __always_inline void note_sent(struct zroce_run *run, u32 count, bool ask, bool turn)
{
	struct zroce_requester *req = &run->qp->req;

	advance(run, count);
	req->unasked = !ask;
	if (ask)
		zroce_flight_time(&req->flight, req->nxt - 1, run->now);
	if (turn) {
		zroce_lane_next(run->qp);
		run->steered = false;
	}
}

/* The case that sets the message rate: a new message of one packet, with no pacer. */
static __always_inline bool transmit_small(struct zroce_run *run, struct zroce_request *request)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;
	struct zroce_cursor from __uninitialized;
	struct zroce_packet pkt __uninitialized;
	enum zroce_send_result result;
	int room = window_room(req);
	bool turn;

	if (!run->steered) {
		steer(run, false);
		run->steered = true;
	}
	if (unlikely(room <= 0 || run->batch->status))
		return false;
	req->flight.on_lane++;
	pkt.ack_request = ack_wanted(qp, request) || room == 1;
	turn = turn_ends(&req->flight, request, true, pkt.ack_request);
	pkt.ack_request |= turn;
	pkt.psn = req->nxt;
	pkt.length = request->length;
	zroce_describe_message(&pkt, qp, request);
	zroce_describe_position(&pkt, qp, &request->wqe, true, true);
	zroce_open_request(&from, qp, request, 0, 0);
	result = zroce_send_packet(run->batch, &pkt, &from, false);
	zroce_cursor_close(&from);
	if (unlikely(result == ZROCE_SEND_BAD_SOURCE)) {
		fail_on_source(qp, request);
		return false;
	}
	charge(run, 1, pkt.length);
	req->active_at = run->now;
	zroce_flight_record(&req->flight, pkt.psn, 1, 0, run->now);
	note_sent(run, 1, pkt.ack_request, turn);
	return !result;
}

static bool transmit_reliably(struct zroce_run *run, struct zroce_request *request, u32 count)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;
	struct zroce_flight *flight = &req->flight;
	int room = window_room(req);
	bool again = req->nxt != req->max, last, ask, turn;
	u32 psn = req->nxt;

	if (room <= 0)
		return false;
	count = min3(count, (u32)room, (u32)max_t(int, flight->quantum - flight->on_lane, 1));
	if (unlikely(again))
		count = min(count, req->max - psn);
	count = pace(run, count);
	if (!count)
		return false;

	last = psn + count == request->end_psn;
	ask = (last && ack_wanted(qp, request)) || count == room || run->paced;
	flight->on_lane += count;
	turn = turn_ends(flight, request, last, ask);
	ask |= turn;
	count = emit_data(run, request, psn, count, ask, !again);
	if (unlikely(!count))
		return false;
	record(run, request, psn, count, again);
	note_sent(run, count, ask, turn);
	return true;
}

static bool transmit_unreliably(struct zroce_run *run, struct zroce_request *request, u32 count)
{
	u32 psn = run->qp->req.nxt;

	count = pace(run, count);
	if (count)
		count = emit_data(run, request, psn, count, false, false);
	if (!count)
		return false;
	record(run, request, psn, count, false);
	advance(run, count);
	return true;
}

static noinline bool transmit_any(struct zroce_run *run, struct zroce_request *request)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;
	u32 count = min(request->end_psn - req->nxt, zroce_packets(qp, run->budget));
	bool sent;

	steer(run, req->singly && psn_before(req->nxt, req->singly_psn));
	if (unlikely(run->batch->status))
		return false;
	if (request->traits & ZROCE_AWAITS_REPLY)
		sent = transmit_ask(run, request);
	else if (qp->service == ZROCE_OP_RC)
		sent = transmit_reliably(run, request, count);
	else
		sent = transmit_unreliably(run, request, min_t(u32, count, ZROCE_READ_CHUNK));
	return sent && !run->batch->status;
}

bool zroce_transmit_connected(struct zroce_run *run, struct zroce_request *request)
{
	const struct zroce_qp *qp = run->qp;

	if (request->end_psn - request->first_psn == 1 && request->length < ZEROCOPY_MIN_PAYLOAD &&
	    request->traits & ZROCE_GATHERS && qp->service == ZROCE_OP_RC &&
	    qp->req.nxt == qp->req.max && !run->paced)
		return transmit_small(run, request);
	return transmit_any(run, request);
}

bool zroce_transmit_datagram(struct zroce_run *run, struct zroce_request *request,
			     const struct zroce_path *path)
{
	struct zroce_qp *qp = run->qp;
	u16 port = rdma_get_udp_sport(path->flow_label, qp->qpn,
				      request->wqe.ud.qpn & ZROCE_QPN_MASK);

	/* Connection management has to reach any peer, so it never tries batches. */
	zroce_batch_steer(run->batch, path, port, qp->qpn == 1 || qp->req.singly);
	return !run->batch->status && transmit_unreliably(run, request, 1) && !run->batch->status;
}

static u32 lost_run(const struct zroce_requester *req, u32 psn, u32 limit)
{
	u32 count = 1;

	while (count < limit && psn + count != req->nxt &&
	       zroce_sent_at(&req->flight, psn + count)->flags & ZROCE_SENT_LOST)
		count++;
	return count;
}

/* Resend, singly, what the scoreboard has as lost. */
bool zroce_transmit_lost(struct zroce_run *run)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;
	struct zroce_flight *flight = &req->flight;
	u32 psn, count;

	for (psn = req->una; flight->nr_lost && psn != req->nxt; psn += count) {
		struct zroce_request *request;

		count = 1;
		if (!(zroce_sent_at(flight, psn)->flags & ZROCE_SENT_LOST))
			continue;
		/* The oldest holds up all the rest, so it does not wait for the window. */
		if ((zroce_flight_room(req) <= 0 && psn != req->una) || !pace(run, 1))
			return false;
		request = zroce_sq_request(&req->sq, zroce_request_with(req, psn));
		steer(run, true);
		if (request->status || run->batch->status)
			return false;
		if (request->traits & ZROCE_AWAITS_REPLY) {
			count = lost_run(req, psn, zroce_chunk_left(request, psn));
			emit_ask(run, request, psn, count);
		} else if (!emit_data(run, request, psn, 1, true, false)) {
			return false;
		}
		/* If the stack refuses it, it is lost once more, and found so. */
		zroce_batch_flush(run->batch);
		run->batch->status = ZROCE_TX_OK;
		record(run, request, psn, count, true);
		zroce_trial_resent(qp, &req->trial, psn, psn + count);
		flight->nr_lost -= min(count, flight->nr_lost);
	}
	flight->nr_lost = 0;
	return true;
}

/* Its PSN is an old one, so that a peer that does not know it has the least reason to mind. */
void zroce_transmit_probe(struct zroce_run *run, u8 opcode, u8 lane)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_packet pkt = {
		.qpn = qp->dest_qpn,
		.psn = qp->req.una - 1,
		.version = ZROCE_EXT_VERSION,
		.token = zroce_stamp(run->now),
	};

	qp->req.flight.lanes[lane].probed_at = pkt.token;
	zroce_packet_set_opcode(&pkt, opcode);
	run->batch = zroce_batch_start(&qp->nic->port, &qp->path, 0, true);
	zroce_steer(run->batch, qp, &qp->req.trial, lane, true);
	zroce_batch_add(run->batch, &pkt, NULL);
	zroce_batch_flush(run->batch);
	run->batch->status = ZROCE_TX_OK;
}
