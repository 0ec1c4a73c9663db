// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * On one path, changing lanes would only have GRO and the peer's CPUs reorder
 * packets. So a QP keeps to one lane until a probe on another overtakes its data.
 */
#include "transport/lane.h"

#define COST_FADE_SHIFT		7
#define EXPLORE_NS		(10 * NSEC_PER_MSEC)
#define MAX_EXPLORATIONS	8
#define EXPLORED_AT_ONCE	4

/* The cheapest lane, where each unmeasured turn adds half. If all are retired, go round. */
static u8 best_lane(struct zroce_flight *flight, u8 home, u32 turn, u32 count)
{
	u8 best = (home + turn) % ZROCE_MAX_LANES;
	u64 least = U64_MAX;
	u32 i;

	for (i = 0; i < count; i++) {
		u8 index = (home + turn) % ZROCE_MAX_LANES;
		struct zroce_lane *lane = &flight->lanes[index];
		u64 score;

		if (!(flight->timed & BIT(index)))
			lane->turns = 0;
		score = lane->cost + (u64)lane->turns * max(lane->cost, flight->srtt) / 2;
		if (score < least && !(flight->retired & BIT(index))) {
			least = score;
			best = index;
		}
		lane->cost -= lane->cost >> COST_FADE_SHIFT;
		turn = turn + 1 < count ? turn + 1 : 0;
	}
	flight->lanes[best].turns += flight->lanes[best].turns < U8_MAX;
	return best;
}

void zroce_lane_next(struct zroce_qp *qp)
{
	u32 count = zroce_setting(&qp->nic->port, paths);
	u8 home = zroce_lane_of_port(qp->path.source_port);
	struct zroce_flight *flight = &qp->req.flight;
	u32 turn = (u32)(flight->lane - home) % ZROCE_MAX_LANES + 1;

	flight->on_lane = 0;
	if (unlikely(flight->spread || flight->retired & BIT(flight->lane) || turn > count))
		flight->lane = best_lane(flight, home, turn < count ? turn : 0, count);
}

/* Have a few more lanes probed, less often each time that none turns out to be quicker. */
void zroce_lanes_explore(struct zroce_qp *qp, u64 now)
{
	u32 i, count = zroce_setting(&qp->nic->port, paths);
	u8 home = zroce_lane_of_port(qp->path.source_port);
	struct zroce_flight *flight = &qp->req.flight;

	flight->explore_at = now + (EXPLORE_NS << flight->explorations / 2);
	flight->explorations += flight->explorations < MAX_EXPLORATIONS;
	for (i = 0; i < EXPLORED_AT_ONCE; i++) {
		flight->explored = (flight->explored + 1) % count;
		flight->suspect |= BIT((home + flight->explored) % ZROCE_MAX_LANES);
	}
	flight->suspect &= ~BIT(flight->lane);
}

/* A packet of @lane's has been marked. */
void zroce_lane_avoid(struct zroce_qp *qp, u8 lane)
{
	struct zroce_flight *flight = &qp->req.flight;

	if (!zroce_extended(qp))
		return;
	flight->lanes[lane].marked = true;
	flight->lanes[lane].cost = max(flight->lanes[lane].cost,
				       ZROCE_LANE_PENALTY * flight->srtt);
	zroce_qp_count(qp, paths_avoided);
}

/* Whatever has happened to one lane may have to others, so each must answer a probe. */
void zroce_lanes_retire(struct zroce_qp *qp, u16 spared)
{
	struct zroce_flight *flight = &qp->req.flight;
	u16 lanes = zroce_lanes(qp);

	if (!zroce_extended(qp) || hweight16(lanes) == 1)
		return;
	lanes &= ~spared;
	zroce_stat_add(&qp->nic->port, paths_retired, hweight16(lanes & ~flight->retired));
	flight->retired = lanes;
	flight->retired_probe_at = 0;
	zroce_lane_next(qp);
}

/* A probe has come back on @lane. */
void zroce_lane_restore(struct zroce_qp *qp, u8 lane)
{
	struct zroce_flight *flight = &qp->req.flight;

	if (flight->retired & BIT(lane)) {
		flight->retired &= ~BIT(lane);
		zroce_qp_count(qp, paths_restored);
		flight->explore_at = 0;
		flight->explorations = 0;
		if (flight->retired & BIT(flight->lane))
			zroce_lane_next(qp);
	}
}
