// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Taking a half's lock on behalf of a packet, a doorbell, an alarm or the work item. */
#include <net/ipv6.h>

#include "transport/completer.h"
#include "transport/congestion.h"
#include "transport/datagram.h"
#include "transport/engine.h"
#include "transport/group.h"
#include "transport/lane.h"
#include "transport/report.h"
#include "transport/requester.h"
#include "transport/responder.h"

/*
 * Over veth each ACK sends more within the same softirq, which could then go on
 * for the whole of a transfer. After this much, a task has to take a turn.
 */
#define MAX_CHAINED ZROCE_RUN_BUDGET

static void run_in_softirq(struct zroce_qp *qp, u64 now)
{
	if (unlikely(qp->state == IB_QPS_RESET))
		return;
	if (qp->req.chained >= MAX_CHAINED || zroce_requester_run(qp, now))
		zroce_qp_schedule(qp);
}

/* In a task, under RCU with bottom halves off. Return: whether there is more to send. */
bool zroce_engine_run(struct zroce_qp *qp)
{
	bool more;

	spin_lock(&qp->req.lock);
	qp->req.chained = 0;
	more = zroce_requester_run(qp, ktime_get_ns());
	if (unlikely(READ_ONCE(qp->state) == IB_QPS_ERR)) {
		spin_lock(&qp->resp.lock);
		zroce_flush_recvs(qp);
		spin_unlock(&qp->resp.lock);
	}
	spin_unlock(&qp->req.lock);
	return more;
}

static void run_as_work(struct work_struct *work)
{
	struct zroce_qp *qp = container_of(work, struct zroce_qp, work);

	local_bh_disable();
	rcu_read_lock();
	spin_lock(&qp->resp.lock);
	if (READ_ONCE(qp->cq_failed))
		zroce_fail(qp, IB_EVENT_QP_FATAL);
	zroce_responder_run(qp, false);
	spin_unlock(&qp->resp.lock);
	/* cancel_work_sync() copes with a work item that queues itself. */
	if (zroce_engine_run(qp))
		zroce_qp_schedule(qp);
	rcu_read_unlock();
	local_bh_enable();
}

static void requester_alarm(struct zroce_alarm *alarm)
{
	struct zroce_qp *qp = container_of(alarm, struct zroce_qp, req.alarm);
	u64 now;

	guard(rcu)();
	spin_lock(&qp->req.lock);
	now = ktime_get_ns();
	zroce_alarm_rang(alarm, now);
	zroce_requester_expire(qp, now);
	run_in_softirq(qp, now);
	spin_unlock(&qp->req.lock);
}

static void responder_alarm(struct zroce_alarm *alarm)
{
	struct zroce_qp *qp = container_of(alarm, struct zroce_qp, resp.alarm);
	u64 now;

	guard(rcu)();
	spin_lock(&qp->resp.lock);
	now = ktime_get_ns();
	zroce_alarm_rang(alarm, now);
	zroce_responder_expire(qp, now);
	spin_unlock(&qp->resp.lock);
}

void zroce_engine_init(struct zroce_qp *qp)
{
	spin_lock_init(&qp->req.lock);
	spin_lock_init(&qp->resp.lock);
	INIT_WORK(&qp->work, run_as_work);
	zroce_alarm_init(&qp->req.alarm, requester_alarm);
	zroce_alarm_init(&qp->resp.alarm, responder_alarm);
}

/* The QP is in RESET, so whatever still runs starts nothing. */
void zroce_engine_stop(struct zroce_qp *qp)
{
	zroce_alarm_stop(&qp->req.alarm);
	zroce_alarm_stop(&qp->resp.alarm);
	cancel_work_sync(&qp->work);
}

static bool from_peer(const struct zroce_qp *qp, const struct zroce_origin *origin)
{
	return origin->netns == qp->path.netns &&
	       ipv6_addr_equal(&origin->saddr, &qp->path.daddr) &&
	       ipv6_addr_equal(&origin->daddr, &qp->path.saddr);
}

