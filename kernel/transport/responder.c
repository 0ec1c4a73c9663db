// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The in-order case is straight code. Early packets, duplicates and refusals branch out. */
#include "transport/execute.h"
#include "transport/extension.h"
#include "transport/hold.h"
#include "transport/payload.h"
#include "transport/reply.h"
#include "transport/report.h"
#include "transport/responder.h"
#include "transport/series.h"

/* Only a message's last packet may be shorter than the MTU. */
static bool length_fits(const struct zroce_qp *qp, const struct zroce_packet *pkt)
{
	return pkt->flags & ZROCE_PKT_LAST ? pkt->length <= zroce_mtu(qp) :
					     pkt->length == zroce_mtu(qp);
}

static bool room_for_reply(struct zroce_qp *qp)
{
	if (zroce_replies_full(&qp->resp))
		zroce_reply_run(qp);
	return !zroce_replies_full(&qp->resp) && zroce_qp_receives(qp);
}

static struct zroce_reply *queue_reply(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 psn)
{
	struct zroce_responder *resp = &qp->resp;
	struct zroce_reply *reply = zroce_reply_at(resp, resp->reply_tail++);

	*reply = (struct zroce_reply) {
		.psn = psn,
		.msn = resp->msn,
		.lane = pkt->lane,
		.atomic = pkt->flags & ZROCE_PKT_ATOMIC_ETH,
	};
	/* FLUSH and ATOMIC WRITE are answered like a READ of no bytes. */
	if (pkt->opcode == ZROCE_OP_READ_REQUEST) {
		reply->va = pkt->va;
		reply->rkey = pkt->rkey;
		reply->length = pkt->dma_length;
	}
	return reply;
}

static enum zroce_verdict execute_and_reply(struct zroce_qp *qp, const struct zroce_packet *pkt)
{
	struct zroce_responder *resp = &qp->resp;
	enum zroce_verdict verdict;
	struct zroce_reply *reply;
	struct zroce_cursor from;
	u64 original = 0;

	if (pkt->opcode == ZROCE_OP_READ_REQUEST) {
		verdict = zroce_execute_read(qp, pkt, &from);
		if (!verdict)
			zroce_cursor_close(&from);
	} else {
		verdict = zroce_execute_word(qp, pkt, &original);
	}
	if (verdict)
		return verdict;
	reply = queue_reply(qp, pkt, resp->epsn);
	if (reply->atomic) {
		reply->original = original;
		resp->history[resp->history_tail++ & (resp->reply_count - 1)] =
			(struct zroce_atomic_result) { original, resp->epsn, true };
	}
	/* A requester this far on has had the packet on trial, and did not ask for it again. */
	zroce_trial_arrived(&resp->trial, resp->epsn - 2 * ZROCE_WINDOW);
	resp->epsn += zroce_packets(qp, reply->length);
	/* The reply acknowledges all before it. */
	resp->unacked = false;
	return ZROCE_EXECUTED;
}

static noinline void refuse(struct zroce_qp *qp, enum zroce_verdict verdict)
{
	struct zroce_responder *resp = &qp->resp;

	if (verdict == ZROCE_NOT_READY) {
		resp->nak = ZROCE_AETH_RNR | qp->min_rnr_timer;
	} else {
		resp->nak = zroce_fault_syndrome(verdict);
		resp->fault = verdict;
	}
	resp->nak_sent = true;
	zroce_hold_purge(&resp->hold, qp->nic);
}

static __always_inline void in_sequence(struct zroce_qp *qp, const struct zroce_packet *pkt,
					struct zroce_cursor *to)
{
	struct zroce_responder *resp = &qp->resp;
	enum zroce_verdict verdict;

	resp->nak = 0;
	resp->nak_sent = false;
	/* Let a READ see memory as it was, even if the request after it has no fence. */
	if (unlikely(zroce_replies_pending(resp)) && pkt->flags & ZROCE_PKT_FIRST &&
	    pkt->opcode != ZROCE_OP_READ_REQUEST) {
		zroce_cursor_close(to);
		zroce_reply_run(qp);
		if (!zroce_qp_receives(qp))
			return;
	}

	if (likely(!(pkt->flags & ZROCE_PKT_WANTS_REPLY))) {
		verdict = length_fits(qp, pkt) ? zroce_execute_data(qp, pkt, to, NULL) :
						 ZROCE_BAD_REQUEST;
		if (likely(!verdict)) {
			resp->epsn++;
			resp->unacked = true;
			resp->ack_due |= pkt->ack_request;
			return;
		}
	}
	zroce_cursor_close(to);
	if (pkt->flags & ZROCE_PKT_WANTS_REPLY) {
		bool room = room_for_reply(qp);

		/* Repeats can fill the queue too, and then the peer has done no wrong. */
		if (!room &&
		    (zroce_extended(qp) || zroce_reply_at(resp, resp->reply_head)->duplicate)) {
			zroce_qp_count(qp, rx_drop_replies_full);
			return;
		}
		verdict = room ? execute_and_reply(qp, pkt) : ZROCE_BAD_REQUEST;
	}
	if (verdict)
		refuse(qp, verdict);
}

