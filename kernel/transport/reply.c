// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A reply goes back on the lane that its request came by, so the requester alone
 * chooses paths. READ data is always copied: its owner may be writing it, and an
 * ICRC taken from the original would then be wrong every time.
 */
#include "trace.h"
#include "transport/congestion.h"
#include "transport/execute.h"
#include "transport/hold.h"
#include "transport/payload.h"
#include "transport/reply.h"

#define STALL_NS	(100 * NSEC_PER_USEC)
#define MAX_STALLS	8

struct run {
	struct zroce_qp *qp;
	struct zroce_batch *batch;
	int budget;
	bool paced;
	u64 now;			/* if paced */
};

static u32 reply_packets(const struct zroce_qp *qp, const struct zroce_reply *reply)
{
	return zroce_packets(qp, reply->length);
}

/* A plain RC requester that repeats @psn will repeat everything after it too. */
void zroce_reply_cancel_from(struct zroce_qp *qp, u32 psn)
{
	struct zroce_responder *resp = &qp->resp;

	while (zroce_replies_pending(resp)) {
		const struct zroce_reply *last = zroce_reply_at(resp, resp->reply_tail - 1);

		if (!psn_before(psn, last->psn + reply_packets(qp, last)))
			return;
		resp->reply_tail--;
	}
}

static void steer(struct run *run, u8 lane, bool single)
{
	zroce_steer(run->batch, run->qp, &run->qp->resp.trial, lane, single);
}

static void describe_aeth(struct zroce_packet *pkt, const struct zroce_qp *qp, u8 opcode,
			  u8 syndrome, u32 psn, u32 msn)
{
	zroce_packet_set_opcode(pkt, opcode);
	pkt->solicited = false;
	pkt->ack_request = false;
	pkt->qpn = qp->dest_qpn;
	pkt->psn = psn;
	pkt->length = 0;
	pkt->syndrome = syndrome;
	pkt->msn = msn;
}

static void send_aeth(struct run *run, u8 opcode, u8 syndrome, u32 psn, u32 msn, u64 original)
{
	struct zroce_packet pkt __uninitialized;

	describe_aeth(&pkt, run->qp, opcode, syndrome, psn, msn);
	pkt.original = original;
	zroce_batch_add(run->batch, &pkt, NULL);
}

static __always_inline bool may_send(struct run *run)
{
	struct zroce_responder *resp = &run->qp->resp;

	if (run->budget <= 0) {
		zroce_qp_schedule(run->qp);
		return false;
	}
	if (likely(!run->paced) || zroce_pace_allows(run->qp, &resp->pace, run->now))
		return true;
	zroce_alarm_set_fine(&resp->alarm, resp->pace.start);
	return false;
}

static u8 read_opcode(bool first, bool last)
{
	if (first)
		return last ? ZROCE_OP_READ_ONLY : ZROCE_OP_READ_FIRST;
	return last ? ZROCE_OP_READ_LAST : ZROCE_OP_READ_MIDDLE;
}

/* The key was good when the READ came. A duplicate may be stale, and must not end the QP. */
static void refuse_late(struct run *run, struct zroce_reply *reply)
{
	send_aeth(run, ZROCE_OP_ACK, ZROCE_NAK_ACCESS, reply->psn + reply->sent, reply->msn, 0);
	reply->sent = reply_packets(run->qp, reply);
	if (reply->duplicate)
		zroce_qp_count(run->qp, rx_drop_stale);
	else
		zroce_fault_fail(run->qp, ZROCE_BAD_RKEY);
}

static void send_read(struct run *run, struct zroce_reply *reply)
{
	struct zroce_qp *qp = run->qp;
	u8 shift = qp->mtu_shift;
	u32 offset = reply->sent << shift, left = reply->length - offset, count;
	struct zroce_packet pkt = {
		.qpn = qp->dest_qpn,
		.syndrome = ZROCE_AETH_NO_CREDITS,
		.msn = reply->msn,
	};
	struct zroce_cursor from;

	if (!zroce_cursor_open_key(&from, &qp->domain, reply->rkey, reply->va + offset, left,
				   IB_ACCESS_REMOTE_READ)) {
		refuse_late(run, reply);
		return;
	}
	do {
		pkt.psn = reply->psn + reply->sent;
		pkt.length = min(left, zroce_mtu(qp));
		left -= pkt.length;
		zroce_packet_set_opcode(&pkt, read_opcode(!reply->sent, !left));
		if (zroce_send_packet(run->batch, &pkt, &from, false))
			break;
		count = 1;
		if (pkt.opcode == ZROCE_OP_READ_MIDDLE && !run->paced && !reply->duplicate)
			count += zroce_send_middles(run->batch, &pkt, &from,
						    min_t(u32, left - 1, run->budget) >> shift,
						    shift);
		left -= (count - 1) << shift;
		reply->sent += count;
		run->budget -= count * pkt.length;
		if (run->paced)
			qp->resp.pace.credit -= pkt.length + ZROCE_PACKET_OVERHEAD;
		if (reply->duplicate) {
			trace_zroce_resend(qp->qpn, pkt.psn, 1);
			zroce_qp_count(qp, tx_resent_packets);
			zroce_stat_add(&qp->nic->port, tx_resent_bytes, pkt.length);
		}
	} while (left && may_send(run));
	zroce_cursor_close(&from);
}

