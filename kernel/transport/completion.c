// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Handing completions, counts and events to a QP's consumer. */
#include "transport/qp.h"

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

	if (qp->ibqp->event_handler)
		qp->ibqp->event_handler(&event, qp->ibqp->qp_context);
}

void zroce_post_count(struct zroce_qp *qp, u32 event, bool success)
{
	if (unlikely(qp->completions.counted & event))
		zroce_counter_bump(qp->counters, qp->completions.counter[__ffs(event)], success);
}

/* Failing the QP needs a lock that the caller may not take, so its next turn does that. */
void zroce_post_cqe(struct zroce_qp *qp, struct zroce_cq *cq, struct zroce_cqe *cqe, bool solicited)
{
	cqe->qp_num = qp->qpn;
	cqe->kernel_qp = qp->kernel_qp;
	if (unlikely(!zroce_cq_push(cq, cqe, solicited)) &&
	    !READ_ONCE(qp->completions.overflowed)) {
		WRITE_ONCE(qp->completions.overflowed, true);
		zroce_qp_schedule(qp);
	}
}
