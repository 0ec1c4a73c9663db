// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Growing the congestion window with deliveries, and shrinking it on loss.
 *
 * A link that loses a few packets in a hundred is no better for a small window,
 * so loss usually takes off a quarter, down to a floor. But heavy loss means that
 * many QPs share a queue, which may hold fewer packets than there are QPs. Then
 * the window can fall below one packet, which means a pause after each.
 */
#include "transport/psn.h"
#include "transport/recovery/cwnd.h"
#include "transport/recovery/rtt.h"

#define FIRST_CWND	16
#define USUAL_FLOOR	16
#define MAX_GROWTH	4
#define ONE_PACKET	64
#define MIN_FRACTION	2
#define MAX_PAUSE	zroce_ns_to_us(NSEC_PER_SEC / 2)

/* The loss rate is an average over about this many packets. */
#define LOSS_MEMORY	64
#define ALL_LOST	SZ_4K
#define HEAVY_LOSS	(ALL_LOST / 6)

void zroce_cwnd_reset(struct zroce_cwnd *cwnd, const struct zroce_port *port)
{
	*cwnd = (struct zroce_cwnd) {
		.size = zroce_setting(port, congestion_control) ? FIRST_CWND : ZROCE_WINDOW,
		.slow_start = true,
	};
}

/* Whether loss has shrunk the window, and it has yet to grow back. */
bool zroce_cwnd_is_cut(const struct zroce_cwnd *cwnd)
{
	return !cwnd->slow_start && cwnd->size < ZROCE_WINDOW;
}

/* Packets to add for each window delivered. A small window means that many share the path. */
static u32 growth(const struct zroce_cwnd *cwnd)
{
	return clamp_t(u32, cwnd->size / 4, 1, MAX_GROWTH);
}

/* @count more packets have arrived, and with them all before @una. Return: the pause, in us. */
u32 zroce_cwnd_delivered(struct zroce_cwnd *cwnd, u32 una, u32 count, u32 srtt)
{
	cwnd->loss_rate -= cwnd->loss_rate * min_t(u32, count, LOSS_MEMORY / 2) / LOSS_MEMORY;
	if (unlikely(cwnd->shortfall)) {
		u32 fraction = ONE_PACKET - cwnd->shortfall;

		/* Grow by as much in each round trip, however few of them have a packet. */
		cwnd->shortfall -= min3(cwnd->shortfall, fraction, 2 * ONE_PACKET / fraction);
		return min(srtt * cwnd->shortfall / (ONE_PACKET - cwnd->shortfall), MAX_PAUSE);
	}
	if (cwnd->in_recovery && psn_before(una, cwnd->recovery_psn))
		return 0;
	cwnd->in_recovery = false;
	if (cwnd->slow_start)
		cwnd->size = min_t(u32, cwnd->size + count, ZROCE_WINDOW);
	else
		cwnd->credit += min(count, cwnd->size) * growth(cwnd);
	while (cwnd->credit >= cwnd->size && cwnd->size < ZROCE_WINDOW)
		cwnd->credit -= cwnd->size++;
	return 0;
}

/*
 * @count packets are lost, of which the last left at @sent_at. During recovery,
 * only heavy loss of packets that left after the last cut causes another.
 */
void zroce_cwnd_lost(struct zroce_cwnd *cwnd, struct zroce_port *port, u32 max_psn, u32 count,
		     u32 sent_at, u64 now)
{
	bool heavy;

	cwnd->loss_rate += (ALL_LOST - cwnd->loss_rate) * min_t(u32, count, LOSS_MEMORY / 2) /
			   LOSS_MEMORY;
	heavy = cwnd->loss_rate > HEAVY_LOSS;
	if ((cwnd->in_recovery && (!heavy || (s32)(sent_at - cwnd->cut_at) < 0)) ||
	    !zroce_setting(port, congestion_control))
		return;
	if (cwnd->size == 1)
		cwnd->shortfall = min_t(u32, (cwnd->shortfall + ONE_PACKET) / 2,
					ONE_PACKET - MIN_FRACTION);
	else if (heavy)
		cwnd->size = max(cwnd->size / (count >= cwnd->size ? 4 : 2), 1U);
	else if (cwnd->size > USUAL_FLOOR)
		cwnd->size = max_t(u32, cwnd->size * 3 / 4, USUAL_FLOOR);
	cwnd->credit = 0;
	cwnd->in_recovery = true;
	cwnd->slow_start = false;
	cwnd->recovery_psn = max_psn;
	cwnd->cut_at = zroce_ns_to_us(now);
	zroce_stat_inc(port, loss_backoffs);
}
