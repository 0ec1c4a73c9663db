/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The congestion window. */
#ifndef ZROCE_RECOVERY_CWND_H
#define ZROCE_RECOVERY_CWND_H

#include "wire/port.h"

struct zroce_cwnd {
	u32 size;			/* in packets */
	u32 limit;			/* what the path needs at most */
	u32 threshold;			/* below this it doubles each round trip */
	u32 credit;			/* towards growing by one */
	u32 shortfall;			/* of a window below one packet, in 64ths */
	u32 loss_rate;
	u32 recovery_psn;		/* it does not grow until this is reached */
	u32 cut_at;			/* in us */
	bool in_recovery;
};

void zroce_cwnd_reset(struct zroce_cwnd *cwnd, const struct zroce_port *port);
void zroce_cwnd_set_limit(struct zroce_cwnd *cwnd, u32 limit);
bool zroce_cwnd_is_cut(const struct zroce_cwnd *cwnd);
u32 zroce_cwnd_delivered(struct zroce_cwnd *cwnd, u32 una, u32 count, u32 srtt);
void zroce_cwnd_lost(struct zroce_cwnd *cwnd, struct zroce_port *port, u32 max_psn, u32 count,
		     u32 sent_at, u64 now);

#endif
