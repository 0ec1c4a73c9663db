/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Choosing among a QP's lanes, the UDP source ports that may lead to different paths. */
#ifndef ZROCE_RECOVERY_MULTIPATH_H
#define ZROCE_RECOVERY_MULTIPATH_H

#include "transport/recovery/rtt.h"
#include "transport/recovery/scoreboard.h"

struct zroce_lane {
	u32 cost;			/* its recent round trips; fades with each turn */
	u8 turns;			/* given to it since it was last measured */
};

struct zroce_multipath {
	struct zroce_port *port;
	const struct zroce_scoreboard *board;
	const struct zroce_rtt *rtt;
	u8 home;			/* the lane of the QP's usual source port */

	/* One lane sends at a time, for a turn of some packets. */
	u8 lane;
	u32 turn_size;
	u32 turn_sent;

	/* These count down with each RTT sample, from their last sign. */
	u8 reordering;			/* packets arrive out of order */
	u8 spreading;			/* lanes take different paths, so use several */
	bool gap_open;			/* at the last update of the scoreboard */
	u32 gap_psn;			/* the last packet to be overtaken, */
	u32 gap_at;			/* and since when */

	/* The masks have a bit for each lane. */
	u16 to_probe;
	u16 retired;			/* taken for dead until a probe is answered */
	u64 probe_retired_at;
	u64 explore_at;
	u8 explorations;		/* since one last found a path */
	u8 explored;			/* the last lane tried, counted from home */
	struct zroce_lane lanes[ZROCE_MAX_LANES];
};

void zroce_multipath_reset(struct zroce_multipath *mp, struct zroce_port *port,
			   const struct zroce_scoreboard *board, const struct zroce_rtt *rtt,
			   u8 home, u32 cwnd);
void zroce_multipath_sent(struct zroce_multipath *mp, u32 count, bool ends_turn, u32 cwnd);
u16 zroce_multipath_take_probes(struct zroce_multipath *mp, u64 now);
bool zroce_multipath_lags(const struct zroce_multipath *mp, u8 lane);

void zroce_multipath_measured(struct zroce_multipath *mp, u8 lane, u32 rtt);
void zroce_multipath_marked(struct zroce_multipath *mp, u8 lane);
void zroce_multipath_answered(struct zroce_multipath *mp, u8 lane);
void zroce_multipath_updating(struct zroce_multipath *mp, const struct zroce_sack *sack, u64 now);
void zroce_multipath_updated(struct zroce_multipath *mp, const struct zroce_sack *sack,
			     const struct zroce_losses *losses, u64 now);
void zroce_multipath_probe_timeout(struct zroce_multipath *mp, u32 count);
void zroce_multipath_timeout(struct zroce_multipath *mp);

#endif
