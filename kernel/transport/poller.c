// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* One thread for each device that has such QPs. Each QP gets one run's budget a pass. */
#include <linux/delay.h>
#include <linux/kthread.h>

#include "transport/engine.h"
#include "transport/poller.h"

#define SPIN_NS		(2 * NSEC_PER_MSEC)
#define MIN_SLEEP_US	50
#define MAX_SLEEP_US	800

void zroce_poller_init(struct zroce_poller *poller)
{
	mutex_init(&poller->membership);
	mutex_init(&poller->lock);
	INIT_LIST_HEAD(&poller->qps);
}

/* Unlocked, so only a hint; one that stays true until a run has dealt with it. */
static bool has_news(struct zroce_qp *qp)
{
	const struct zroce_rq *rq = qp->resp.rq;
	u32 tails = READ_ONCE(qp->req.sq.ring.wq->tail);

	if (READ_ONCE(qp->state) == IB_QPS_ERR && !rq->srq)
		tails += READ_ONCE(rq->ring.wq->tail);
	if (tails == qp->polled_tails && !qp->polled_more)
		return zroce_waiter_due(&qp->req.waiter);
	qp->polled_tails = tails;
	return true;
}

static bool poll_once(struct zroce_poller *poller)
{
	struct zroce_qp *qp;
	bool busy = false;

	guard(mutex)(&poller->lock);
	list_for_each_entry(qp, &poller->qps, poller_node) {
		u32 started = READ_ONCE(qp->req.started);

		if (!has_news(qp))
			continue;
		local_bh_disable();
		rcu_read_lock();
		qp->polled_more = zroce_engine_run(qp);
		rcu_read_unlock();
		local_bh_enable();
		busy |= qp->polled_more || started != READ_ONCE(qp->req.started);
		cond_resched();
	}
	return busy;
}

static int poll_doorbells(void *data)
{
	unsigned long sleep_us = MIN_SLEEP_US;
	u64 busy_at = ktime_get_ns();

	while (!kthread_should_stop()) {
		if (poll_once(data)) {
			busy_at = ktime_get_ns();
			sleep_us = MIN_SLEEP_US;
		} else if (ktime_get_ns() - busy_at > SPIN_NS) {
			usleep_range_state(sleep_us, sleep_us + sleep_us / 4, TASK_IDLE);
			sleep_us = min_t(unsigned long, 2 * sleep_us, MAX_SLEEP_US);
		}
		cpu_relax();
		cond_resched();
	}
	return 0;
}

int zroce_poller_add(struct zroce_qp *qp)
{
	struct zroce_poller *poller = &qp->nic->poller;

	guard(mutex)(&poller->membership);
	if (!poller->thread) {
		struct task_struct *thread = kthread_run(poll_doorbells, poller, "zroce-poll/%s",
							 dev_name(&qp->ibqp->device->dev));

		if (IS_ERR(thread))
			return PTR_ERR(thread);
		poller->thread = thread;
	}
	mutex_lock(&poller->lock);
	list_add_tail(&qp->poller_node, &poller->qps);
	mutex_unlock(&poller->lock);
	return 0;
}

void zroce_poller_remove(struct zroce_qp *qp)
{
	struct zroce_poller *poller = &qp->nic->poller;

	guard(mutex)(&poller->membership);
	mutex_lock(&poller->lock);
	list_del(&qp->poller_node);
	mutex_unlock(&poller->lock);
	if (list_empty(&poller->qps)) {
		kthread_stop(poller->thread);
		poller->thread = NULL;
	}
}
