// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Requests that wait for a counter. */
#include "script.h"
#include "transport/requester/run.h"

static struct zroce_counter *give_counters(void)
{
	near.end.owner.table = calloc(ZROCE_MAX_COUNTERS, sizeof(struct zroce_counter));
	return near.end.owner.table;
}

#define TRIGGER(count) .flags = ZROCE_SEND_SIGNALED | ZROCE_SEND_TRIGGERED, \
		       .trigger_counter = 3, .trigger_threshold = (count)

CASE(a_trigger_waits_for_its_count)
{
	struct zroce_counter *counter;

	create(IB_QPT_RC);
	connect();
	counter = give_counters() + 3;
	same(zroce_completions_attach(QP, counter, ZROCE_COUNT_RECV | ZROCE_COUNT_REMOTE_WRITE), 0);
	same(zroce_completions_attach(QP, counter - 1, ZROCE_COUNT_RECV), -EBUSY);
	same(zroce_completions_attach(QP, counter - 1, ZROCE_COUNT_SEND), 0);
	post(SEND, 8, TRIGGER(2));
	post(SEND, 8, .flags = 0);
	post_receive(8);
	inject(SEND_ONLY, 0);
	same(count_sent(), 0);
	inject(WRITE_ONLY, 1);
	same(count_sent(), 2);
	ack(1);
	same(counter->successes, 2);
	same(counter[-1].successes, 2);
	completed(RECEIVE_ID, SUCCESS);
	completed(1, SUCCESS);
	same(none_completed(), true);
	inject(WRITE_ONLY, 2, .length = 8, .reth.length = 8);
	same(counter->failures, 1);
}

CASE(cancelled_triggers_leave_the_qp_working)
{
	create(IB_QPT_RC);
	connect();
	give_counters();
	post(SEND, 8, TRIGGER(1));
	post(SEND, 8);
	post(SEND, 8, TRIGGER(1));
	zroce_wqe_cancel_triggered(QP);
	post(SEND, 8, TRIGGER(1));
	zroce_qp_doorbell(&near.host->nic, QP->qpn, &near.end.owner);
	completed(1, WR_FLUSH_ERR);
	same(count_sent(), 1);
	ack(0);
	completed(2, SUCCESS);
	completed(3, WR_FLUSH_ERR);
	same(none_completed(), true);
	near.end.owner.table[3].failures++;
	zroce_counters_changed(&near.end.owner);
	sent(SEND_ONLY, 1);
	post(SEND, 8, TRIGGER(9));
	endpoint_move(&near.end, IB_QPS_RESET);
	same(near.end.owner.nr_waiters, 0);
}

CASE(a_trigger_needs_counters)
{
	create(IB_QPT_RC);
	connect();
	post(SEND, 8, TRIGGER(0));
	completed(1, LOC_QP_OP_ERR);
}
