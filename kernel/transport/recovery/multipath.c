// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Finding paths, sharing packets among them, and leaving those that die.
 *
 * On one path, changing lanes would only make GRO and the peer's CPUs reorder
 * packets. So a QP keeps to one lane until a probe on another overtakes its data.
 */
#include "transport/recovery/multipath.h"

#define MIN_TURN		4
#define MAX_TURN		64
/* While spreading, turns are short, so that every path stays busy. */
#define MAX_SPREAD_TURN		16
#define SPREAD_TURN_US		zroce_ns_to_us(NSEC_PER_MSEC)
/* With fewer packets in flight, one path will do. */
#define WORTH_SPREADING		32

/*
 * A lane costs this many round trips once it is marked, and this many times its silence.
 * More for a mark would make a fast path that is full look worse than a slow one that is idle.
 */
#define MARK_PENALTY		2
#define SILENCE_PENALTY		4
#define COST_FADE_SHIFT		7

#define EXPLORE_NS		(10 * NSEC_PER_MSEC)
#define MAX_EXPLORATIONS	8
#define EXPLORED_AT_ONCE	4
#define PROBE_RETIRED_NS	(50 * NSEC_PER_MSEC)

static u16 usable_lanes(const struct zroce_multipath *mp)
{
	return rol16(BIT(zroce_setting(mp->port, paths)) - 1, mp->home);
}

/* A turn ends with a request for an ACK, so several must fit in the window. */
static void size_turn(struct zroce_multipath *mp, u32 cwnd)
{
	u32 size = clamp_t(u32, cwnd / 4, MIN_TURN, MAX_TURN);

	if (mp->spreading && mp->rtt->srtt)
		size = clamp_t(u32, cwnd * SPREAD_TURN_US / mp->rtt->srtt, MIN_TURN,
			       min_t(u32, size, MAX_SPREAD_TURN));
	mp->turn_size = size;
}

void zroce_multipath_reset(struct zroce_multipath *mp, struct zroce_port *port,
			   const struct zroce_scoreboard *board, const struct zroce_rtt *rtt,
			   u8 home, u32 cwnd)
{
	*mp = (struct zroce_multipath) { port, board, rtt, .home = home, .lane = home };
	size_turn(mp, cwnd);
}

/* The cheapest lane, where each unmeasured turn adds half. If all are retired, the next. */
static u8 cheapest_lane(struct zroce_multipath *mp, u32 first, u32 count)
{
	u8 best = (mp->home + first) % ZROCE_MAX_LANES;
	u64 least = U64_MAX;
	u32 i;

	for (i = 0; i < count; i++) {
		u8 index = (mp->home + (first + i) % count) % ZROCE_MAX_LANES;
		struct zroce_lane *lane = &mp->lanes[index];
		u64 cost;

		if (!(mp->board->timed & BIT(index)))
			lane->turns = 0;
		cost = lane->cost + (u64)lane->turns * max(lane->cost, mp->rtt->srtt) / 2;
		if (cost < least && !(mp->retired & BIT(index))) {
			least = cost;
			best = index;
		}
		lane->cost -= lane->cost >> COST_FADE_SHIFT;
	}
	mp->lanes[best].turns += mp->lanes[best].turns < U8_MAX;
	return best;
}

static void next_turn(struct zroce_multipath *mp)
{
	u32 next = (u32)(mp->lane - mp->home) % ZROCE_MAX_LANES + 1;
	u32 count = zroce_setting(mp->port, paths);

	mp->turn_sent = 0;
	if (unlikely(mp->spreading || mp->retired & BIT(mp->lane) || next > count))
		mp->lane = cheapest_lane(mp, next < count ? next : 0, count);
}

/* @count packets have taken mp->lane, and may have ended its turn. */
void zroce_multipath_sent(struct zroce_multipath *mp, u32 count, bool ends_turn, u32 cwnd)
{
	mp->turn_sent += count;
	if (ends_turn) {
		size_turn(mp, cwnd);
		next_turn(mp);
	}
}

