// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, changing and destroying QPs. */
#include <linux/slab.h>

#include "check/worst_case.h"
#include "sched/cpu_lock.h"
#include "transport/control.h"

#define FIRST_QPN	16
/* A busy host cannot answer as fast as hardware, which has a floor of its own too. */
#define MIN_TIMEOUT_NS	(8 * NSEC_PER_MSEC)

void zroce_nic_init(struct zroce_nic *nic, struct workqueue_struct *workqueue)
{
	nic->port.receive = zroce_engine_receive;
	nic->workqueue = workqueue;
	zroce_table_init(&nic->keys);
	zroce_table_init(&nic->qps);
	xa_init_flags(&nic->destinations, XA_FLAGS_ALLOC1 | XA_FLAGS_LOCK_IRQ);
	xa_init_flags(&nic->xrc_srqs, XA_FLAGS_ALLOC);
	spin_lock_init(&nic->xrc_lock);
}

void zroce_nic_cleanup(struct zroce_nic *nic)
{
	xa_destroy(&nic->keys.all);
	xa_destroy(&nic->qps.all);
	xa_destroy(&nic->destinations);
	xa_destroy(&nic->xrc_srqs);
}

void zroce_qp_lock(struct zroce_qp *qp)
	__acquires(&qp->req.lock) __acquires(&qp->resp.lock) __acquires(RCU)
{
	rcu_read_lock();
	local_bh_disable();
	zroce_cpu_lock();
	spin_lock(&qp->req.lock);
	spin_lock(&qp->resp.lock);
}

void zroce_qp_unlock(struct zroce_qp *qp)
	__releases(&qp->req.lock) __releases(&qp->resp.lock) __releases(RCU)
{
	spin_unlock(&qp->resp.lock);
	spin_unlock(&qp->req.lock);
	zroce_cpu_unlock();
	local_bh_enable();
	rcu_read_unlock();
}

static void set_service(struct zroce_qp *qp, enum ib_qp_type type)
{
	bool xrc = type == IB_QPT_XRC_INI || type == IB_QPT_XRC_TGT;

	if (type == IB_QPT_RC || xrc) {
		qp->service = xrc ? ZROCE_OP_XRC : ZROCE_OP_RC;
		qp->reliable = true;
		qp->sq.limits.max_srqn = xrc ? ZROCE_SRQN_MASK : 0;
		qp->sq.limits.service = ZROCE_FOR_RC;
	} else if (type == IB_QPT_UC) {
		qp->service = ZROCE_OP_UC;
		qp->sq.limits.service = ZROCE_FOR_UC;
	} else {
		qp->service = ZROCE_OP_UD;
		qp->sq.limits.service = ZROCE_FOR_UD;
	}
}

/* The caller then gives the rings their memory, sets the CQs and publishes it. */
struct zroce_qp *zroce_qp_alloc(struct zroce_nic *nic, struct ib_qp *ibqp,
				const struct ib_qp_init_attr *init, struct zroce_rq *shared_rq)
{
	struct zroce_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	const struct ib_qp_cap *cap = &init->cap;
	int err;

	if (!qp)
		return NULL;
	qp->nic = nic;
	qp->ibqp = ibqp;
	qp->who.device = nic->ibdev;
	qp->sq.limits.max_length = zroce_setting(&nic->port, max_msg_sz);
	qp->sq.limits.max_sge_rd = zroce_setting(&nic->port, max_sge_rd);
	qp->sq.limits.no_atomics = !zroce_setting(&nic->port, atomics);
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->mtu_shift = ilog2(ZROCE_MAX_PAYLOAD);
	qp->domain = (struct zroce_domain) {
		.keys = &nic->keys,
		.pd = ibqp->pd,
		.qp_id = atomic64_inc_return(&nic->last_id),
	};
	set_service(qp, init->qp_type);
	zroce_engine_init(qp);
	if (qp->service != ZROCE_OP_XRC)
		qp->rq = shared_rq ?: &qp->own_rq;
	else if (init->qp_type == IB_QPT_XRC_TGT)
		qp->xrcd = init->xrcd;
	if (qp->rq == &qp->own_rq)
		zroce_rq_init(qp->rq, ibqp->pd, cap->max_recv_wr, cap->max_recv_sge);
	zroce_requester_init(qp);
	err = zroce_responder_init(qp) ?:
	      zroce_sq_init(&qp->sq, cap->max_send_wr, cap->max_send_sge, cap->max_inline_data,
			    qp->reliable ? ZROCE_MAX_WINDOW : ZROCE_BASE_WINDOW);
	/* QP1 has no peer: connection management must not wait behind a silent address. */
	if (!err && init->qp_type == IB_QPT_UD) {
		qp->peer = zroce_peer_get(&nic->port, NULL);
		err = qp->peer ? 0 : -ENOMEM;
	}
	if (!err)
		return qp;
	zroce_qp_free(qp);
	return NULL;
}

