// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Estimating the round-trip time, and the timeouts that follow from it. */
#include <linux/math.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "transport/recovery/rtt.h"

#define FIRST_PROBE_TIMEOUT	zroce_ns_to_us(10 * NSEC_PER_MSEC)
#define MIN_PROBE_MARGIN	zroce_ns_to_us(500 * NSEC_PER_USEC)
#define LONGEST_ROUND_TRIPS	8

void zroce_rtt_sample(struct zroce_rtt *rtt, u32 sample, u64 now)
{
	s32 error = sample - rtt->srtt;

	minmax_running_max(&rtt->longest, LONGEST_ROUND_TRIPS * minmax_get(&rtt->longest),
			   zroce_ns_to_us(now), sample);
	if (!rtt->srtt) {
		rtt->srtt = sample;
		rtt->rttvar = sample / 2;
		return;
	}
	rtt->rttvar += (s32)(abs(error) - rtt->rttvar) / 4;
	rtt->srtt += error / 8;
}

/* Recovery needs several tries before the QP's ACK timeout, which is in ns and may be 0. */
static u32 within(u64 ack_timeout, u32 wait)
{
	return ack_timeout ? min_t(u64, wait, (ack_timeout >> 10) / 4) : wait;
}

/* How long to wait for an answer before sending a probe. */
u32 zroce_rtt_probe_timeout(const struct zroce_rtt *rtt, u64 ack_timeout)
{
	if (!rtt->srtt)
		return within(ack_timeout, FIRST_PROBE_TIMEOUT);
	return within(ack_timeout,
		      rtt->srtt + max3(4 * rtt->rttvar, rtt->srtt / 2, MIN_PROBE_MARGIN));
}

/*
 * How long a lane may deliver nothing before it counts as dead. Idle lanes give
 * most of the samples, so the average says little about a busy one.
 */
u32 zroce_rtt_lane_timeout(const struct zroce_rtt *rtt, u64 ack_timeout)
{
	return 2 * max3(rtt->srtt, zroce_rtt_probe_timeout(rtt, ack_timeout),
			within(ack_timeout, 2 * minmax_get(&rtt->longest)));
}
