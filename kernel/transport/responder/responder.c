// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Putting a connected QP's incoming requests in sequence. The in-order case is
 * straight code; early packets, duplicates and refusals branch out.
 */
#include "check/explain.h"
#include "transport/payload.h"

int zroce_responder_init(struct zroce_qp *qp)
{
	spin_lock_init(&qp->resp.lock);
	zroce_hold_init(&qp->resp.hold, &qp->nic->port, &qp->nic->held_bytes);
	zroce_rate_init(&qp->resp.replier.rate, &qp->nic->port, &qp->resp.timer, &qp->pacer,
			&qp->nic->pacer);
	return zroce_recv_init(qp);
}

/* The QP is in RESET, in which it has no reply rings. */
void zroce_responder_cleanup(struct zroce_qp *qp)
{
	zroce_recv_cleanup(qp);
}

void zroce_responder_reset(struct zroce_qp *qp)
{
	struct zroce_responder *resp = &qp->resp;

	resp->epsn = 0;
	resp->established = false;
	resp->nak_sent = false;
	resp->refusal = 0;
	zroce_execute_reset(qp);
	zroce_recv_reset(qp);
	zroce_ack_reset(&resp->acker);
	zroce_reply_reset(qp);
	zroce_hold_purge(&resp->hold);
	resp->page_wait = (struct zroce_page_wait) {};
}

void zroce_responder_set_psn(struct zroce_qp *qp, u32 psn)
{
	qp->resp.epsn = psn;
	qp->resp.why = zroce_why_context_start(psn);
}

/* Requests that take @count PSNs are done with. */
void zroce_responder_advance(struct zroce_qp *qp, u32 count)
{
	qp->resp.epsn += count;
	qp->resp.nak_sent = false;
}

static void establish(struct zroce_qp *qp)
{
	qp->resp.established = true;
	if (qp->state == IB_QPS_RTR)
		zroce_post_event(qp, IB_EVENT_COMM_EST);
}

static bool accepting(const struct zroce_qp *qp)
{
	return !qp->resp.refusal && qp->state != IB_QPS_ERR;
}

/* A local requester has @psn to give. Return: false if packets have left anything unsettled. */
bool zroce_responder_expects(struct zroce_qp *qp, u32 psn)
{
	const struct zroce_responder *resp = &qp->resp;

	if ((resp->epsn ^ psn) & ZROCE_PSN_MASK || zroce_replies_pending(qp) ||
	    resp->refusal | resp->acker.due | resp->acker.nak || !zroce_hold_empty(&resp->hold))
		return false;
	if (unlikely(!resp->established))
		establish(qp);
	return true;
}

/* Send the NAK @syndrome. The peer will send everything again, or fail. */
static void refuse_all(struct zroce_responder *resp, u8 syndrome, bool paging)
{
	zroce_ack_nak(&resp->acker, syndrome, paging);
	resp->nak_sent = true;
	zroce_page_wait_end(&resp->page_wait);
	zroce_hold_purge(&resp->hold);
}

static void refuse(struct zroce_qp *qp, const struct zroce_packet *pkt, enum zroce_outcome outcome)
{
	zroce_explain_refusal(qp, pkt, outcome);
	if (outcome != ZROCE_NOT_READY)
		qp->resp.refusal = outcome;
	refuse_all(&qp->resp, zroce_outcome_syndrome(qp, outcome), false);
}

static void give_up_page(struct zroce_qp *qp)
{
	struct zroce_responder *resp = &qp->resp;
	u8 nak = zroce_page_wait_nak(qp, &resp->page_wait, resp->epsn);
	u32 dropped = zroce_hold_purge(&resp->hold);

	zroce_stat_add(&qp->nic->port, rx_drop_page_fault, dropped);
	if (qp->reliable)
		refuse_all(resp, nak, true);
}

/* The oldest packet that is held needs a page. */
static void await_page(struct zroce_qp *qp)
{
	zroce_explain_page_wait(qp, &qp->resp.executor.pager);
	if (zroce_page_wait_over(qp, &qp->resp.page_wait, qp->resp.epsn))
		give_up_page(qp);
}

/* Return: false if it must wait for a page. */
static bool execute_and_reply(struct zroce_qp *qp, const struct zroce_packet *pkt)
{
	enum zroce_outcome outcome = ZROCE_BAD_REQUEST;
	u64 original = 0;

	if (zroce_reply_make_room(qp, pkt)) {
		outcome = zroce_op_is(pkt, READ_REQUEST) ? zroce_execute_read(qp, pkt, NULL) :
			  zroce_execute_word(qp, pkt, &original, NULL);
	} else if (!zroce_reply_depth_exceeded(qp, pkt)) {
		zroce_qp_stat(qp, rx_drop_replies_full);
		return true;
	}
	if (outcome == ZROCE_PAGING)
		return false;
	if (outcome) {
		refuse(qp, pkt, outcome);
		return true;
	}
	zroce_responder_advance(qp, zroce_reply_add(qp, pkt, qp->resp.epsn, original));
	zroce_ack_executed(&qp->resp.acker, pkt);
	return true;
}

