/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* How many packets a path holds: its bandwidth-delay product. */
#ifndef ZROCE_RECOVERY_BDP_H
#define ZROCE_RECOVERY_BDP_H

#include "transport/recovery/rtt.h"

/* What is known of a path holds for this long without traffic. */
#define ZROCE_IDLE_NS (200 * NSEC_PER_MSEC)

struct zroce_bdp {
	u32 least_rtt;			/* 0 until measured */
	u32 sampled_at;
	struct minmax packets;		/* that arrive in that time, at the best recent rate */
	u64 release_at;			/* of the next packet, if it is paced */
};

u32 zroce_bdp_when_full(const struct zroce_bdp *bdp);
u32 zroce_bdp_sample(struct zroce_bdp *bdp, u32 rtt, u32 arrivals, u64 now);
void zroce_bdp_sent(struct zroce_bdp *bdp, u32 count, u32 cwnd, u64 now);

#endif
