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
#define USUAL_GROWTH	4
#define ONE_PACKET	64
#define MIN_FRACTION	2
#define MAX_PAUSE	zroce_ns_to_us(NSEC_PER_SEC / 2)

#define MIN_LOSS_MEMORY	64
#define ALL_LOST	SZ_1M
#define HEAVY_LOSS	(ALL_LOST / 6)

void zroce_cwnd_reset(struct zroce_cwnd *cwnd, const struct zroce_port *port)
{
	*cwnd = (struct zroce_cwnd) {
		.size = zroce_setting(port, congestion_control) ? FIRST_CWND : ZROCE_WINDOW,
		.limit = ZROCE_WINDOW,
		.threshold = ZROCE_MAX_WINDOW,
	};
}

/* What the limit takes away was not lost to congestion, so it comes back quickly. */
void zroce_cwnd_set_limit(struct zroce_cwnd *cwnd, u32 limit)
{
	cwnd->limit = limit;
	if (cwnd->size > limit) {
		cwnd->threshold = max(cwnd->threshold, cwnd->size);
		cwnd->size = limit;
	}
}

/* Whether loss has shrunk the window, and it has yet to grow back. */
bool zroce_cwnd_is_cut(const struct zroce_cwnd *cwnd)
{
	return !cwnd->threshold && cwnd->size < ZROCE_WINDOW;
}

/* Packets to add for each window delivered. A small window means that many share the path. */
static u32 growth(const struct zroce_cwnd *cwnd)
{
	/* A large one has long round trips, and would take too many of them to grow back. */
	if (cwnd->size > ZROCE_WINDOW)
		return USUAL_GROWTH * cwnd->size / ZROCE_WINDOW;
	return clamp_t(u32, cwnd->size / 4, 1, USUAL_GROWTH);
}

/* Return: how far @count packets move the loss rate, if it has @distance to go. */
static u32 loss_step(const struct zroce_cwnd *cwnd, u32 distance, u32 count)
{
	/* The rate is an average over about this many packets. */
	u32 memory = max_t(u32, cwnd->size / 4, MIN_LOSS_MEMORY);

	return distance * min(count, memory / 2) / memory;
}

/* @count more packets have arrived, and with them all before @una. Return: the pause, in us. */
u32 zroce_cwnd_delivered(struct zroce_cwnd *cwnd, u32 una, u32 count, u32 srtt)
{
	cwnd->loss_rate -= loss_step(cwnd, cwnd->loss_rate, count);
	if (unlikely(cwnd->shortfall)) {
		u32 fraction = ONE_PACKET - cwnd->shortfall;

		/* Grow by as much in each round trip, however few of them have a packet. */
		cwnd->shortfall -= min3(cwnd->shortfall, fraction, 2 * ONE_PACKET / fraction);
		return min(srtt * cwnd->shortfall / (ONE_PACKET - cwnd->shortfall), MAX_PAUSE);
	}
	if (cwnd->in_recovery && psn_before(una, cwnd->recovery_psn))
		return 0;
	cwnd->in_recovery = false;
	if (cwnd->size < cwnd->threshold)
		cwnd->size = min3(cwnd->size + count, cwnd->threshold, cwnd->limit);
	else
		cwnd->credit += min(count, cwnd->size) * growth(cwnd);
	while (cwnd->credit >= cwnd->size && cwnd->size < cwnd->limit)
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

	cwnd->loss_rate += loss_step(cwnd, ALL_LOST - cwnd->loss_rate, count);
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
	cwnd->threshold = 0;
	cwnd->recovery_psn = max_psn;
	cwnd->cut_at = zroce_ns_to_us(now);
	zroce_stat_inc(port, loss_backoffs);
}
