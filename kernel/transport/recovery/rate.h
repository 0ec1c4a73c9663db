/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The rate controller. Each half of a QP has one, under its lock. Rates are in kbit/s. */
#ifndef ZROCE_RECOVERY_RATE_H
#define ZROCE_RECOVERY_RATE_H

#include <linux/average.h>

#include "sched/runqueue.h"
#include "transport/recovery/scoreboard.h"
#include "wire/tx.h"

/* A sender that cannot resend gives a packet up when the host has refused it this often. */
#define ZROCE_MAX_REFUSALS	10
/* In place of the packets in flight, for UC, UD and responses: they have no window. */
#define ZROCE_UNACKNOWLEDGED	U32_MAX

DECLARE_EWMA(marked_rtt, 0, 4)

/* A schedule on which several senders book their time. */
struct zroce_pacer {
	atomic64_t free_at;
};

struct zroce_window {
	u32 size;			/* in packets */
	u32 limit;			/* what the path needs at most */
	u32 threshold;			/* below this it doubles each round trip */
	u32 credit;			/* towards growing by one */
	u32 shortfall;			/* of a window below one packet, in 64ths */
	u32 loss_rate;
	u32 una;			/* at the last delivery */
	u32 recovery_psn;		/* it does not grow until this is reached */
	u32 cut_at;			/* in us */
	bool in_recovery;

	u32 least_rtt;			/* 0 until measured */
	u32 sampled_at;
	struct minmax bdp;		/* the packets that arrive in that time, at best */
};

struct zroce_dcqcn {
	u32 rate;			/* 0 while there is no congestion */
	u32 target;
	u32 alpha;
	u32 quiet_periods;
	u64 sent;			/* bytes since the last cut */
	struct ewma_marked_rtt marked_rtt;
	u64 rtt;			/* the length of a period; 0 if unknown */
	u64 period_start;
	u64 cut_at;
};

struct zroce_rate {
	/* These outlast a reset. */
	struct zroce_port *port;
	struct zroce_timer *timer;
	struct zroce_pacer *qp_pacer;
	struct zroce_pacer *device_pacer;
	struct zroce_peer *peer;
	struct zroce_peer_waiter waiter;
	u32 qp_limit;			/* 0 for none */
	u8 mtu_shift;

	struct zroce_window window;
	struct zroce_dcqcn dcqcn;
	bool paced;
	s32 slice;			/* bytes that are booked, */
	u64 release_at;			/* and when they may leave */
	s32 host_room;			/* bytes that this host's queues take, */
	u64 asked_at;			/* as of this run */
	u64 paused_until;		/* 0 for no pause */
	bool long_pause;		/* it needs no precise timer */
	u8 refusals;			/* by this host, since the last delivery */
	bool not_ready;			/* the peer has refused rnr_psn for now */
	u32 rnr_psn;
};

/* Packets have not arrived. */
struct zroce_loss {
	enum {
		ZROCE_LOST_IN_NETWORK,
		ZROCE_LOST_AT_HOST,	/* the stack refused them */
		ZROCE_LOST_NOT_READY,	/* the peer sent an RNR NAK */
	} cause;
	u32 count;			/* these two are for the network */
	u32 sent_at;			/* of the last of them, in us */
	u32 psn;			/* the first never sent, or that of the RNR NAK */
	u64 delay;			/* the least time to wait, in ns */
};

void zroce_rate_init(struct zroce_rate *rate, struct zroce_port *port, struct zroce_timer *timer,
		     struct zroce_pacer *qp_pacer, struct zroce_pacer *device_pacer);
void zroce_rate_configure(struct zroce_rate *rate, struct zroce_peer *peer, u8 mtu_shift,
			  u32 qp_limit);
void zroce_rate_reset(struct zroce_rate *rate, u32 psn);

/* The events. */
void zroce_rate_sent(struct zroce_rate *rate, u32 packets, u32 bytes, u32 psns, u64 now);
void zroce_rate_delivered(struct zroce_rate *rate, u32 una, u32 srtt,
			  const struct zroce_round_trip *trip, u64 now);
void zroce_rate_lost(struct zroce_rate *rate, const struct zroce_loss *loss, u64 now);
void zroce_rate_marked(struct zroce_rate *rate, u64 rtt, u64 now);

/* The question, and the parts of it that also bind a sender with no packets, or an ACK. */
u32 zroce_rate_allow(struct zroce_rate *rate, struct zroce_batch *batch, u32 wanted,
		     u32 in_flight, bool overdue, u64 now);
bool zroce_rate_paused(struct zroce_rate *rate, u64 now);
bool zroce_rate_keep_order(struct zroce_rate *rate);
void zroce_rate_waive_order(struct zroce_rate *rate);

/* Whether loss has shrunk the window, and it has yet to grow back. */
#define zroce_window_is_cut(window) (!(window)->threshold && (window)->size < ZROCE_BASE_WINDOW)

#endif
