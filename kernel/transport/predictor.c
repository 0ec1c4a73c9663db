// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Counting streaks. A wrong prediction costs latency, so the next needs a longer streak. */
#include <linux/minmax.h>

#include "transport/predictor.h"

#define MIN_STREAK	8
#define BACKOFF_STEP	3
#define MAX_BACKOFF	12
/* So many right predictions in a row end the backoff. */
#define FORGIVE_AFTER	1024

/* It has happened once more. Return: whether to count on the next time. */
bool zroce_predictor_hit(struct zroce_predictor *predictor)
{
	u32 needed = MIN_STREAK << predictor->backoff;

	if (predictor->streak < needed + FORGIVE_AFTER)
		predictor->streak++;
	else
		predictor->backoff = 0;
	return predictor->streak >= needed;
}

bool zroce_predictor_may_be_trusted(const struct zroce_predictor *predictor)
{
	return predictor->streak >= MIN_STREAK;
}

/* It has not happened. That is @costly if we had waited for it. */
void zroce_predictor_miss(struct zroce_predictor *predictor, bool costly)
{
	predictor->streak = 0;
	if (costly)
		predictor->backoff = min(predictor->backoff + BACKOFF_STEP, MAX_BACKOFF);
}