/* The caller holds either lock. */
static __always_inline bool admit(struct zroce_qp *qp, const struct zroce_origin *origin,
				  const struct zroce_packet *packets, unsigned int count)
{
	if (unlikely(!zroce_qp_receives(qp))) {
		zroce_stat_add(&qp->nic->port, rx_drop_qp_state, count);
		return false;
	}
	if (qp->service != ZROCE_OP_UD && unlikely(!from_peer(qp, origin))) {
		zroce_stat_add(&qp->nic->port, rx_drop_wrong_source, count);
		return false;
	}
	if (unlikely(origin->congested))
		zroce_congestion_marked(qp, origin, packets, count);
	return true;
}

static void to_requester(struct zroce_qp *qp, const struct zroce_origin *origin,
			 const struct zroce_packet *packets, unsigned int count)
{
	u64 now = ktime_get_ns();

	if (unlikely(packets->opcode == ZROCE_OP_CNP)) {
		while (count--)
			zroce_congestion_notified(qp, packets->lane, now);
		zroce_lane_avoid(qp, packets->lane);
		return;
	}
	if (unlikely(origin->congested))
		zroce_lane_avoid(qp, packets->lane);
	zroce_completer_receive(qp, packets, count, now);
	/* With nothing to send, nothing in flight and the doorbell armed, a run has no work. */
	if (!qp->req.sq.wants_doorbell || qp->req.sq.head != qp->req.sq.fetched)
		run_in_softirq(qp, now);
}

static void to_responder(struct zroce_qp *qp, const struct zroce_origin *origin,
			 const struct zroce_packet *packets, unsigned int count)
{
	if (qp->service != ZROCE_OP_UD)
		zroce_responder_receive(qp, packets, count);
	else
		while (count--)
			zroce_datagram_receive(qp, origin, packets++, NULL);
}

static void deliver(struct zroce_qp *qp, const struct zroce_origin *origin,
		    const struct zroce_packet *packets, unsigned int count)
{
	if (packets->flags & ZROCE_PKT_RESPONSE) {
		spin_lock(&qp->req.lock);
		if (admit(qp, origin, packets, count))
			to_requester(qp, origin, packets, count);
		spin_unlock(&qp->req.lock);
	} else {
		spin_lock(&qp->resp.lock);
		if (admit(qp, origin, packets, count))
			to_responder(qp, origin, packets, count);
		spin_unlock(&qp->resp.lock);
	}
}

static bool serves(const struct zroce_qp *qp, const struct zroce_packet *pkt)
{
	if (pkt->flags & ZROCE_PKT_EXT)
		return qp->service == ZROCE_OP_RC;
	return (pkt->opcode & ZROCE_OP_SERVICE_MASK) == qp->service || pkt->opcode == ZROCE_OP_CNP;
}

static bool go_together(const struct zroce_packet *a, const struct zroce_packet *b)
{
	if (a->qpn != b->qpn)
		return false;
	return likely(a->opcode == b->opcode) ||
	       (!((a->flags ^ b->flags) & ZROCE_PKT_RESPONSE) &&
		!((a->opcode ^ b->opcode) & ZROCE_OP_SERVICE_MASK));
}

void zroce_engine_receive(struct zroce_port *port, const struct zroce_origin *origin,
			  struct zroce_packet *packets, unsigned int count)
{
	struct zroce_nic *nic = container_of(port, struct zroce_nic, port);
	struct zroce_packet *end = packets + count;

	if (unlikely(origin->multicast)) {
		while (packets != end)
			zroce_group_receive(nic, origin, packets++);
		return;
	}
	for (; packets != end; packets += count) {
		struct zroce_qp *qp = zroce_qp_find(nic, packets->qpn);

		for (count = 1; packets + count != end; count++)
			if (!go_together(packets, packets + count))
				break;
		if (unlikely(!qp) && packets->opcode == ZROCE_OP_CNP)
			zroce_stat_add(port, rp_cnp_ignored, count);
		else if (unlikely(!qp))
			zroce_stat_add(port, rx_drop_no_qp, count);
		else if (unlikely(!serves(qp, packets)))
			zroce_stat_add(port, rx_drop_bad_opcode, count);
		else
			deliver(qp, origin, packets, count);
	}
}