static const struct zroce_atomic_result *find_result(const struct zroce_responder *resp, u32 psn)
{
	u32 i;

	for (i = 0; i < resp->reply_count; i++)
		if (resp->history[i].valid && resp->history[i].psn == psn)
			return &resp->history[i];
	return NULL;
}

/* Only a READ is executed again. */
static noinline void duplicate(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 psn)
{
	const struct zroce_atomic_result *result = NULL;
	struct zroce_responder *resp = &qp->resp;
	struct zroce_reply *reply;
	bool known = true;
	u32 count = 1;

	zroce_qp_count(qp, duplicate_request);
	if (!(pkt->flags & ZROCE_PKT_WANTS_REPLY)) {
		resp->ack_due = true;
		return;
	}
	if (pkt->opcode == ZROCE_OP_READ_REQUEST) {
		count = zroce_packets(qp, pkt->dma_length);
		known = count <= resp->epsn - psn && qp->access & IB_ACCESS_REMOTE_READ;
	} else if (pkt->flags & ZROCE_PKT_ATOMIC_ETH) {
		result = find_result(resp, psn);
		known = result;
	}
	if (!known) {
		zroce_qp_count(qp, rx_drop_stale);
		return;
	}
	if (!zroce_extended(qp))
		zroce_reply_cancel_from(qp, psn);
	if (!room_for_reply(qp)) {
		zroce_qp_count(qp, rx_drop_replies_full);
		return;
	}
	zroce_trial_resent(qp, &resp->trial, psn, psn + count);
	reply = queue_reply(qp, pkt, psn);
	reply->duplicate = true;
	if (result)
		reply->original = result->original;
}

static bool opens_gap(const struct zroce_responder *resp, u32 psn)
{
	return zroce_hold_empty(&resp->hold) ||
	       list_last_entry(&resp->hold.packets, struct zroce_held, node)->psn + 1 != psn;
}

static noinline void early(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 psn)
{
	struct zroce_responder *resp = &qp->resp;

	if (zroce_extended(qp) && !resp->nak_sent && psn - resp->epsn < ZROCE_WINDOW) {
		bool gap = opens_gap(resp, psn);

		if (zroce_hold_add(&resp->hold, qp->nic, psn, pkt)) {
			resp->sack_due |= gap || pkt->ack_request ||
					  pkt->flags & ZROCE_PKT_WANTS_REPLY;
			return;
		}
		if (!zroce_hold_empty(&resp->hold))
			return;
	}
	zroce_qp_count(qp, out_of_sequence);
	if (!resp->nak_sent) {
		resp->nak_sent = true;
		resp->nak = ZROCE_NAK_SEQUENCE;
	}
}

static bool accepting(const struct zroce_qp *qp)
{
	return !qp->resp.fault && qp->state != IB_QPS_ERR;
}

static noinline void release_held(struct zroce_qp *qp, struct zroce_cursor *to)
{
	struct zroce_responder *resp = &qp->resp;
	struct zroce_held *held;

	while (accepting(qp) && (held = zroce_hold_take(&resp->hold, resp->epsn))) {
		if (held->psn == resp->epsn)
			in_sequence(qp, &held->packet, to);
		zroce_hold_free(held, qp->nic);
		resp->ack_due = true;
	}
}

/* HELLO and PROBE take no PSN, and get a SACK that echoes their token. */
static noinline void probed(struct zroce_qp *qp, const struct zroce_packet *pkt)
{
	struct zroce_responder *resp = &qp->resp;

	if (!zroce_extension_accept(qp, pkt))
		return;
	/* Perhaps the network loses what comes second in a batch. */
	if (resp->answering.streak >= ZROCE_HABIT_EVIDENCE)
		zroce_habit_misled(&resp->answering);
	resp->sack_due = true;
	resp->echo = true;
	resp->echo_token = pkt->token;
	resp->echo_lane = pkt->lane;
}

/*
 * A small message wants an ACK. If the application has been answering each such
 * at once, let the ACK wait for the answer, so that one skb carries both.
 */
static void wait_for_answer(struct zroce_qp *qp)
{
	u32 delay = zroce_setting(&qp->nic->port, ack_delay_us);
	u32 max = data_race(qp->req.max);	/* only for a guess */
	struct zroce_responder *resp = &qp->resp;
	bool answered = max != resp->answered_to;

	resp->answered_to = max;
	if (!answered || resp->ride_by) {
		zroce_habit_broken(&resp->answering);
	} else if (zroce_habit_seen(&resp->answering) && delay && zroce_hold_empty(&resp->hold)) {
		resp->ack_due = false;
		WRITE_ONCE(resp->ride_by, ktime_get_ns() + delay * NSEC_PER_USEC);
		zroce_alarm_set_fine(&resp->alarm, resp->ride_by);
	}
}

