// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Deciding when to acknowledge, and sending ACKs, SACKs and NAKs.
 *
 * An ACK that was asked for leaves at once, and any other within two jiffies.
 * But while the application answers each small message promptly, the ACK waits
 * to piggyback on the answer, so that one skb carries both.
 */
#include "transport/payload.h"
#include "transport/qp.h"

void zroce_ack_reset(struct zroce_acker *acker)
{
	*acker = (struct zroce_acker) {};
}

void zroce_ack_executed(struct zroce_acker *acker, const struct zroce_packet *pkt)
{
	/* A reply acknowledges everything up to its request. */
	acker->unacked = !(pkt->flags & ZROCE_PKT_WANTS_REPLY);
	acker->due |= acker->unacked & pkt->ack_request;
	acker->nak = 0;
}

void zroce_ack_now(struct zroce_acker *acker, bool selective)
{
	acker->due = true;
	acker->selective |= selective;
}

/* Do not wait for the timer. */
void zroce_ack_hurry(struct zroce_acker *acker)
{
	acker->due |= acker->unacked;
}

void zroce_ack_nak(struct zroce_acker *acker, u8 syndrome, bool paging)
{
	acker->nak = syndrome;
	acker->paging = paging;
}

/* A HELLO or a PROBE gets a SACK that echoes its token. */
void zroce_ack_probed(struct zroce_acker *acker, const struct zroce_packet *pkt)
{
	/* Perhaps the network loses whatever comes second in a batch, as our ACKs do. */
	if (zroce_predictor_may_be_trusted(&acker->answering))
		zroce_predictor_miss(&acker->answering, true);
	zroce_ack_now(acker, true);
	acker->echo = true;
	acker->echo_token = pkt->token;
	acker->echo_lane = pkt->lane;
}

/* Packets have come by @lane. The last was a @small message if it was whole in itself. */
void zroce_ack_received(struct zroce_qp *qp, u8 lane, bool small)
{
	u32 delay = zroce_setting(&qp->nic->port, ack_delay_us), max_psn;
	struct zroce_acker *acker = &qp->resp.acker;

	acker->lane = lane;
	if (!small || !acker->due || !acker->unacked || acker->selective || !zroce_extended(qp))
		return;
	/* The requester's lock is not held, but a stale value only spoils a prediction. */
	max_psn = data_race(qp->req.board.max_psn);
	if (max_psn == acker->answered_psn || acker->piggyback_by) {
		zroce_predictor_miss(&acker->answering, false);
	} else if (zroce_predictor_hit(&acker->answering) && delay &&
		   zroce_reorder_empty(&qp->resp.reorder)) {
		acker->due = false;
		WRITE_ONCE(acker->piggyback_by, ktime_get_ns() + delay * NSEC_PER_USEC);
		zroce_timer_set_fine(&qp->resp.timer, acker->piggyback_by);
	}
	acker->answered_psn = max_psn;
}

/* The timer has expired, perhaps for an ACK that has left since. */
void zroce_ack_expire(struct zroce_qp *qp, u64 now)
{
	struct zroce_acker *acker = &qp->resp.acker;

	if (now < acker->piggyback_by) {
		zroce_timer_set_fine(&qp->resp.timer, acker->piggyback_by);
		return;
	}
	if (acker->piggyback_by)
		zroce_predictor_miss(&acker->answering, true);
	WRITE_ONCE(acker->piggyback_by, 0);
	zroce_ack_hurry(acker);
}

static void build_ack(const struct zroce_qp *qp, struct zroce_packet *pkt, u8 nak)
{
	zroce_packet_set_opcode(pkt, qp->service + ZROCE_OP_ACK);
	pkt->solicited = nak && qp->resp.acker.paging && zroce_extended(qp);
	pkt->ack_request = false;
	pkt->qpn = qp->dest_qpn;
	pkt->psn = qp->resp.epsn - !nak;
	pkt->length = 0;
	pkt->syndrome = nak ?: ZROCE_AETH_NO_CREDITS;
	pkt->msn = qp->resp.executor.msn;
}

static noinline void add_sack(struct zroce_qp *qp, struct zroce_batch *batch)
{
	const struct zroce_acker *acker = &qp->resp.acker;
	struct zroce_packet pkt = {
		.qpn = qp->dest_qpn,
		.psn = qp->resp.epsn,
		.version = zroce_extension_version(&qp->extension),
		.features = zroce_seal_offer(qp),
		.echo = acker->echo,
		.token = acker->echo ? acker->echo_token : 0,
	};
	u8 payload[ZROCE_SACK_MAX_SIZE];

	pkt.length = zroce_sack_build(payload, pkt.version, &qp->resp.reorder, pkt.psn);
	zroce_packet_set_opcode(&pkt, ZROCE_OP_SACK);
	zroce_batch_add(batch, &pkt, payload, 1);
}

/* Call this once no reply is owed. Return: whether anything was due, and is no longer. */
__flatten bool zroce_ack_send(struct zroce_qp *qp)
{
	struct zroce_acker *acker = &qp->resp.acker;
	struct zroce_packet pkt __uninitialized;
	struct zroce_batch *batch;
	bool selective;

	if (!acker->due && !acker->nak) {
		if (acker->unacked && !acker->piggyback_by)
			zroce_timer_set_soon(&qp->resp.timer);
		return false;
	}
	selective = acker->selective || !zroce_reorder_empty(&qp->resp.reorder);
	batch = zroce_batch_start(&qp->nic->port, NULL);
	zroce_steer(batch, qp, acker->echo ? acker->echo_lane : acker->lane, ZROCE_TX_SINGLE |
		    (selective || acker->nak ? 0 : zroce_seal_responses(qp)));
	if (acker->nak || !selective) {
		build_ack(qp, &pkt, acker->nak);
		zroce_batch_add(batch, &pkt, NULL, 1);
	}
	if (selective && !qp->resp.fault)
		add_sack(qp, batch);
	if (zroce_reply_defer(qp, zroce_batch_flush(batch)))
		return false;
	acker->unacked = false;
	acker->due = false;
	acker->selective = false;
	acker->nak = 0;
	acker->echo = false;
	WRITE_ONCE(acker->piggyback_by, 0);
	return true;
}

/* The requester is about to send @batch, and holds its own lock alone. */
noinline void zroce_ack_piggyback(struct zroce_qp *qp, struct zroce_batch *batch)
{
	struct zroce_acker *acker = &qp->resp.acker;
	struct zroce_packet pkt __uninitialized;

	if (!READ_ONCE(acker->piggyback_by))
		return;
	spin_lock(&qp->resp.lock);
	build_ack(qp, &pkt, 0);
	if (acker->piggyback_by && !acker->due && !acker->nak && !zroce_replies_pending(qp) &&
	    zroce_qp_receives(qp) && zroce_batch_piggyback(batch, &pkt)) {
		WRITE_ONCE(acker->piggyback_by, 0);
		acker->unacked = false;
		zroce_qp_stat(qp, acks_with_data);
	}
	spin_unlock(&qp->resp.lock);
}
