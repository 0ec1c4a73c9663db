/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Makes sure that a QP half runs again by some time. An alarm only moves earlier
 * and may ring for nothing, so the half checks its own deadlines when it runs.
 * The half's lock guards the alarm.
 */
#ifndef ZROCE_TRANSPORT_ALARM_H
#define ZROCE_TRANSPORT_ALARM_H

#include <linux/hrtimer.h>
#include <linux/timer.h>

#define ZROCE_NEVER U64_MAX

struct zroce_alarm {
	u64 coarse_due;
	u64 fine_due;
	void (*ring)(struct zroce_alarm *alarm);	/* called in softirq, unlocked */
	struct timer_list coarse;
	struct hrtimer fine;
};

void zroce_alarm_init(struct zroce_alarm *alarm, void (*ring)(struct zroce_alarm *alarm));
void zroce_alarm_stop(struct zroce_alarm *alarm);

/* Cheap, and up to two jiffies late. */
static inline void zroce_alarm_set(struct zroce_alarm *alarm, u64 now, u64 due)
{
	if (due >= alarm->coarse_due)
		return;
	alarm->coarse_due = due;
	mod_timer(&alarm->coarse, jiffies + 1 + (due > now ? nsecs_to_jiffies(due - now) : 0));
}

static inline void zroce_alarm_set_fine(struct zroce_alarm *alarm, u64 due)
{
	if (due >= alarm->fine_due)
		return;
	alarm->fine_due = due;
	hrtimer_start(&alarm->fine, ns_to_ktime(due), HRTIMER_MODE_ABS_SOFT);
}

/* The first thing that ring() does under the lock. */
static inline void zroce_alarm_rang(struct zroce_alarm *alarm, u64 now)
{
	if (!timer_pending(&alarm->coarse))
		alarm->coarse_due = ZROCE_NEVER;
	if (alarm->fine_due <= now)
		alarm->fine_due = ZROCE_NEVER;
}

#endif
