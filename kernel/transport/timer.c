// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A cheap timer and a precise one, behind one callback. */
#include "compat.h"
#include "cpu_lock.h"
#include "transport/timer.h"

#define NEVER U64_MAX

static void coarse_expired(struct timer_list *coarse)
{
	struct zroce_timer *timer = container_of(coarse, struct zroce_timer, coarse);

	timer->expired(timer, false);
}

static enum hrtimer_restart fine_expired(struct hrtimer *fine)
{
	struct zroce_timer *timer = container_of(fine, struct zroce_timer, fine);

	zroce_cpu_lock();
	timer->expired(timer, true);
	zroce_cpu_unlock();
	return HRTIMER_NORESTART;
}

void zroce_timer_init(struct zroce_timer *timer, void (*expired)(struct zroce_timer *, bool))
{
	timer->coarse_due = NEVER;
	timer->fine_due = NEVER;
	timer->expired = expired;
	timer_setup(&timer->coarse, coarse_expired, 0);
	hrtimer_setup(&timer->fine, fine_expired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
}

/* Call this unlocked, once nothing can set the timer again. */
void zroce_timer_stop(struct zroce_timer *timer)
{
	timer_delete_sync(&timer->coarse);
	hrtimer_cancel(&timer->fine);
}

/* This is cheap, and up to two jiffies late. */
void zroce_timer_set(struct zroce_timer *timer, u64 due, u64 now)
{
	if (due >= timer->coarse_due)
		return;
	timer->coarse_due = due;
	mod_timer(&timer->coarse, jiffies + 1 + (due > now ? nsecs_to_jiffies(due - now) : 0));
}

void zroce_timer_set_fine(struct zroce_timer *timer, u64 due)
{
	if (due >= timer->fine_due)
		return;
	timer->fine_due = due;
	hrtimer_start(&timer->fine, ns_to_ktime(due), HRTIMER_MODE_ABS_SOFT);
}

/* Whether the coarse timer has expired, and has not been dealt with. */
bool zroce_timer_overdue(const struct zroce_timer *timer)
{
	return timer->coarse_due != NEVER && !timer_pending(&timer->coarse);
}

/* Dealing with an expiry starts with this, so that later deadlines can be set again. */
void zroce_timer_rearm(struct zroce_timer *timer, u64 now)
{
	if (!timer_pending(&timer->coarse))
		timer->coarse_due = NEVER;
	if (timer->fine_due <= now)
		timer->fine_due = NEVER;
}
