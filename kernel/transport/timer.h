/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The timer of one half of a QP, guarded by that half's lock. It only ever moves
 * earlier and may expire for nothing, so the half checks its own deadlines.
 */
#ifndef ZROCE_TRANSPORT_TIMER_H
#define ZROCE_TRANSPORT_TIMER_H

#include <linux/hrtimer.h>
#include <linux/timer.h>

struct zroce_timer {
	u64 coarse_due;
	u64 fine_due;
	void (*expired)(struct zroce_timer *timer, bool fine);	/* in softirq, unlocked */
	struct timer_list coarse;
	struct hrtimer fine;
};

void zroce_timer_init(struct zroce_timer *timer, void (*expired)(struct zroce_timer *, bool));
void zroce_timer_stop(struct zroce_timer *timer);
void zroce_timer_set(struct zroce_timer *timer, u64 due, u64 now);
void zroce_timer_set_fine(struct zroce_timer *timer, u64 due);
bool zroce_timer_overdue(const struct zroce_timer *timer);
void zroce_timer_rearm(struct zroce_timer *timer, u64 now);

/* In a jiffy or two. This saves reading the clock. */
#define zroce_timer_set_soon(timer) zroce_timer_set(timer, 0, 0)

#endif