static void free_qp(struct rcu_head *rcu)
{
	struct zroce_qp *qp = container_of(rcu, struct zroce_qp, rcu);

	put_pid(qp->who.pid);
	kvfree(qp->worst_case);
	kfree(qp);
}

/* Whoever found it by number may still lock it, but will see RESET and go no further. */
void zroce_qp_free(struct zroce_qp *qp)
{
	if (qp->path.netns)
		zroce_netns_put(qp->path.netns);
	zroce_peer_put(qp->peer);
	zroce_sq_cleanup(&qp->sq);
	zroce_requester_cleanup(qp);
	zroce_responder_cleanup(qp);
	call_rcu(&qp->rcu, free_qp);
}

/* Tell the parts that keep them of the peer, the MTU and the rate limit. */
static void share_attributes(struct zroce_qp *qp)
{
	zroce_rate_configure(&qp->req.rate, qp->peer, qp->mtu_shift, qp->rate_limit);
	zroce_rate_configure(&qp->resp.replier.rate, qp->peer, qp->mtu_shift, qp->rate_limit);
	zroce_hold_set_peer(&qp->req.hold, qp->peer);
	zroce_hold_set_peer(&qp->resp.hold, qp->peer);
}

static void reset(struct zroce_qp *qp)
{
	zroce_qp_set_state(qp, IB_QPS_RESET);
	qp->rate_limit = 0;
	share_attributes(qp);
	zroce_extension_reset(qp, false);
	zroce_completions_reset(qp);
	zroce_requester_reset(qp);
	zroce_responder_reset(qp);
	zroce_worst_case_reset(qp);
}

int zroce_qp_publish(struct zroce_qp *qp)
{
	struct zroce_nic *nic = qp->nic;
	int err;

	zroce_qp_lock(qp);
	reset(qp);
	zroce_qp_unlock(qp);
	if (qp->ibqp->qp_type == IB_QPT_GSI)
		err = zroce_table_reserve(&nic->qps, &qp->qpn, 1, 1);
	else
		err = zroce_table_reserve(&nic->qps, &qp->qpn, FIRST_QPN, ZROCE_MULTICAST_QPN - 1);
	if (err)
		return err;
	qp->who.qpn = qp->qpn;
	qp->sender = (struct zroce_scope) { qp->qpn, pid_nr(qp->who.pid) };
	err = zroce_worst_case_init(qp);
	if (err)
		zroce_table_remove(&nic->qps, &qp->qpn);
	else
		zroce_table_publish(&nic->qps, &qp->qpn);
	return err;
}

/*
 * The QP is about to leave RTS, or to lose an address handle. Its doorbell may have been deferred,
 * or be on the run queue, while a NIC would have sent those requests by now. NVMe's target, for
 * one, relies on that.
 */
void zroce_qp_send_posted(struct zroce_qp *qp)
{
	bool posted;

	zroce_qp_lock(qp);
	/* Only RC mends the order. */
	if (qp->reliable)
		zroce_rate_waive_order(&qp->req.rate);
	posted = qp->state == IB_QPS_RTS && zroce_ring_posted(&qp->sq.ring, qp->sq.fetched);
	zroce_qp_unlock(qp);
	if (posted)
		zroce_qp_doorbell(qp->nic, qp->qpn, qp->owner);
}

/*
 * Make it unreachable, silence it, and wait for what was running. A lookup from
 * before can only take a lock and find RESET, in which nothing is started.
 */
void zroce_qp_withdraw(struct zroce_qp *qp)
{
	zroce_qp_send_posted(qp);
	zroce_table_remove(&qp->nic->qps, &qp->qpn);
	zroce_qp_lock(qp);
	zroce_responder_stop(qp);
	reset(qp);
	zroce_qp_unlock(qp);
	zroce_engine_stop(qp);
}

