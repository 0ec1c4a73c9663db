// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Growing the congestion window with deliveries, and shrinking it on loss. */
#include "transport/psn.h"
#include "transport/recovery/cwnd.h"

#define MIN_CWND		16
#define FIRST_CWND		64
#define GROWTH_PER_WINDOW	4

void zroce_cwnd_reset(struct zroce_cwnd *cwnd, const struct zroce_port *port)
{
	*cwnd = (struct zroce_cwnd) {
		.size = zroce_setting(port, congestion_control) ? FIRST_CWND : ZROCE_WINDOW,
		.slow_start = true,
	};
}

/* @count more packets have been delivered, and with them all before @una. */
void zroce_cwnd_delivered(struct zroce_cwnd *cwnd, u32 una, u32 count)
{
	if (cwnd->in_recovery && psn_before(una, cwnd->recovery_psn))
		return;
	cwnd->in_recovery = false;
	if (cwnd->slow_start)
		cwnd->size = min_t(u32, cwnd->size + count, ZROCE_WINDOW);
	else
		cwnd->credit += min(count, cwnd->size) * GROWTH_PER_WINDOW;
	while (cwnd->credit >= cwnd->size && cwnd->size < ZROCE_WINDOW)
		cwnd->credit -= cwnd->size++;
}

/* Further losses among the packets before @max_psn do not shrink the window again. */
void zroce_cwnd_lost(struct zroce_cwnd *cwnd, struct zroce_port *port, u32 max_psn, bool timeout)
{
	if ((cwnd->in_recovery && !timeout) || !zroce_setting(port, congestion_control))
		return;
	cwnd->in_recovery = true;
	cwnd->slow_start = false;
	cwnd->recovery_psn = max_psn;
	cwnd->size = max_t(u32, cwnd->size * (timeout ? 1 : 3) / 4, MIN_CWND);
	cwnd->credit = 0;
	zroce_stat_inc(port, loss_backoffs);
}
