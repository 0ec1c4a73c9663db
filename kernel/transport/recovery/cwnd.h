/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The congestion window, in packets. */
#ifndef ZROCE_RECOVERY_CWND_H
#define ZROCE_RECOVERY_CWND_H

#include "wire/port.h"

struct zroce_cwnd {
	u32 size;
	u32 credit;			/* towards growing by one packet */
	u32 recovery_psn;		/* recovery ends when this is reached */
	bool in_recovery;
	bool slow_start;
};

void zroce_cwnd_reset(struct zroce_cwnd *cwnd, const struct zroce_port *port);
void zroce_cwnd_delivered(struct zroce_cwnd *cwnd, u32 una, u32 count);
void zroce_cwnd_lost(struct zroce_cwnd *cwnd, struct zroce_port *port, u32 max_psn, bool timeout);

#endif
