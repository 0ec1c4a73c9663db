// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * DCQCN without timers: the periods that have passed are applied when the QP
 * next sends. A period is a round trip at least, and the gain suits that.
 */
#include <linux/math64.h>

#include "transport/recovery/dcqcn.h"
#include "transport/recovery/pacer.h"

#define ALPHA_ONE		BIT(16)
#define FIRST_ALPHA		(ALPHA_ONE / 4)
#define ALPHA_GAIN_SHIFT	5
/* In periods without a CNP: when the target starts to rise quickly, and when pacing ends. */
#define HYPER_INCREASE_AFTER	64
#define RELEASE_AFTER		160

#define PERIOD_PACKETS		4
#define MAX_PERIOD_NS		(50ULL * NSEC_PER_MSEC)
/* Where the first cut starts from if no round trip is known, and the highest target. */
#define LINE_RATE		400000000U

void zroce_dcqcn_init(struct zroce_dcqcn *dcqcn, const struct zroce_port *port)
{
	spin_lock_init(&dcqcn->lock);
	dcqcn->port = port;
}

void zroce_dcqcn_reset(struct zroce_dcqcn *dcqcn)
{
	WRITE_ONCE(dcqcn->rate, 0);
}

static u32 rate_of(u32 bytes, u64 ns)
{
	return min_t(u64, div64_u64(bytes * ZROCE_NS_KBPS_PER_BYTE, ns), LINE_RATE);
}

/* A READ's responder knows no round trip, and takes the time to send a few packets. */
static u64 period_of(const struct zroce_dcqcn *dcqcn)
{
	return max((u64)zroce_setting(dcqcn->port, dcqcn_period_us) * NSEC_PER_USEC,
		   dcqcn->rtt ?: div_u64(PERIOD_PACKETS * dcqcn->mtu * ZROCE_NS_KBPS_PER_BYTE,
					 dcqcn->rate));
}

/* The step is the same for fast and slow QPs, and comes even with a cut, which evens them out. */
static u32 additive_step(const struct zroce_dcqcn *dcqcn)
{
	return rate_of(dcqcn->mtu, period_of(dcqcn)) / 2;
}

static void apply_quiet_periods(struct zroce_dcqcn *dcqcn, u64 now)
{
	lockdep_assert_held(&dcqcn->lock);
	while (dcqcn->rate && now >= dcqcn->period_start + period_of(dcqcn)) {
		dcqcn->period_start += period_of(dcqcn);
		dcqcn->alpha -= dcqcn->alpha >> ALPHA_GAIN_SHIFT;
		if (++dcqcn->quiet_periods > HYPER_INCREASE_AFTER)
			dcqcn->target += dcqcn->target / 8;
		else
			dcqcn->target += additive_step(dcqcn);
		dcqcn->target = min(dcqcn->target, LINE_RATE);
		WRITE_ONCE(dcqcn->rate, dcqcn->quiet_periods < RELEASE_AFTER ?
					(dcqcn->rate + dcqcn->target + 1) / 2 : 0);
	}
}

static void cut_rate(struct zroce_dcqcn *dcqcn, const struct zroce_dcqcn_path *path, u64 now)
{
	u32 floor = zroce_setting(dcqcn->port, dcqcn_min_rate_mbps) * 1000, rate = LINE_RATE;
	u64 rtt;

	if (!dcqcn->rate) {
		dcqcn->alpha = FIRST_ALPHA;
		ewma_marked_rtt_init(&dcqcn->marked_rtt);
	}
	/* All who share a queue see the same round trip while it marks, so use only that. */
	if (path->oldest_age)
		ewma_marked_rtt_add(&dcqcn->marked_rtt, min(path->oldest_age, MAX_PERIOD_NS));
	rtt = ewma_marked_rtt_read(&dcqcn->marked_rtt);
	dcqcn->rtt = rtt;
	dcqcn->mtu = path->mtu;

	/* A cut from more than the window allows, or the QP has sent, would change nothing. */
	if (rtt)
		rate = rate_of(path->cwnd * path->mtu, rtt);
	if (dcqcn->rate)
		rate = min(rate, rate_of(dcqcn->sent + ZROCE_MAX_SLICE, now - dcqcn->cut_at));
	WRITE_ONCE(dcqcn->rate, min_not_zero(max(rate, floor), dcqcn->rate));

	rate = min(dcqcn->rate + additive_step(dcqcn), LINE_RATE);
	dcqcn->target = rate;
	WRITE_ONCE(dcqcn->rate, max(rate - (u32)mul_u64_u32_shr(rate, dcqcn->alpha, 17), floor));
	dcqcn->alpha += (ALPHA_ONE - dcqcn->alpha) >> ALPHA_GAIN_SHIFT;
	dcqcn->cut_at = now;
	dcqcn->sent = 0;
}

/* A CNP has come. */
void zroce_dcqcn_notified(struct zroce_dcqcn *dcqcn, const struct zroce_dcqcn_path *path, u64 now)
{
	spin_lock(&dcqcn->lock);
	apply_quiet_periods(dcqcn, now);
	dcqcn->quiet_periods = 0;
	dcqcn->period_start = now;
	if (!dcqcn->rate || now >= dcqcn->cut_at + period_of(dcqcn))
		cut_rate(dcqcn, path, now);
	spin_unlock(&dcqcn->lock);
}

/* Until the next cut, a period lasts no longer than @rtt. */
void zroce_dcqcn_limit_period(struct zroce_dcqcn *dcqcn, u64 rtt)
{
	spin_lock(&dcqcn->lock);
	dcqcn->rtt = min(dcqcn->rtt, rtt);
	spin_unlock(&dcqcn->lock);
}

u32 zroce_dcqcn_rate(struct zroce_dcqcn *dcqcn, u64 now)
{
	spin_lock(&dcqcn->lock);
	apply_quiet_periods(dcqcn, now);
	spin_unlock(&dcqcn->lock);
	return READ_ONCE(dcqcn->rate);
}

void zroce_dcqcn_sent(struct zroce_dcqcn *dcqcn, u32 bytes)
{
	spin_lock(&dcqcn->lock);
	dcqcn->sent = min_t(u32, dcqcn->sent + bytes, S32_MAX);
	spin_unlock(&dcqcn->lock);
}
