/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The packets in flight: round trips, the window, and what has been lost. */
#ifndef ZROCE_TRANSPORT_FLIGHT_H
#define ZROCE_TRANSPORT_FLIGHT_H

#include "transport/qp.h"

/* Times on the scoreboard are stamps of about a microsecond, which wrap. */
#define ZROCE_STAMP_SHIFT 10

enum zroce_sent_flags {
	ZROCE_SENT_REPLY	= BIT(0),	/* this PSN is a response's */
	ZROCE_SENT_AGAIN	= BIT(1),	/* its arrival does not say when it left */
	ZROCE_SENT_DELIVERED	= BIT(2),
	ZROCE_SENT_LOST		= BIT(3),
};

struct zroce_sent {
	u32 stamp : 24;			/* use zroce_sent_age() */
	u32 lane : 4;
	u32 flags : 4;
};

/* What a SACK says, beyond its cumulative PSN. */
struct zroce_sack {
	u32 psn;
	u8 bitmap[ZROCE_SACK_SIZE];	/* bit n, least first, for psn + n */
	bool echo;
	u8 lane;
	u32 token;			/* the stamp of the probe that it answers */
};

static inline u32 zroce_stamp(u64 ns)
{
	return ns >> ZROCE_STAMP_SHIFT;
}

static inline u64 zroce_stamps_to_ns(u32 stamps)
{
	return (u64)stamps << ZROCE_STAMP_SHIFT;
}

/* This wraps after 17 s, which can only delay a resend or cause one too many. */
static inline u32 zroce_sent_age(const struct zroce_sent *sent, u32 now)
{
	return (now - sent->stamp) & GENMASK(23, 0);
}

static inline struct zroce_sent *zroce_sent_at(const struct zroce_flight *flight, u32 psn)
{
	return &flight->board[psn % ZROCE_WINDOW];
}

static inline void zroce_flight_record(struct zroce_flight *flight, u32 psn, u32 count, u16 flags,
				       u64 now)
{
	struct zroce_sent sent = { zroce_stamp(now), flight->lane, flags };
	struct zroce_sent *board = flight->board;

	while (count--)
		board[psn++ % ZROCE_WINDOW] = sent;
}

/* How many more packets the network may be given. */
static inline int zroce_flight_room(const struct zroce_requester *req)
{
	const struct zroce_flight *flight = &req->flight;

	return flight->window - (req->nxt - req->una - flight->nr_delivered - flight->nr_lost);
}

/* Recovery has to fit within the QP's timeout. */
static inline u32 zroce_within_timeout(const struct zroce_qp *qp, u32 wait)
{
	u64 most = (qp->timeout >> ZROCE_STAMP_SHIFT) / 4;

	return most && most < wait ? most : wait;
}

/* How long to wait for news before probing. */
static inline u32 zroce_flight_patience(const struct zroce_qp *qp)
{
	const struct zroce_flight *flight = &qp->req.flight;
	u32 patience = zroce_stamp(10 * NSEC_PER_MSEC);

	if (flight->srtt)
		patience = flight->srtt + max3(4 * flight->rttvar, flight->srtt / 2,
					       zroce_stamp(500 * NSEC_PER_USEC));
	return zroce_within_timeout(qp, patience);
}

/* The packet @psn has asked for an answer. */
static inline void zroce_flight_time(struct zroce_flight *flight, u32 psn, u64 now)
{
	struct zroce_lane *lane = &flight->lanes[flight->lane];

	if (flight->timed & BIT(flight->lane))
		return;
	flight->timed |= BIT(flight->lane);
	lane->timed_psn = psn;
	lane->timed_at = zroce_stamp(now);
}

void zroce_flight_reset(struct zroce_qp *qp);
void zroce_flight_rewound(struct zroce_flight *flight);
void zroce_flight_measure(struct zroce_qp *qp, u64 now);
void zroce_flight_grow(struct zroce_qp *qp, u32 acked);
void zroce_flight_back_off(struct zroce_qp *qp, bool timeout);
bool zroce_flight_review(struct zroce_qp *qp, const struct zroce_sack *sack, u64 now);

#endif