/* Execute @pkt, and those of the next @count packets that continue it. */
static __flatten enum zroce_outcome execute_data(struct zroce_qp *qp, struct zroce_joined *joined,
						 const struct zroce_packet *pkt, u32 count)
{
	bool fits = zroce_packet_fits(qp, pkt);

	zroce_join_packets(joined, qp, pkt, fits ? count : 1, U32_MAX);
	return fits ? zroce_execute_data(qp, &joined->pkt, NULL) : ZROCE_BAD_MTU;
}

/* Return: how many of the @count packets at @pkt this has dealt with; none if a page is absent. */
static u32 in_sequence(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 count)
{
	struct zroce_joined joined __uninitialized;
	enum zroce_outcome outcome;

	/* Let a READ see memory as it was, even if the request after it has no fence. */
	if (unlikely(zroce_replies_pending(qp)) && pkt->flags & ZROCE_PKT_FIRST &&
	    !zroce_op_is(pkt, READ_REQUEST)) {
		zroce_reply_send(qp);
		if (!zroce_qp_receives(qp))
			return 1;
	}
	if (unlikely(pkt->flags & ZROCE_PKT_WANTS_REPLY))
		return execute_and_reply(qp, pkt);
	outcome = execute_data(qp, &joined, pkt, count);
	if (likely(!outcome)) {
		zroce_responder_advance(qp, joined.psns);
		zroce_ack_executed(&qp->resp.acker, &joined.pkt);
	} else if (outcome != ZROCE_PAGING) {
		refuse(qp, &joined.pkt, outcome);
	}
	return outcome == ZROCE_PAGING ? 0 : joined.packets;
}

/* C9-105: it is answered again, and not executed. */
static void duplicate(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 psn)
{
	zroce_qp_stat(qp, duplicate_request);
	zroce_explain_duplicate(qp, psn);
	if (pkt->flags & ZROCE_PKT_WANTS_REPLY) {
		zroce_reply_repeat(qp, pkt, psn);
		return;
	}
	/* The peer may have dropped the first ACK for its UDP checksum. */
	zroce_gso_pause(&qp->resp.replier.gso, qp->resp.epsn);
	zroce_ack_now(&qp->resp.acker, false);
}

/*
 * @pkt is early, or needs a page. Plain RC holds only what follows such a one
 * without a gap, and otherwise sends one NAK and waits for the PSN that it expects.
 */
static void hold_request(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 psn)
{
	struct zroce_responder *resp = &qp->resp;
	u32 end = zroce_hold_end(&resp->hold, resp->epsn);
	u32 count = zroce_op_is(pkt, READ_REQUEST) ? zroce_cut_of_read(pkt, qp->mtu_shift).psns :
						     zroce_span(pkt);
	bool paging = psn == resp->epsn || resp->page_wait.ends_at;

	resp->nak_sent &= psn != resp->epsn;
	if (!resp->nak_sent && psn - resp->epsn < ZROCE_MAX_WINDOW &&
	    (zroce_extended(qp) || !psn_before(end, psn))) {
		bool held = zroce_hold_add(&resp->hold, psn, count, pkt, NULL);

		if (paging && !held) {
			zroce_qp_stat(qp, rx_drop_page_fault);
			give_up_page(qp);
		} else if (paging) {
			await_page(qp);
		} else if (held) {
			zroce_qp_stat(qp, rx_held_packets);
			if (psn != end || pkt->ack_request || pkt->flags & ZROCE_PKT_WANTS_REPLY)
				zroce_ack_now(&resp->acker, zroce_extended(qp));
		} else {
			zroce_qp_stat(qp, rx_drop_hold_full);
		}
		if (paging || !zroce_hold_empty(&resp->hold))
			return;
	}
	zroce_qp_stat(qp, out_of_sequence);
	if (!resp->nak_sent)
		zroce_ack_nak(&resp->acker, ZROCE_NAK_SEQUENCE, false);
	resp->nak_sent = true;
}

/*
 * A gap loses the message that it falls in, and the next first packet starts afresh.
 * Return: how many of the @count packets at @pkt this has dealt with; none if a page is absent.
 */
static u32 execute_unreliably(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 count)
{
	u32 psn = psn_near(qp->resp.epsn, pkt->psn);
	struct zroce_joined joined __uninitialized;
	enum zroce_outcome outcome;

	if (psn != qp->resp.epsn)
		zroce_execute_abort(qp);
	if (qp->resp.executor.kind || pkt->flags & ZROCE_PKT_FIRST) {
		outcome = execute_data(qp, &joined, pkt, count);
		if (outcome == ZROCE_PAGING)
			return 0;
		if (outcome) {
			zroce_explain_refusal(qp, &joined.pkt, outcome);
			zroce_execute_refused(qp, outcome);
		}
		count = joined.packets;
	} else {
		zroce_qp_stat(qp, out_of_sequence);
		count = 1;
	}
	qp->resp.epsn = psn + count;
	return count;
}

