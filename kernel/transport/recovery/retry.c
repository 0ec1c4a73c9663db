// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Counting retries, and pausing after an RNR NAK or a batch that the stack refused. */
#include <linux/jiffies.h>
#include <linux/limits.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "transport/psn.h"
#include "transport/recovery/retry.h"

/* After this many RNR NAKs in a row, wait a jiffy at least: the host has other work. */
#define URGENT_RNR_RETRIES	7
#define REFUSAL_PAUSE_NS	(50 * NSEC_PER_USEC)
#define MAX_REFUSAL_SHIFT	7

void zroce_retry_reset(struct zroce_retry *retry, u32 psn)
{
	*retry = (struct zroce_retry) { .una = psn };
}

void zroce_retry_sent(struct zroce_retry *retry, bool was_idle, u64 now)
{
	if (was_idle)
		retry->progress_at = now;
	retry->active_at = now;
}

/* The oldest unfinished PSN has moved on to @una. */
void zroce_retry_progress(struct zroce_retry *retry, u32 una, u32 acked, u64 now)
{
	/* A late response to an earlier request does not end an RNR wait. */
	if (likely(!retry->rnr_retries) || psn_before(retry->rnr_psn, acked)) {
		retry->resume_at = 0;
		retry->rnr_retries = 0;
	}
	retry->una = una;
	retry->retries = 0;
	retry->refusals = 0;
	retry->went_back = false;
	zroce_retry_delivered(retry, now);
}

/* A packet has arrived, though perhaps beyond a gap. */
void zroce_retry_delivered(struct zroce_retry *retry, u64 now)
{
	retry->progress_at = max(now, retry->resume_at);
	retry->active_at = now;
	retry->probe_timeouts = 0;
}

/* The time until @now went on this host, and not on waiting for the peer. */
void zroce_retry_excuse(struct zroce_retry *retry, u64 now)
{
	retry->progress_at = max(retry->progress_at, now);
}

/* Return: whether the QP may go back to una once more. */
bool zroce_retry_count(struct zroce_retry *retry, u8 limit, u64 now)
{
	retry->went_back = true;
	retry->progress_at = now;
	return retry->retries++ < limit;
}

/* The QP goes back to una for a reason of its own, so the gap that follows is no loss. */
void zroce_retry_went_back(struct zroce_retry *retry)
{
	retry->went_back = true;
}

static u64 rnr_delay(u8 code)
{
	/* From code 2 on the times go 20, 30, 40, 60, 80 us and so on, and 0 is the longest. */
	u32 n = code ?: 32;

	return (n == 1 ? 10 : (n % 2 ? 30ULL : 20ULL) << (n / 2 - 1)) * NSEC_PER_USEC;
}

/* The responder was not ready for @psn. Return: whether the QP may try again, after a pause. */
bool zroce_retry_rnr(struct zroce_retry *retry, u32 psn, u8 timer_code, u8 limit, u64 now)
{
	if (limit != ZROCE_INFINITE_RNR_RETRY && retry->rnr_retries >= limit)
		return false;
	retry->rnr_retries += retry->rnr_retries < U8_MAX;
	retry->rnr_psn = psn;
	retry->retries = 0;
	retry->went_back = true;
	zroce_retry_pause(retry, now + rnr_delay(timer_code));
	retry->urgent = retry->rnr_retries <= URGENT_RNR_RETRIES &&
			rnr_delay(timer_code) < TICK_NSEC;
	return true;
}

/* The ACK timeout does not run during this pause. */
void zroce_retry_pause(struct zroce_retry *retry, u64 until)
{
	retry->resume_at = max(retry->resume_at, until);
	retry->progress_at = retry->resume_at;
	retry->urgent = true;
}

/* The ACK timeout runs during this pause, so a queue that never drains still fails the QP. */
void zroce_retry_refused(struct zroce_retry *retry, bool briefly, u64 now)
{
	u32 shift = briefly ? min_t(u32, retry->refusals, MAX_REFUSAL_SHIFT) : MAX_REFUSAL_SHIFT;

	retry->resume_at = now + (REFUSAL_PAUSE_NS << shift);
	retry->urgent = briefly;
	retry->refusals += retry->refusals < U8_MAX;
}

void zroce_retry_probe_timeout(struct zroce_retry *retry, u64 now)
{
	retry->probe_timeouts += retry->probe_timeouts < U8_MAX;
	retry->active_at = now;
}

/* The pause is over. */
void zroce_retry_resume(struct zroce_retry *retry, u64 now)
{
	retry->resume_at = 0;
	retry->active_at = now;
}
