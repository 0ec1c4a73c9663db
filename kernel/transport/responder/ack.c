// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Deciding when to acknowledge, and sending ACKs, SACKs, NAKs and CNPs.
 *
 * An ACK that was asked for leaves at once, behind any responses, and any other within two jiffies.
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

/* A PROBE gets a SACK that echoes its token. */
void zroce_ack_probed(struct zroce_acker *acker, const struct zroce_packet *pkt)
{
	zroce_ack_now(acker, true);
	acker->echo = true;
	acker->echo_token = pkt->token;
	acker->echo_lane = pkt->lane;
}

void zroce_ack_received(struct zroce_acker *acker, u8 lane)
{
	acker->lane = lane;
}

static void build_ack(const struct zroce_qp *qp, struct zroce_packet *pkt)
{
	u8 nak = qp->resp.acker.nak;

	zroce_packet_set_opcode(pkt, qp->service + ZROCE_OP_ACK);
	pkt->solicited = nak && qp->resp.acker.paging && zroce_extended(qp);
	pkt->ack_request = false;
	pkt->span = 0;
	pkt->qpn = qp->dest_qpn;
	pkt->psn = qp->resp.epsn - !nak;
	pkt->length = 0;
	pkt->syndrome = nak ?: ZROCE_AETH_NO_CREDITS;
	pkt->msn = qp->resp.executor.msn;
}

static void add_sack(struct zroce_qp *qp, struct zroce_batch *batch)
{
	const struct zroce_acker *acker = &qp->resp.acker;
	struct zroce_packet pkt = zroce_extension_packet(qp, ZROCE_OP_SACK, qp->dest_qpn,
							 acker->echo ? acker->echo_token : 0);
	u8 payload[ZROCE_SACK_MAX_SIZE];

	pkt.psn = qp->resp.epsn;
	pkt.echo = acker->echo;
	pkt.length = zroce_hold_build_sack(&qp->resp.hold, pkt.psn, payload);
	zroce_batch_add(batch, &pkt, payload);
}

/* Call this once no reply is owed. Return: whether anything was due, and is no longer. */
bool zroce_ack_send(struct zroce_qp *qp)
{
	struct zroce_acker *acker = &qp->resp.acker;
	struct zroce_packet pkt __uninitialized;
	struct zroce_batch *batch;
	bool selective;
	u32 flags;

	if (!acker->due && !acker->nak) {
		if (acker->unacked)
			zroce_timer_set_soon(&qp->resp.timer);
		return false;
	}
	if (!zroce_rate_keep_order(&qp->resp.replier.rate))
		return false;
	selective = acker->selective || (!zroce_hold_empty(&qp->resp.hold) && zroce_extended(qp));
	flags = ZROCE_TX_SINGLE | zroce_gso_flags(&qp->resp.replier.gso, qp->resp.epsn);
	if (!selective && !acker->nak)
		flags |= zroce_seal_responses(qp);
	batch = zroce_batch_start(&qp->nic->port, NULL);
	zroce_steer(batch, qp, acker->echo ? acker->echo_lane : acker->lane, flags);
	if (acker->nak || !selective) {
		build_ack(qp, &pkt);
		zroce_batch_add(batch, &pkt, NULL);
	}
	if (selective && !qp->resp.refusal)
		add_sack(qp, batch);
	if (zroce_reply_defer(qp, zroce_batch_flush(batch)))
		return false;
	acker->unacked = false;
	acker->due = false;
	acker->selective = false;
	acker->nak = 0;
	acker->echo = false;
	return true;
}

/* The packets came marked CE, which a CNP answers (A17.9.3). The caller holds either lock. */
void zroce_ack_marked(struct zroce_qp *qp, const struct zroce_origin *origin,
		      const struct zroce_packet *packets, unsigned int count)
{
	struct zroce_port *port = &qp->nic->port;
	struct zroce_packet cnp = {
		.qpn = qp->service == ZROCE_OP_UD ? packets->src_qpn : qp->dest_qpn,
	};
	u64 now = ktime_get_ns();

	/* Slowing a QP down would not make it send fewer ACKs or CNPs. */
	if (packets->flags & (ZROCE_PKT_CNP | ZROCE_PKT_EXT) ||
	    (zroce_op_is(packets, ACK) && count == 1))
		return;
	zroce_stat_add(port, np_ecn_marked_roce_packets, count);
	if (!zroce_setting(port, congestion_control) || origin->multicast ||
	    now - READ_ONCE(qp->resp.acker.cnp_sent_at) <
	    (u64)zroce_setting(port, cnp_interval_us) * NSEC_PER_USEC)
		return;
	WRITE_ONCE(qp->resp.acker.cnp_sent_at, now);
	zroce_packet_set_opcode(&cnp, ZROCE_OP_CNP);
	if (zroce_send_back(qp, origin, &cnp, zroce_setting(port, cnp_dscp)))
		zroce_stat_inc(port, np_cnp_sent);
}