/* Have the next @count lanes probed, going round all but the one in use. */
static void probe_others(struct zroce_multipath *mp, u32 count)
{
	while (count--) {
		mp->explored = (mp->explored + 1) % zroce_setting(mp->port, paths);
		mp->to_probe |= BIT((mp->home + mp->explored) % ZROCE_MAX_LANES) & ~BIT(mp->lane);
	}
}

/* Look for another path, less often each time that none turns out to be quicker. */
static void explore(struct zroce_multipath *mp, u64 now)
{
	mp->explore_at = now + (EXPLORE_NS << mp->explorations / 2);
	mp->explorations += mp->explorations < MAX_EXPLORATIONS;
	probe_others(mp, EXPLORED_AT_ONCE);
}

/* Return: the lanes on which to send a probe now. */
u16 zroce_multipath_take_probes(struct zroce_multipath *mp, u64 now)
{
	u16 lanes;

	if (mp->board->next_psn - mp->board->una >= WORTH_SPREADING && now >= mp->explore_at &&
	    !mp->spreading && mp->rtt->srtt)
		explore(mp, now);
	lanes = mp->to_probe;
	mp->to_probe = 0;
	if (unlikely(mp->retired) && now >= mp->probe_retired_at) {
		mp->probe_retired_at = now + PROBE_RETIRED_NS;
		lanes |= mp->retired;
	}
	return lanes;
}

/* Whether @lane costs much more than the one in use, or its packets are being overtaken. */
bool zroce_multipath_lags(const struct zroce_multipath *mp, u8 lane)
{
	const struct zroce_sent *oldest;

	if (mp->spreading && mp->lanes[lane].cost > 2 * mp->lanes[mp->lane].cost)
		return true;
	if (!mp->board->nr_delivered)
		return false;
	oldest = zroce_sent_at(mp->board, mp->board->una);
	return oldest->lane == lane && !(oldest->flags & (ZROCE_SENT_RESENT | ZROCE_SENT_LOST));
}

void zroce_multipath_measured(struct zroce_multipath *mp, u8 index, u32 rtt)
{
	struct zroce_lane *lane = &mp->lanes[index];

	/* A slow path is quick while it is empty, so one good sample lowers the cost little. */
	lane->cost = max(rtt, lane->cost - lane->cost / 8);
	lane->turns = 0;
	if (unlikely(mp->reordering)) {
		mp->reordering--;
		mp->spreading -= !!mp->spreading;
	}
}

/* ECN has marked a packet on @lane. */
void zroce_multipath_marked(struct zroce_multipath *mp, u8 lane)
{
	mp->lanes[lane].cost = max(mp->lanes[lane].cost, MARK_PENALTY * mp->rtt->srtt);
	zroce_stat_inc(mp->port, paths_avoided);
}

/* What has happened to one lane may have happened to others, so each must answer a probe. */
static void retire(struct zroce_multipath *mp, u16 spared)
{
	u16 lanes = usable_lanes(mp);

	if (hweight16(lanes) == 1)
		return;
	lanes &= ~spared;
	zroce_stat_add(mp->port, paths_retired, hweight16(lanes & ~mp->retired));
	mp->retired = lanes;
	mp->probe_retired_at = 0;
	next_turn(mp);
}

/*
 * The QP's timeout has passed. If a probe has led it to another lane since the oldest packet
 * left, the retry takes that one: the lane after it might be a dead one, every time.
 */
void zroce_multipath_timeout(struct zroce_multipath *mp)
{
	u8 tried = zroce_sent_at(mp->board, mp->board->una)->lane;

	retire(mp, BIT(mp->lane) & ~(BIT(tried) | mp->retired));
}