static void set_attributes(struct zroce_qp *qp, struct zroce_qp_change *change)
{
	const struct ib_qp_attr *attr = change->attr;
	int mask = change->mask;

	if (mask & IB_QP_ACCESS_FLAGS)
		qp->access = attr->qp_access_flags &
			     ~(qp->sq.limits.no_atomics ? IB_ACCESS_REMOTE_ATOMIC : 0);
	if (mask & IB_QP_QKEY)
		qp->qkey = attr->qkey;
	if (mask & IB_QP_PATH_MTU)
		qp->mtu_shift = ilog2(ib_mtu_enum_to_int(attr->path_mtu));
	if (mask & IB_QP_DEST_QPN)
		qp->dest_qpn = attr->dest_qp_num;
	if (mask & IB_QP_AV) {
		swap(qp->peer, change->peer);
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
	if (mask & IB_QP_RATE_LIMIT)
		qp->rate_limit = attr->rate_limit;
	share_attributes(qp);
	if (mask & IB_QP_RQ_PSN)
		zroce_responder_set_psn(qp, attr->rq_psn);
	if (mask & IB_QP_SQ_PSN)
		zroce_requester_set_psn(qp, attr->sq_psn);
}

static void enter_state(struct zroce_qp *qp, const struct zroce_qp_change *change,
			enum ib_qp_state state)
{
	if (state == IB_QPS_RESET || state == IB_QPS_ERR)
		zroce_responder_stop(qp);
	if (state == IB_QPS_RESET) {
		reset(qp);
		return;
	}
	if (state == IB_QPS_ERR) {
		zroce_qp_set_error(qp);
		if (qp->state == IB_QPS_ERR) {
			zroce_completer_flush(qp);
			zroce_recv_flush(qp);
		}
		return;
	}
	if (state == IB_QPS_RTR)
		zroce_extension_reset(qp, true);
	if (qp->state == IB_QPS_SQE)
		zroce_completer_flush(qp);
	if (state == IB_QPS_RTS || qp->state == IB_QPS_RTS)
		zroce_wqe_drain(qp, state == IB_QPS_SQD, change->mask & IB_QP_EN_SQD_ASYNC_NOTIFY &&
				change->attr->en_sqd_async_notify);
	zroce_qp_set_state(qp, state);
}

static bool transition_allowed(const struct zroce_qp *qp, const struct zroce_qp_change *change,
			       enum ib_qp_state next)
{
	int mask = change->mask;

	if (mask & IB_QP_CUR_STATE && change->attr->cur_qp_state != qp->state)
		return false;
	/* The path and the depths may change only once the send queue has drained. */
	if (qp->req.wqes.draining && next == IB_QPS_SQD && mask & ~(IB_QP_STATE | IB_QP_RATE_LIMIT))
		return false;
	if (mask == IB_QP_RATE_LIMIT)
		return qp->state != IB_QPS_RESET;
	return ib_modify_qp_is_ok(qp->state, next, qp->ibqp->qp_type, mask & ~IB_QP_RATE_LIMIT);
}

/* The QP may be about to leave SQE. What has yet to be flushed must not be sent then. */
static void finish_flush(struct zroce_qp *qp)
{
	u32 runs = qp->sq.ring.slot_count / ZROCE_FLUSH_BUDGET;

	for (; runs && READ_ONCE(qp->state) == IB_QPS_SQE; runs--) {
		zroce_qp_doorbell(qp->nic, qp->qpn, qp->owner);
		cond_resched();
	}
}

int zroce_qp_modify(struct zroce_qp *qp, struct zroce_qp_change *change)
{
	struct zroce_reply_rings rings = {};
	enum ib_qp_state next;
	int err = -ENOMEM;

	change->peer = NULL;
	if (change->mask & IB_QP_MAX_DEST_RD_ATOMIC &&
	    zroce_reply_rings_alloc(&rings, change->attr->max_dest_rd_atomic))
		goto free;
	if (change->mask & IB_QP_AV) {
		change->peer = zroce_peer_get(&qp->nic->port, &change->path);
		if (!change->peer)
			goto free;
	}
	if (change->mask & IB_QP_STATE && change->attr->qp_state != IB_QPS_RTS)
		zroce_qp_send_posted(qp);
	finish_flush(qp);
	err = -EINVAL;
	zroce_qp_lock(qp);
	next = change->mask & IB_QP_STATE ? change->attr->qp_state : qp->state;
	if (transition_allowed(qp, change, next)) {
		zroce_reply_grow(qp, &rings);
		set_attributes(qp, change);
		if (change->mask != IB_QP_RATE_LIMIT)
			enter_state(qp, change, next);
		/* Work may be waiting for RTS, or for the rate or the path that has changed. */
		if ((zroce_qp_sends(qp) && zroce_ring_posted(&qp->sq.ring, qp->sq.head)) ||
		    zroce_replies_pending(qp))
			zroce_qp_schedule(qp);
		err = 0;
	}
	zroce_qp_unlock(qp);
	/* A reset ends requests with no completion. */
	if (!err && next == IB_QPS_RESET)
		zroce_zerocopy_wait(&qp->req.zerocopy);
free:
	zroce_peer_put(change->peer);
	zroce_reply_rings_free(&rings);
	return err;
}

/* Report the attributes that the transport changes by itself. */
void zroce_qp_query(struct zroce_qp *qp, struct ib_qp_attr *attr)
{
	zroce_qp_lock(qp);
	attr->qp_state = qp->state;
	attr->cur_qp_state = qp->state;
	attr->sq_psn = qp->req.wqes.end_psn & ZROCE_PSN_MASK;
	attr->rq_psn = qp->resp.epsn & ZROCE_PSN_MASK;
	attr->sq_draining = qp->req.wqes.draining;
	zroce_qp_unlock(qp);
}
