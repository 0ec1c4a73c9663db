/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A guess that an application will go on as it has. Waiting on a wrong guess
 * costs latency, so each one makes the next take eight times the evidence.
 */
#ifndef ZROCE_TRANSPORT_HABIT_H
#define ZROCE_TRANSPORT_HABIT_H

#include <linux/minmax.h>
#include <linux/types.h>

#define ZROCE_HABIT_EVIDENCE		8
#define ZROCE_HABIT_MAX_DISTRUST	12
#define ZROCE_HABIT_REDEEMED_AFTER	1024

struct zroce_habit {
	u16 streak;
	u8 distrust;
};

/* It has happened once more. Return: whether to count on the next time. */
static inline bool zroce_habit_seen(struct zroce_habit *habit)
{
	u32 needed = ZROCE_HABIT_EVIDENCE << habit->distrust;

	if (habit->streak < needed + ZROCE_HABIT_REDEEMED_AFTER)
		habit->streak++;
	else
		habit->distrust = 0;
	return habit->streak >= needed;
}

static inline void zroce_habit_broken(struct zroce_habit *habit)
{
	habit->streak = 0;
}

/* We counted on it, and lost by that. */
static inline void zroce_habit_misled(struct zroce_habit *habit)
{
	habit->streak = 0;
	habit->distrust = min(habit->distrust + 3, ZROCE_HABIT_MAX_DISTRUST);
}

#endif