/* A probe has been answered on @lane. */
void zroce_multipath_answered(struct zroce_multipath *mp, u8 lane)
{
	if (!(mp->retired & BIT(lane)))
		return;
	mp->retired &= ~BIT(lane);
	zroce_stat_inc(mp->port, paths_restored);
	mp->explore_at = 0;
	mp->explorations = 0;
	if (mp->retired & BIT(mp->lane))
		next_turn(mp);
}

/* A probe that has overtaken most of the data, in half its time, has found a path with room. */
static bool found_path(const struct zroce_multipath *mp, const struct zroce_sack *sack, u32 now)
{
	const struct zroce_scoreboard *board = mp->board;
	const struct zroce_sent *oldest = zroce_sent_at(board, board->una);
	u32 count = board->next_psn - board->una, rtt = now - sack->probe_time;

	return count >= WORTH_SPREADING && !board->nr_delivered && oldest->lane != sack->lane &&
	       !(oldest->flags & ~ZROCE_SENT_RESPONSE) &&
	       rtt <= min(zroce_sent_age(oldest, now), mp->rtt->srtt) / 2 &&
	       rtt <= zroce_sent_age(zroce_sent_at(board, board->una + count * 3 / 4), now);
}

/* The scoreboard is about to be updated, with @sack or without. */
void zroce_multipath_updating(struct zroce_multipath *mp, const struct zroce_sack *sack, u64 now)
{
	u32 now_us = zroce_ns_to_us(now);

	if (sack && sack->echo && found_path(mp, sack, now_us)) {
		mp->lanes[sack->lane].cost = now_us - sack->probe_time;
		mp->reordering = U8_MAX;
		mp->spreading = U8_MAX;
		mp->explorations = 0;
		mp->turn_size = MIN_TURN;
	}
	/* GRO reorders lanes too, but only for a moment. A gap that lasts shows different paths. */
	if (mp->spreading && mp->gap_open && now_us - mp->gap_at > mp->rtt->srtt / 16 &&
	    !(zroce_sent_at(mp->board, mp->gap_psn)->flags & (ZROCE_SENT_LOST | ZROCE_SENT_RESENT)))
		mp->spreading = U8_MAX;
}

void zroce_multipath_updated(struct zroce_multipath *mp, const struct zroce_sack *sack,
			     const struct zroce_losses *losses, u64 now)
{
	unsigned long silent = losses->silent, lane;
	u16 working = losses->delivering & ~(silent | mp->retired);

	mp->to_probe |= losses->doubtful;
	for_each_set_bit(lane, &silent, ZROCE_MAX_LANES)
		mp->lanes[lane].cost = SILENCE_PENALTY * losses->silence;
	/* The SACK's lane is not enough to spare: it may lead to the slow path that fell silent. */
	if (silent & ~mp->retired)
		retire(mp, sack ? BIT(sack->lane) | working : losses->responding);
	mp->gap_open = mp->board->nr_delivered;
	if (!mp->gap_open)
		return;
	mp->reordering = U8_MAX;
	if (mp->gap_psn != mp->board->una) {
		mp->gap_psn = mp->board->una;
		mp->gap_at = zroce_ns_to_us(now);
	}
}

/*
 * Nothing has been heard for the @count'th time. A probe behind the packets of a
 * lane shows whether they were lost. The lane may be dead, so try others too, but
 * only a few at a time: where the cause is congestion, probes add to it.
 */
void zroce_multipath_probe_timeout(struct zroce_multipath *mp, u32 count)
{
	const struct zroce_scoreboard *board = mp->board;
	u16 lanes = 0;
	u32 psn;

	for (psn = board->una; psn != board->next_psn; psn++)
		if (!(zroce_sent_at(board, psn)->flags & (ZROCE_SENT_DELIVERED | ZROCE_SENT_LOST)))
			lanes |= BIT(zroce_sent_at(board, psn)->lane);
	mp->to_probe |= lanes ?: BIT(mp->lane);
	probe_others(mp, min_t(u32, count - 1, EXPLORED_AT_ONCE));
}
