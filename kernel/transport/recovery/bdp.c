// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finding how large a window the path needs, and spreading it over the round trip.
 *
 * As in BBR, a path holds what arrives at its best recent rate within its shortest
 * round trip. The window may be twice that, so that the rate can rise, and a quarter
 * more once a queue shows that the path is full. A queue lengthens the round trip
 * and leaves the rate alone, so the limit then stays where it is.
 */
#include <linux/math64.h>

#include "transport/recovery/bdp.h"
#include "wire/packet.h"

#define RATE_ROUND_TRIPS	8
/* ACKs come for this many packets at a time. */
#define HEADROOM		64
/* A sender that is late may catch up by this part of a round trip, or by this time. */
#define CATCH_UP_SHARE		32
#define TIMER_SLACK_NS		(100 * NSEC_PER_USEC)

/* Return: the window's limit, if the path has no more room. */
u32 zroce_bdp_when_full(const struct zroce_bdp *bdp)
{
	u32 packets = minmax_get(&bdp->packets);

	return clamp_t(u32, packets + packets / 4 + HEADROOM, ZROCE_WINDOW, ZROCE_MAX_WINDOW);
}

/* @arrivals packets have arrived within a round trip of @rtt. Return: the window's limit. */
u32 zroce_bdp_sample(struct zroce_bdp *bdp, u32 rtt, u32 arrivals, u64 now)
{
	u32 now_us = zroce_ns_to_us(now), memory = RATE_ROUND_TRIPS * rtt, packets;

	/* Only a pause shows a longer route. While traffic flows, its own queue looks the same. */
	if (!bdp->least_rtt || rtt < bdp->least_rtt ||
	    now_us - bdp->sampled_at > zroce_ns_to_us(ZROCE_IDLE_NS) + memory)
		bdp->least_rtt = rtt;
	bdp->sampled_at = now_us;
	if (likely(max(arrivals, minmax_get(&bdp->packets)) <= ZROCE_WINDOW / 2))
		return ZROCE_WINDOW;

	packets = div_u64((u64)arrivals * bdp->least_rtt, rtt);
	minmax_running_max(&bdp->packets, memory, now_us, packets);
	if (arrivals - packets > HEADROOM)
		return zroce_bdp_when_full(bdp);
	return clamp_t(u32, 2 * minmax_get(&bdp->packets), ZROCE_WINDOW, ZROCE_MAX_WINDOW);
}

/* @count packets have left, or have been asked for. A window takes the shortest round trip. */
void zroce_bdp_sent(struct zroce_bdp *bdp, u32 count, u32 cwnd, u64 now)
{
	u64 rtt = zroce_us_to_ns(bdp->least_rtt), catch_up;

	if (likely(cwnd <= ZROCE_WINDOW))
		return;
	catch_up = max_t(u64, rtt / CATCH_UP_SHARE, TIMER_SLACK_NS);
	bdp->release_at = max_t(s64, bdp->release_at, now - catch_up) + div_u64(count * rtt, cwnd);
}
