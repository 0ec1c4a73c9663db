// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Handing completions, counts and events to a QP's consumer. */
#include "transport/qp.h"
#include "transport/worst_case.h"

void zroce_completions_reset(struct zroce_qp *qp)
{
	WRITE_ONCE(qp->completions.overflowed, false);
}

/* The caller holds both locks. */
int zroce_completions_attach(struct zroce_qp *qp, struct zroce_counter *counter,
			     unsigned long events)
{
	unsigned long event;

	if (qp->completions.counted & events)
		return -EBUSY;
	for_each_set_bit(event, &events, ZROCE_NR_COUNT_EVENTS)
		qp->completions.counter[event] = counter;
	qp->completions.counted |= events;
	return 0;
}

void zroce_post_event(struct zroce_qp *qp, enum ib_event_type type)
{
	struct ib_event event = {
		.device = qp->ibqp->device,
		.element.qp = qp->ibqp,
		.event = type,
	};

	if (unlikely(qp->worst_case))
		zroce_worst_case_event(qp, type);
	if (qp->ibqp->event_handler)
		qp->ibqp->event_handler(&event, qp->ibqp->qp_context);
}

void zroce_post_count(struct zroce_qp *qp, u32 event, bool success)
{
	if (unlikely(qp->completions.counted & event))
		zroce_counter_bump(qp->counters, qp->completions.counter[__ffs(event)], success);
}

/* Failing the QP needs a lock that the caller may not take, so its next turn does that. */
static noinline void overflow(struct zroce_qp *qp, const struct zroce_cq *cq)
{
	if (READ_ONCE(qp->completions.overflowed))
		return;
	WRITE_ONCE(qp->completions.overflowed, true);
	zroce_why(&qp->who, ZROCE_CAUSE_CQ_OVERFLOW, "lost a completion: its CQ of %u is full",
		  READ_ONCE(cq->ring.capacity));
	zroce_qp_schedule(qp);
}

void zroce_post_cqe_now(struct zroce_qp *qp, struct zroce_cq *cq, const struct zroce_cqe *cqe,
			bool solicited)
{
	if (unlikely(!zroce_cq_push(cq, cqe, solicited)))
		overflow(qp, cq);
}

void zroce_post_cqe(struct zroce_qp *qp, struct zroce_cq *cq, struct zroce_cqe *cqe, bool solicited)
{
	cqe->qp_num = qp->qpn;
	cqe->kernel_qp = qp->kernel_qp;
	if (likely(!qp->worst_case) || !zroce_worst_case_delays_cqe(qp, cqe, solicited))
		zroce_post_cqe_now(qp, cq, cqe, solicited);
}
