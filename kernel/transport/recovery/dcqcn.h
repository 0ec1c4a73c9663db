/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* DCQCN's reaction point: the rate at which a QP may send, given the CNPs that it gets. */
#ifndef ZROCE_RECOVERY_DCQCN_H
#define ZROCE_RECOVERY_DCQCN_H

#include <linux/average.h>
#include <linux/spinlock.h>

#include "wire/port.h"

DECLARE_EWMA(marked_rtt, 0, 4)

/* Both halves of a QP use this. Rates are in kbit/s. */
struct zroce_dcqcn {
	spinlock_t lock;		/* innermost; guards the rest */
	const struct zroce_port *port;
	u32 rate;			/* 0 while there is no congestion; may be read unlocked */
	u32 target;
	u32 alpha;
	u32 quiet_periods;
	u32 sent;			/* bytes since the last cut; saturates */
	u32 mtu;
	struct ewma_marked_rtt marked_rtt;
	u64 rtt;			/* the length of a period; 0 if unknown */
	u64 period_start;
	u64 cut_at;
};

/* What the QP knows of its path when a CNP comes. */
struct zroce_dcqcn_path {
	u32 mtu;
	u32 cwnd;
	u64 oldest_age;			/* of the packets in flight, in ns; 0 if unknown */
};

void zroce_dcqcn_init(struct zroce_dcqcn *dcqcn, const struct zroce_port *port);
void zroce_dcqcn_reset(struct zroce_dcqcn *dcqcn);
void zroce_dcqcn_notified(struct zroce_dcqcn *dcqcn, const struct zroce_dcqcn_path *path, u64 now);
void zroce_dcqcn_limit_period(struct zroce_dcqcn *dcqcn, u64 rtt);
u32 zroce_dcqcn_rate(struct zroce_dcqcn *dcqcn, u64 now);
void zroce_dcqcn_sent(struct zroce_dcqcn *dcqcn, u32 bytes);

#endif