/* Return: false if it must go on waiting for a page. */
static bool execute_one_held(struct zroce_qp *qp, struct zroce_held *held)
{
	struct zroce_packet *pkt = &held->packet;

	if (qp->service == ZROCE_OP_UD)
		return zroce_ud_deliver(qp, held->origin, pkt, NULL) != ZROCE_PAGING;
	if (!qp->reliable)
		return execute_unreliably(qp, pkt, 1);
	if (held->psn == qp->resp.epsn && !in_sequence(qp, pkt, 1))
		return false;
	zroce_ack_now(&qp->resp.acker, false);
	return true;
}

/* Execute the held packets whose turn it is. A long path may leave thousands, for several runs. */
static void execute_held(struct zroce_qp *qp)
{
	struct zroce_responder *resp = &qp->resp;
	struct zroce_hold *hold = &resp->hold;
	u32 budget;

	for (budget = ZROCE_HELD_BUDGET; budget; budget--) {
		u32 psn = qp->reliable ? resp->epsn : zroce_hold_end(hold, 0);
		struct zroce_held *held = accepting(qp) ? zroce_hold_take(hold, psn) : NULL;

		if (!held)
			return;
		if (!execute_one_held(qp, held)) {
			zroce_hold_put_back(hold, held);
			await_page(qp);
			return;
		}
		zroce_hold_free(hold, held);
		zroce_page_wait_end(&resp->page_wait);
	}
	zroce_qp_schedule(qp);
}

static void receive_reliably(struct zroce_qp *qp, struct zroce_packet *pkt, u32 count)
{
	struct zroce_responder *resp = &qp->resp;
	u32 n;

	zroce_ack_received(&resp->acker, pkt->lane);
	for (; count && accepting(qp); pkt += n, count -= n) {
		u32 psn = psn_near(resp->epsn, pkt->psn);

		n = 1;
		if (unlikely(pkt->flags & ZROCE_PKT_EXT)) {
			if (zroce_extension_accept(qp, pkt))
				zroce_ack_probed(&resp->acker, pkt);
		} else if (likely(psn == resp->epsn)) {
			n = in_sequence(qp, pkt, count);
			if (unlikely(!n)) {
				hold_request(qp, pkt, psn);
				n = 1;
			} else if (!zroce_hold_empty(&resp->hold)) {
				execute_held(qp);
			}
		} else if (psn_before(psn, resp->epsn)) {
			duplicate(qp, pkt, psn);
		} else {
			hold_request(qp, pkt, psn);
		}
	}
	if (unlikely(count))
		zroce_stat_add(&qp->nic->port, rx_drop_qp_state, count);
}

static void receive_unreliably(struct zroce_qp *qp, struct zroce_packet *pkt, u32 count)
{
	struct zroce_hold *hold = &qp->resp.hold;
	u32 n;

	for (; count && accepting(qp); pkt += n, count -= n) {
		n = zroce_hold_empty(hold) ? execute_unreliably(qp, pkt, count) : 0;
		if (likely(n))
			continue;
		if (!zroce_hold_add(hold, zroce_hold_end(hold, 0), 1, pkt, NULL))
			zroce_qp_stat(qp, rx_drop_page_fault);
		n = 1;
	}
}

void zroce_responder_receive(struct zroce_qp *qp, struct zroce_packet *packets, u32 count)
{
	lockdep_assert_held(&qp->resp.lock);
	if (unlikely(!qp->resp.established) && !(packets->flags & ZROCE_PKT_EXT))
		establish(qp);
	if (qp->reliable)
		receive_reliably(qp, packets, count);
	else
		receive_unreliably(qp, packets, count);
	zroce_responder_run(qp);
}

/* Send what is due: replies first, then an ACK, a SACK or a NAK. */
void zroce_responder_run(struct zroce_qp *qp)
{
	lockdep_assert_held(&qp->resp.lock);
	if (!zroce_hold_empty(&qp->resp.hold)) {
		zroce_timer_set(&qp->resp.timer, qp->resp.hold.expires_at, ktime_get_ns());
		execute_held(qp);
	}
	if (zroce_replies_pending(qp) && zroce_qp_receives(qp))
		zroce_reply_send(qp);
	if (unlikely(qp->state == IB_QPS_ERR))
		zroce_recv_flush(qp);
	else if (!zroce_replies_pending(qp) && zroce_ack_send(qp) && qp->resp.refusal)
		zroce_execute_refused(qp, qp->resp.refusal);
}

/* The timer has expired. Follow this with a run. */
void zroce_responder_expire(struct zroce_qp *qp, u64 now)
{
	zroce_hold_expire(&qp->resp.hold, now);
	if (zroce_qp_receives(qp))
		zroce_ack_hurry(&qp->resp.acker);
}

/* The QP is about to stop. Its peer should not time out over something that was delivered. */
void zroce_responder_stop(struct zroce_qp *qp)
{
	if (zroce_qp_receives(qp)) {
		zroce_rate_waive_order(&qp->resp.replier.rate);
		zroce_ack_hurry(&qp->resp.acker);
		zroce_responder_run(qp);
	}
}
