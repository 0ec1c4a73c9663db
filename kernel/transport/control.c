// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, changing and destroying QPs, and the calls that come by QP number. */
#include <linux/slab.h>

#include "transport/congestion.h"
#include "transport/control.h"
#include "transport/engine.h"
#include "transport/flight.h"
#include "transport/hold.h"
#include "transport/lending.h"
#include "transport/poller.h"
#include "transport/report.h"
#include "transport/responder.h"
#include "transport/start.h"

#define FIRST_QPN	16
#define MIN_REPLIES	4
/* Hardware has a floor too, and a busy host cannot answer as fast as it does. */
#define MIN_TIMEOUT_NS	(8 * NSEC_PER_MSEC)
/* Runs that a doorbell makes itself, before it leaves the rest to the work item. */
#define DOORBELL_RUNS	8

void zroce_nic_init(struct zroce_nic *nic, struct workqueue_struct *workqueue)
{
	nic->port.receive = zroce_engine_receive;
	nic->workqueue = workqueue;
	zroce_table_init(&nic->keys);
	zroce_table_init(&nic->qps);
	xa_init_flags(&nic->destinations, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
	mutex_init(&nic->groups_lock);
	INIT_LIST_HEAD(&nic->groups);
	zroce_poller_init(&nic->poller);
}

void zroce_nic_cleanup(struct zroce_nic *nic)
{
	xa_destroy(&nic->keys.all);
	xa_destroy(&nic->qps.all);
	xa_destroy(&nic->destinations);
}

static void lock_qp(struct zroce_qp *qp)
	__acquires(&qp->req.lock) __acquires(&qp->resp.lock) __acquires(RCU)
{
	rcu_read_lock();
	spin_lock_bh(&qp->req.lock);
	spin_lock(&qp->resp.lock);
}

static void unlock_qp(struct zroce_qp *qp)
	__releases(&qp->req.lock) __releases(&qp->resp.lock) __releases(RCU)
{
	spin_unlock(&qp->resp.lock);
	spin_unlock_bh(&qp->req.lock);
	rcu_read_unlock();
}

static void set_service(struct zroce_qp *qp, enum ib_qp_type type)
{
	if (type == IB_QPT_RC) {
		qp->service = ZROCE_OP_RC;
		qp->req.sq.limits.service = ZROCE_FOR_RC;
	} else if (type == IB_QPT_UC) {
		qp->service = ZROCE_OP_UC;
		qp->req.sq.limits.service = ZROCE_FOR_UC;
	} else {
		qp->service = ZROCE_OP_UD;
		qp->req.sq.limits.service = ZROCE_FOR_UD;
	}
}

/* The caller then gives the rings their memory, sets the CQs and publishes it. */
struct zroce_qp *zroce_qp_alloc(struct zroce_nic *nic, struct ib_qp *ibqp,
				const struct ib_qp_init_attr *init, struct zroce_rq *shared_rq)
{
	struct zroce_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	const struct ib_qp_cap *cap = &init->cap;
	struct zroce_responder *resp;
	struct zroce_requester *req;

	if (!qp)
		return NULL;
	req = &qp->req;
	resp = &qp->resp;
	qp->nic = nic;
	qp->ibqp = ibqp;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->mtu_shift = ilog2(ZROCE_MAX_PAYLOAD);
	qp->domain = (struct zroce_domain) {
		.keys = &nic->keys,
		.pd = ibqp->pd,
		.qp_id = atomic64_inc_return(&nic->last_id),
	};
	set_service(qp, init->qp_type);
	zroce_engine_init(qp);
	spin_lock_init(&qp->congestion.lock);
	INIT_LIST_HEAD(&req->hold.packets);
	INIT_LIST_HEAD(&resp->hold.packets);
	INIT_LIST_HEAD(&req->waiter.node);
	req->waiter.work = &qp->work;

	resp->rq = shared_rq ?: &resp->own_rq;
	if (!shared_rq)
		zroce_rq_init(resp->rq, ibqp->pd, cap->max_recv_wr, cap->max_recv_sge);
	resp->recv_domain = qp->domain;
	resp->recv_domain.pd = resp->rq->pd;
	resp->recv = kzalloc(struct_size(resp->recv, sge, resp->rq->max_sge), GFP_KERNEL_ACCOUNT);
	if (qp->service == ZROCE_OP_RC)
		req->flight.board = kcalloc(ZROCE_WINDOW, sizeof(*req->flight.board),
					    GFP_KERNEL_ACCOUNT);
	if (resp->recv && (req->flight.board || qp->service != ZROCE_OP_RC) &&
	    !zroce_sq_init(&req->sq, cap->max_send_wr, cap->max_send_sge, cap->max_inline_data,
			   ZROCE_WINDOW))
		return qp;
	zroce_qp_free(qp);
	return NULL;
}

/* Whoever found it by number may still lock it, but will see RESET and go no further. */
void zroce_qp_free(struct zroce_qp *qp)
{
	if (qp->path.netns)
		zroce_netns_put(qp->path.netns);
	zroce_sq_cleanup(&qp->req.sq);
	kfree(qp->req.flight.board);
	kfree(qp->resp.replies);
	kfree(qp->resp.history);
	kfree(qp->resp.recv);
	kfree_rcu(qp, rcu);
}

static void reset(struct zroce_qp *qp)
{
	struct zroce_responder *resp = &qp->resp;
	struct zroce_requester *req = &qp->req;

	WRITE_ONCE(qp->state, IB_QPS_RESET);
	WRITE_ONCE(qp->extended, false);
	WRITE_ONCE(qp->cq_failed, false);
	zroce_lending_abort(qp);
	zroce_congestion_reset(&qp->congestion);
	if (qp->counters)
		zroce_counter_stop_waiting(qp->counters, &req->waiter);
	zroce_hold_purge(&req->hold, qp->nic);
	zroce_hold_purge(&resp->hold, qp->nic);
	zroce_sq_reset(&req->sq);
	if (!resp->rq->srq)
		zroce_rq_reset(resp->rq);
	memset(&req->connection, 0, sizeof(req->connection));
	memset(&resp->connection, 0, sizeof(resp->connection));
	req->next = req->sq.head;
	req->started = req->sq.head;
	zroce_flight_reset(qp);
}

int zroce_qp_publish(struct zroce_qp *qp)
{
	struct zroce_nic *nic = qp->nic;
	int err;

	reset(qp);
	if (qp->ibqp->qp_type == IB_QPT_GSI)
		err = zroce_table_reserve(&nic->qps, &qp->qpn, 1, 1);
	else
		err = zroce_table_reserve(&nic->qps, &qp->qpn, FIRST_QPN, ZROCE_MULTICAST_QPN - 1);
	if (err)
		return err;
	err = qp->req.sq.polled ? zroce_poller_add(qp) : 0;
	if (err)
		zroce_table_remove(&nic->qps, &qp->qpn);
	else
		zroce_table_publish(&nic->qps, &qp->qpn);
	return err;
}

/*
 * Make it unreachable, silence it, and wait for what was running. A lookup from
 * before can only take a lock and find RESET, in which nothing is started.
 */
void zroce_qp_withdraw(struct zroce_qp *qp)
{
	if (qp->req.sq.polled)
		zroce_poller_remove(qp);
	zroce_table_remove(&qp->nic->qps, &qp->qpn);
	lock_qp(qp);
	/* The peer is not to time out over something that was delivered. */
	if (zroce_qp_receives(qp))
		zroce_responder_run(qp, true);
	reset(qp);
	unlock_qp(qp);
	zroce_engine_stop(qp);
	zroce_loans_settle();
}

static void set_attributes(struct zroce_qp *qp, struct zroce_qp_change *change)
{
	const struct ib_qp_attr *attr = change->attr;
	int mask = change->mask;

	qp->revision = atomic64_inc_return(&qp->nic->last_id);
	qp->req.peer_revision = 0;
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->access = attr->qp_access_flags;
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	if (mask & IB_QP_PATH_MTU)
		qp->mtu_shift = ilog2(ib_mtu_enum_to_int(attr->path_mtu));
	if (mask & IB_QP_DEST_QPN)
		qp->dest_qpn = attr->dest_qp_num;
	if (mask & IB_QP_AV) {
		swap(qp->path, change->path);
		qp->path.source_port = rdma_get_udp_sport(qp->path.flow_label, qp->qpn,
							  qp->dest_qpn);
		qp->local = change->local;
	}
	if (mask & IB_QP_TIMEOUT)
		qp->timeout = attr->timeout ?
			      max_t(u64, 4096ULL << attr->timeout, MIN_TIMEOUT_NS) : 0;
	if (mask & IB_QP_RETRY_CNT)
		qp->retry_count = attr->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		qp->rnr_retry = attr->rnr_retry;
	if (mask & IB_QP_MIN_RNR_TIMER)
		qp->min_rnr_timer = attr->min_rnr_timer;
	/* As on hardware, a depth of 0 does not stop a READ from being sent. */
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		qp->max_rd_atomic = attr->max_rd_atomic ?: 1;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qp->max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (mask & IB_QP_RATE_LIMIT) {
		qp->congestion.limit = attr->rate_limit;
		atomic64_set(&qp->congestion.free_at, 0);
		qp->req.pace = (struct zroce_pace) {};
		qp->resp.pace = (struct zroce_pace) {};
	}
	if (mask & IB_QP_RQ_PSN)
		qp->resp.epsn = attr->rq_psn;
	if (mask & IB_QP_SQ_PSN) {
		zroce_set_psns(&qp->req, attr->sq_psn);
		zroce_flight_reset(qp);
	}
}

static void enter_state(struct zroce_qp *qp, const struct zroce_qp_change *change,
			enum ib_qp_state state)
{
	const struct zroce_port *port = &qp->nic->port;
	struct zroce_requester *req = &qp->req;

	if ((state == IB_QPS_RESET || state == IB_QPS_ERR) && zroce_qp_receives(qp))
		zroce_responder_run(qp, true);
	if (state == IB_QPS_RESET) {
		reset(qp);
		return;
	}
	if (state == IB_QPS_ERR) {
		zroce_set_error(qp);
		if (qp->state == IB_QPS_ERR) {
			zroce_flush_sends(qp);
			zroce_flush_recvs(qp);
		}
		return;
	}
	if (state == IB_QPS_RTR)
		qp->may_extend = qp->service == ZROCE_OP_RC && zroce_setting(port, extension) &&
				 zroce_setting(port, wire) != ZROCE_WIRE_STRICT;
	if (qp->state == IB_QPS_SQE)
		zroce_flush_sends(qp);
	if (state == IB_QPS_SQD && qp->state == IB_QPS_RTS) {
		req->report_drained = change->mask & IB_QP_EN_SQD_ASYNC_NOTIFY &&
				      change->attr->en_sqd_async_notify;
		req->draining = req->sq.head != req->started;
		if (!req->draining && req->report_drained)
			zroce_report_event(qp, IB_EVENT_SQ_DRAINED);
	} else if (state == IB_QPS_RTS) {
		req->draining = false;
	}
	WRITE_ONCE(qp->state, state);
}

/* What a responder needs for each READ or atomic that it may be sent at once. */
struct reply_rings {
	struct zroce_reply *replies;
	struct zroce_atomic_result *history;
	u32 count;
};

static bool alloc_replies(struct reply_rings *rings, u8 max_dest_rd_atomic)
{
	rings->count = roundup_pow_of_two(max_t(u32, max_dest_rd_atomic, MIN_REPLIES));
	rings->replies = kcalloc(rings->count, sizeof(*rings->replies), GFP_KERNEL_ACCOUNT);
	rings->history = kcalloc(rings->count, sizeof(*rings->history), GFP_KERNEL_ACCOUNT);
	return rings->replies && rings->history;
}

/* Leaves the old ones in @rings. */
static void grow_replies(struct zroce_responder *resp, struct reply_rings *rings)
{
	u32 i, mask = rings->count - 1;

	for (i = resp->reply_head; i != resp->reply_tail; i++)
		rings->replies[i & mask] = resp->replies[i & (resp->reply_count - 1)];
	for (i = resp->history_tail - resp->reply_count; i != resp->history_tail; i++)
		rings->history[i & mask] = resp->history[i & (resp->reply_count - 1)];
	swap(resp->replies, rings->replies);
	swap(resp->history, rings->history);
	resp->reply_count = rings->count;
}

static bool transition_allowed(const struct zroce_qp *qp, const struct zroce_qp_change *change,
			       enum ib_qp_state next)
{
	int mask = change->mask;

	if (mask & IB_QP_CUR_STATE && change->attr->cur_qp_state != qp->state)
		return false;
	/* The path and the depths may change only once the send queue has drained. */
	if (qp->req.draining && next == IB_QPS_SQD && mask & ~(IB_QP_STATE | IB_QP_RATE_LIMIT))
		return false;
	if (mask == IB_QP_RATE_LIMIT)
		return qp->state != IB_QPS_RESET;
	return ib_modify_qp_is_ok(qp->state, next, qp->ibqp->qp_type, mask & ~IB_QP_RATE_LIMIT);
}

int zroce_qp_modify(struct zroce_qp *qp, struct zroce_qp_change *change)
{
	struct reply_rings rings = {};
	enum ib_qp_state next;
	int err = -ENOMEM;

	if (change->mask & IB_QP_MAX_DEST_RD_ATOMIC &&
	    !alloc_replies(&rings, change->attr->max_dest_rd_atomic))
		goto free;
	err = -EINVAL;
	lock_qp(qp);
	next = change->mask & IB_QP_STATE ? change->attr->qp_state : qp->state;
	if (transition_allowed(qp, change, next)) {
		if (rings.count > qp->resp.reply_count)
			grow_replies(&qp->resp, &rings);
		set_attributes(qp, change);
		if (change->mask != IB_QP_RATE_LIMIT)
			enter_state(qp, change, next);
		/* Requests may be waiting, for RTS or for the rate that has changed. */
		if (zroce_qp_sends(qp) && zroce_ring_posted(&qp->req.sq.ring, qp->req.sq.head))
			zroce_qp_schedule(qp);
		err = 0;
	}
	unlock_qp(qp);
free:
	kfree(rings.replies);
	kfree(rings.history);
	return err;
}

/* Only what the transport changes by itself. */
void zroce_qp_query(struct zroce_qp *qp, struct ib_qp_attr *attr)
{
	lock_qp(qp);
	attr->qp_state = qp->state;
	attr->cur_qp_state = qp->state;
	attr->sq_psn = qp->req.end & ZROCE_PSN_MASK;
	attr->rq_psn = qp->resp.epsn & ZROCE_PSN_MASK;
	attr->sq_draining = qp->req.draining;
	unlock_qp(qp);
}

/* Return: whether there is such a QP. */
bool zroce_nic_fail_qp(struct zroce_nic *nic, u32 qpn)
{
	struct zroce_qp *qp;

	guard(rcu)();
	qp = zroce_qp_find(nic, qpn);
	if (!qp)
		return false;
	lock_qp(qp);
	zroce_fail(qp, IB_EVENT_QP_FATAL);
	unlock_qp(qp);
	return true;
}

static __always_inline struct zroce_qp *find_own(struct zroce_nic *nic, u32 qpn,
						 const struct zroce_counters *owner)
{
	struct zroce_qp *qp = zroce_qp_find(nic, qpn);

	return qp && qp->counters == owner ? qp : NULL;
}

/* The work item may be queued only while the QP is known not to be in RESET. */
static void schedule_if_sending(struct zroce_qp *qp)
{
	spin_lock(&qp->req.lock);
	if (qp->state != IB_QPS_RESET)
		zroce_qp_schedule(qp);
	spin_unlock(&qp->req.lock);
}

int zroce_qp_doorbell(struct zroce_nic *nic, u32 qpn, const struct zroce_counters *owner)
{
	int runs = DOORBELL_RUNS;

	for (;;) {
		struct zroce_qp *qp;
		bool more;

		local_bh_disable();
		rcu_read_lock();
		qp = find_own(nic, qpn, owner);
		if (likely(qp) && runs == DOORBELL_RUNS)
			zroce_qp_count(qp, doorbells);
		more = qp && zroce_engine_run(qp);
		if (unlikely(more) && !--runs)
			schedule_if_sending(qp);
		rcu_read_unlock();
		/* Over veth, the peer receives here. */
		local_bh_enable();
		if (likely(!more) || !runs)
			return qp ? 0 : -EINVAL;
		cond_resched();
	}
}

int zroce_qp_cancel_triggered(struct zroce_nic *nic, u32 qpn, const struct zroce_counters *owner)
{
	struct zroce_qp *qp;

	rcu_read_lock();
	qp = find_own(nic, qpn, owner);
	if (qp) {
		lock_qp(qp);
		if (zroce_qp_sends(qp))
			zroce_cancel_triggered(qp);
		unlock_qp(qp);
	}
	rcu_read_unlock();
	return zroce_qp_doorbell(nic, qpn, owner);
}

int zroce_qp_attach_counter(struct zroce_nic *nic, const struct zroce_attach_counter *attach,
			    struct zroce_counters *owner)
{
	struct zroce_counter *counter = zroce_counter_at(owner, attach->counter);
	unsigned long events = attach->events, event;
	struct zroce_qp *qp;
	int err = -EBUSY;

	guard(rcu)();
	qp = find_own(nic, attach->qp_num, owner);
	if (!qp || !counter || !events || events & ~ZROCE_COUNT_ALL || attach->reserved)
		return -EINVAL;
	lock_qp(qp);
	if (!(qp->counted & events)) {
		for_each_set_bit(event, &events, ZROCE_NR_COUNT_EVENTS)
			qp->counter[event] = counter;
		qp->counted |= events;
		err = 0;
	}
	unlock_qp(qp);
	return err;
}