static void receive_reliably(struct zroce_qp *qp, const struct zroce_packet *pkt,
			     const struct zroce_packet *end, struct zroce_cursor *to)
{
	struct zroce_responder *resp = &qp->resp;
	bool small = false;

	resp->lane = pkt->lane;
	for (; pkt != end && accepting(qp); pkt++) {
		u32 psn = psn_near(resp->epsn, pkt->psn);

		if (unlikely(pkt->flags & ZROCE_PKT_EXT)) {
			probed(qp, pkt);
		} else if (likely(psn == resp->epsn)) {
			small = pkt->flags & ZROCE_PKT_FIRST && pkt->flags & ZROCE_PKT_LAST;
			in_sequence(qp, pkt, to);
			if (unlikely(!zroce_hold_empty(&resp->hold)))
				release_held(qp, to);
			else if (to->region)
				pkt = zroce_series_of_middles(qp, pkt + 1, end, to) - 1;
			else if (pkt + 1 != end && pkt->opcode == ZROCE_OP_WRITE_ONLY &&
				 pkt[1].opcode == ZROCE_OP_WRITE_ONLY && psn != resp->epsn)
				pkt = zroce_series_of_writes(qp, pkt + 1, end, to) - 1;
		} else if (psn_before(psn, resp->epsn)) {
			zroce_cursor_close(to);
			duplicate(qp, pkt, psn);
		} else {
			early(qp, pkt, psn);
		}
	}
	zroce_cursor_close(to);
	if (unlikely(pkt != end))
		zroce_stat_add(&qp->nic->port, rx_drop_qp_state, end - pkt);
	else if (small && resp->ack_due && resp->unacked && zroce_extended(qp))
		wait_for_answer(qp);
	zroce_responder_run(qp, false);
}

/* A gap loses the message that it falls in, and the next first packet starts afresh. */
static void receive_unreliably(struct zroce_qp *qp, const struct zroce_packet *pkt,
			       struct zroce_cursor *to)
{
	struct zroce_responder *resp = &qp->resp;
	u32 psn = psn_near(resp->epsn, pkt->psn);
	enum zroce_verdict verdict;

	if (psn != resp->epsn || pkt->flags & ZROCE_PKT_FIRST) {
		zroce_cursor_close(to);
		resp->message = 0;
	}
	resp->epsn = psn + 1;
	if (!resp->message && !(pkt->flags & ZROCE_PKT_FIRST)) {
		zroce_qp_count(qp, out_of_sequence);
		return;
	}
	verdict = length_fits(qp, pkt) ? zroce_execute_data(qp, pkt, to, NULL) : ZROCE_BAD_REQUEST;
	if (verdict) {
		zroce_cursor_close(to);
		zroce_unreliable_refuse(qp, verdict);
	}
}

void zroce_responder_receive(struct zroce_qp *qp, const struct zroce_packet *packets,
			     unsigned int count)
{
	const struct zroce_packet *pkt, *end = packets + count;
	struct zroce_cursor to __uninitialized;

	zroce_cursor_init(&to);
	if (unlikely(!qp->resp.established) && !(packets->flags & ZROCE_PKT_EXT))
		zroce_note_established(qp);
	if (qp->service == ZROCE_OP_RC) {
		receive_reliably(qp, packets, end, &to);
		return;
	}
	for (pkt = packets; pkt != end && accepting(qp); pkt++)
		receive_unreliably(qp, pkt, &to);
	zroce_cursor_close(&to);
}

/* Send what is owed. An ACK that nobody asked for waits for the alarm, or @ack_now. */
void zroce_responder_run(struct zroce_qp *qp, bool ack_now)
{
	struct zroce_responder *resp = &qp->resp;

	if (unlikely(!zroce_qp_receives(qp))) {
		if (qp->state == IB_QPS_ERR)
			zroce_flush_recvs(qp);
		return;
	}
	resp->ack_due |= ack_now && resp->unacked;
	if (zroce_reply_owed(resp))
		zroce_reply_run(qp);
	/* A due time of 1 is the next jiffy or two, and needs no look at the clock. */
	if (resp->unacked && !resp->ride_by)
		zroce_alarm_set(&resp->alarm, 0, 1);
}

/* The alarm has rung, perhaps for an ACK that has left since. */
void zroce_responder_expire(struct zroce_qp *qp, u64 now)
{
	struct zroce_responder *resp = &qp->resp;

	if (now < resp->ride_by && zroce_qp_receives(qp)) {
		zroce_alarm_set_fine(&resp->alarm, resp->ride_by);
	} else if (resp->ride_by) {
		WRITE_ONCE(resp->ride_by, 0);
		zroce_habit_misled(&resp->answering);
	}
	zroce_responder_run(qp, !resp->ride_by);
}
