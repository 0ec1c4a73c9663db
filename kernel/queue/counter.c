// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Counting completions, and waking the send queues whose requests wait for a count. */
#include <linux/atomic.h>

#include "queue/counter.h"

void zroce_counters_init(struct zroce_counters *counters)
{
	spin_lock_init(&counters->lock);
	INIT_LIST_HEAD(&counters->waiters);
}

void zroce_waiter_init(struct zroce_waiter *waiter, void (*wake)(struct zroce_waiter *waiter))
{
	INIT_LIST_HEAD(&waiter->node);
	waiter->wake = wake;
}

/* The application may write a counter, so its value decides only when a request starts. */
static bool reached(const struct zroce_counter *counter, u64 threshold)
{
	/* The request reads its buffer after this. Pairs with the incrementer's release. */
	u64 successes = atomic64_read_acquire((const atomic64_t *)&counter->successes);
	u64 failures = atomic64_read_acquire((const atomic64_t *)&counter->failures);

	return successes >= threshold || failures >= threshold - successes;
}

void zroce_counters_changed(struct zroce_counters *counters)
{
	struct zroce_waiter *waiter, *next;

	spin_lock_bh(&counters->lock);
	list_for_each_entry_safe(waiter, next, &counters->waiters, node) {
		if (reached(waiter->counter, waiter->threshold)) {
			waiter->wake(waiter);
			list_del_init(&waiter->node);
		}
	}
	spin_unlock_bh(&counters->lock);
}

void zroce_counter_bump(struct zroce_counters *counters, struct zroce_counter *counter,
			bool success)
{
	/* A full barrier: after the data is placed, and before the waiters are read. */
	atomic64_inc_return((atomic64_t *)(success ? &counter->successes : &counter->failures));
	if (!list_empty(&counters->waiters))
		zroce_counters_changed(counters);
}

/* The counter must exist. Return: false if it is below @threshold; @waiter then waits. */
bool zroce_counter_reached(struct zroce_counters *counters, struct zroce_waiter *waiter,
			   u32 index, u64 threshold)
{
	struct zroce_counter *counter = zroce_counter_at(counters, index);

	if (!reached(counter, threshold)) {
		spin_lock(&counters->lock);
		WRITE_ONCE(waiter->counter, counter);
		WRITE_ONCE(waiter->threshold, threshold);
		list_move_tail(&waiter->node, &counters->waiters);
		spin_unlock(&counters->lock);
		/* Pairs with the increment in zroce_counter_bump(). */
		smp_mb();
		if (!reached(counter, threshold))
			return false;
	}
	if (!list_empty(&waiter->node))
		zroce_counter_stop_waiting(counters, waiter);
	return true;
}

/* Takes no lock, so the answer may be stale. The counter outlives the waiter's QP. */
bool zroce_waiter_due(const struct zroce_waiter *waiter)
{
	const struct zroce_counter *counter = READ_ONCE(waiter->counter);

	return counter && !list_empty(&waiter->node) &&
	       reached(counter, READ_ONCE(waiter->threshold));
}

/* After this, the waiter is not woken. */
void zroce_counter_stop_waiting(struct zroce_counters *counters, struct zroce_waiter *waiter)
{
	spin_lock_bh(&counters->lock);
	list_del_init(&waiter->node);
	spin_unlock_bh(&counters->lock);
}