/* Return: the first reply that has not gone into the batch whole. */
static u32 send_replies(struct run *run)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_responder *resp = &qp->resp;
	u32 index;

	for (index = resp->reply_head; index != resp->reply_tail; index++) {
		struct zroce_reply *reply = zroce_reply_at(resp, index);

		if (!zroce_qp_receives(qp) || !may_send(run))
			break;
		steer(run, reply->lane, reply->duplicate);
		if (reply->atomic) {
			send_aeth(run, ZROCE_OP_ATOMIC_ACK, ZROCE_AETH_NO_CREDITS, reply->psn,
				  reply->msn, reply->original);
			reply->sent = 1;
		} else {
			send_read(run, reply);
		}
		if (reply->length < ZROCE_REQUEST_COST)
			run->budget -= ZROCE_REQUEST_COST;
		if (run->batch->status || reply->sent != reply_packets(qp, reply))
			break;
	}
	return index;
}

/* Nothing has left from @psn on. Return: the reply that has it. */
static u32 take_back(struct zroce_qp *qp, u32 psn)
{
	struct zroce_responder *resp = &qp->resp;
	u32 index, first = resp->reply_tail;

	for (index = resp->reply_head; index != resp->reply_tail; index++) {
		struct zroce_reply *reply = zroce_reply_at(resp, index);

		if (first != resp->reply_tail) {
			reply->sent = 0;
		} else if (psn - reply->psn < reply_packets(qp, reply)) {
			reply->sent = psn - reply->psn;
			first = index;
		}
	}
	return first;
}

/* Return: whether to try again. If not, it is as if the network had lost it. */
static bool stalled(struct run *run)
{
	struct zroce_responder *resp = &run->qp->resp;

	if (run->batch->status != ZROCE_TX_BUSY || resp->stalls == MAX_STALLS) {
		resp->stalls = 0;
		return false;
	}
	zroce_alarm_set_fine(&resp->alarm, ktime_get_ns() + (STALL_NS << resp->stalls++));
	return true;
}

static void run_replies(struct run *run)
{
	struct zroce_responder *resp = &run->qp->resp;
	u32 head;

	run->paced = zroce_paced(run->qp);
	if (run->paced)
		run->now = ktime_get_ns();
	head = send_replies(run);
	zroce_batch_flush(run->batch);
	zroce_trial_sent(&resp->trial, run->batch);
	if (unlikely(run->batch->status))
		head = stalled(run) ? take_back(run->qp, run->batch->first_psn) : resp->reply_tail;
	resp->reply_head = head;
}

static void send_sack(struct run *run)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_responder *resp = &qp->resp;
	struct zroce_packet pkt = {
		.qpn = qp->dest_qpn,
		.psn = resp->epsn,
		.length = ZROCE_SACK_SIZE,
		.version = ZROCE_EXT_VERSION,
		.echo = resp->echo,
		.token = resp->echo ? resp->echo_token : 0,
	};
	u8 bitmap[ZROCE_SACK_SIZE] = {};
	const struct zroce_held *held;

	list_for_each_entry(held, &resp->hold.packets, node) {
		u32 bit = held->psn - resp->epsn, end = bit + 1;

		if (held->packet.opcode == ZROCE_OP_READ_REQUEST)
			end = bit + zroce_packets(qp, held->packet.dma_length);
		for (; bit < min_t(u32, end, ZROCE_WINDOW); bit++)
			bitmap[bit / 8] |= BIT(bit % 8);
	}
	zroce_packet_set_opcode(&pkt, ZROCE_OP_SACK);
	zroce_batch_add(run->batch, &pkt, bitmap);
}

static void acknowledge(struct run *run)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_responder *resp = &qp->resp;
	bool selective = resp->sack_due || !zroce_hold_empty(&resp->hold);

	steer(run, resp->echo ? resp->echo_lane : resp->lane, true);
	if (resp->nak)
		send_aeth(run, ZROCE_OP_ACK, resp->nak, resp->epsn, resp->msn, 0);
	else if (!selective)
		send_aeth(run, ZROCE_OP_ACK, ZROCE_AETH_NO_CREDITS, resp->epsn - 1, resp->msn, 0);
	if (selective && !resp->fault)
		send_sack(run);
	zroce_batch_flush(run->batch);
	if (unlikely(run->batch->status) && stalled(run))
		return;
	resp->nak = 0;
	resp->ack_due = false;
	resp->sack_due = false;
	resp->unacked = false;
	resp->echo = false;
	WRITE_ONCE(resp->ride_by, 0);
	if (resp->fault)
		zroce_fault_fail(qp, resp->fault);
}

/* The requester is about to send @batch, and holds its own lock. */
void zroce_reply_ride(struct zroce_qp *qp, struct zroce_batch *batch)
{
	struct zroce_responder *resp = &qp->resp;
	struct zroce_packet pkt __uninitialized;

	spin_lock(&resp->lock);
	describe_aeth(&pkt, qp, ZROCE_OP_ACK, ZROCE_AETH_NO_CREDITS, resp->epsn - 1, resp->msn);
	if (resp->ride_by && !zroce_reply_owed(resp) && zroce_qp_receives(qp) &&
	    zroce_batch_add_rider(batch, &pkt)) {
		WRITE_ONCE(resp->ride_by, 0);
		resp->unacked = false;
		zroce_qp_count(qp, acks_with_data);
	}
	spin_unlock(&resp->lock);
}

/* The caller holds the responder's lock and no cursor. What is left over runs by itself. */
void zroce_reply_run(struct zroce_qp *qp)
{
	struct zroce_responder *resp = &qp->resp;
	struct run run = {
		.qp = qp,
		.batch = zroce_batch_start(&qp->nic->port, &qp->path, 0, true),
		.budget = ZROCE_RUN_BUDGET,
	};

	lockdep_assert_held(&resp->lock);
	if (zroce_replies_pending(resp)) {
		run_replies(&run);
		if (zroce_replies_pending(resp) || !zroce_qp_receives(qp))
			return;
	}
	if (zroce_reply_owed(resp))
		acknowledge(&run);
	if (!run.batch->status)
		resp->stalls = 0;
}
