/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Choosing among a QP's paths. The requester's lock is held. */
#ifndef ZROCE_TRANSPORT_LANE_H
#define ZROCE_TRANSPORT_LANE_H

#include "transport/flight.h"

/* How many times over a round trip counts if its packet was marked, or never arrived. */
#define ZROCE_LANE_PENALTY	4
/* With fewer packets in flight, one path will do. */
#define ZROCE_WORTH_SPREADING	32

void zroce_lane_next(struct zroce_qp *qp);
void zroce_lanes_retire(struct zroce_qp *qp, u16 spared);
void zroce_lane_avoid(struct zroce_qp *qp, u8 lane);
void zroce_lane_restore(struct zroce_qp *qp, u8 lane);
void zroce_lanes_explore(struct zroce_qp *qp, u64 now);

static inline void zroce_lane_measured(struct zroce_lane *lane, u32 rtt)
{
	/* A slow path is quick while it is empty, so one good sample does not redeem it. */
	lane->cost = max(lane->marked ? ZROCE_LANE_PENALTY * rtt : rtt,
			 lane->cost - lane->cost / 8);
	lane->marked = false;
	lane->turns = 0;
}

/* The bitmap of the lanes that the QP may use. */
static inline u16 zroce_lanes(const struct zroce_qp *qp)
{
	return rol16(BIT(zroce_setting(&qp->nic->port, paths)) - 1,
		     zroce_lane_of_port(qp->path.source_port));
}

/* Whether @lane costs much more than the one in use, or its packets are being overtaken. */
static inline bool zroce_lane_lags(const struct zroce_qp *qp, u8 lane)
{
	const struct zroce_flight *flight = &qp->req.flight;
	const struct zroce_sent *oldest;

	if (flight->spread && flight->lanes[lane].cost > 2 * flight->lanes[flight->lane].cost)
		return true;
	if (!flight->nr_delivered)
		return false;
	oldest = zroce_sent_at(flight, qp->req.una);
	return oldest->lane == lane && !(oldest->flags & (ZROCE_SENT_AGAIN | ZROCE_SENT_LOST));
}

#endif
