/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Estimating the round-trip time (RFC 6298) and the probe timeout (RFC 8985). */
#ifndef ZROCE_RECOVERY_RTT_H
#define ZROCE_RECOVERY_RTT_H

#include <linux/win_minmax.h>

/* Recovery keeps time in 32 bits, which wrap. Its "microsecond" is 1024 ns, to save a division. */
#define zroce_ns_to_us(ns) ((u32)((ns) >> 10))
#define zroce_us_to_ns(us) ((u64)(us) << 10)

struct zroce_rtt {
	u32 srtt;			/* 0 until measured */
	u32 rttvar;
	struct minmax longest;		/* of the last few round trips */
};

void zroce_rtt_sample(struct zroce_rtt *rtt, u32 sample, u64 now);
u32 zroce_rtt_probe_timeout(const struct zroce_rtt *rtt, u64 ack_timeout);
u32 zroce_rtt_lane_timeout(const struct zroce_rtt *rtt, u64 ack_timeout);

#endif
