// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The two timers behind an alarm. */
#include "compat.h"
#include "transport/alarm.h"

static void coarse_expired(struct timer_list *timer)
{
	struct zroce_alarm *alarm = container_of(timer, struct zroce_alarm, coarse);

	alarm->ring(alarm);
}

static enum hrtimer_restart fine_expired(struct hrtimer *timer)
{
	struct zroce_alarm *alarm = container_of(timer, struct zroce_alarm, fine);

	alarm->ring(alarm);
	return HRTIMER_NORESTART;
}

void zroce_alarm_init(struct zroce_alarm *alarm, void (*ring)(struct zroce_alarm *alarm))
{
	alarm->coarse_due = ZROCE_NEVER;
	alarm->fine_due = ZROCE_NEVER;
	alarm->ring = ring;
	timer_setup(&alarm->coarse, coarse_expired, 0);
	hrtimer_setup(&alarm->fine, fine_expired, CLOCK_MONOTONIC, HRTIMER_MODE_ABS_SOFT);
}

/* Unlocked, once nothing can set it again. */
void zroce_alarm_stop(struct zroce_alarm *alarm)
{
	timer_delete_sync(&alarm->coarse);
	hrtimer_cancel(&alarm->fine);
}
