// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The requester's lock guards all of this. */
#include "transport/flight.h"
#include "transport/lane.h"

#define MIN_WINDOW		16
#define FIRST_WINDOW		64
#define GROWTH_PER_WINDOW	4
#define MIN_QUANTUM		4
#define MAX_QUANTUM		64
/* Over several paths, a lane's turn lasts about this long, so that all stay busy. */
#define SPREAD_TURN_NS		NSEC_PER_MSEC
#define MAX_SPREAD_QUANTUM	16
#define SILENT_PATIENCES	2
#define PEAK_ROUND_TRIPS	8

static void set_quantum(struct zroce_flight *flight)
{
	u32 quantum = min_t(u32, flight->window / 4, MAX_QUANTUM);

	if (flight->spread && flight->srtt)
		quantum = clamp_t(u32, flight->window * zroce_stamp(SPREAD_TURN_NS) / flight->srtt,
				  MIN_QUANTUM, min_t(u32, quantum, MAX_SPREAD_QUANTUM));
	flight->quantum = quantum;
}

void zroce_flight_reset(struct zroce_qp *qp)
{
	struct zroce_flight *flight = &qp->req.flight;

	*flight = (struct zroce_flight) {
		.board = flight->board,
		.window = zroce_setting(&qp->nic->port, congestion_control) ? FIRST_WINDOW :
									      ZROCE_WINDOW,
		.lane = zroce_lane_of_port(qp->path.source_port),
	};
	set_quantum(flight);
}

/* Everything in flight is to be sent again. */
void zroce_flight_rewound(struct zroce_flight *flight)
{
	flight->nr_delivered = 0;
	flight->nr_lost = 0;
	flight->reads_held = false;
	flight->timed = 0;
}

static void take_sample(struct zroce_qp *qp, struct zroce_lane *lane, u32 now)
{
	u32 rtt = clamp(now - lane->timed_at, 1U, zroce_stamp(10ULL * NSEC_PER_SEC));
	struct zroce_flight *flight = &qp->req.flight;
	s32 error = rtt - flight->srtt;

	zroce_lane_measured(lane, rtt);
	if (rtt > flight->peak_rtt || now - flight->peak_at > PEAK_ROUND_TRIPS * flight->peak_rtt) {
		flight->peak_rtt = rtt;
		flight->peak_at = now;
	}
	if (!flight->srtt) {
		WRITE_ONCE(flight->srtt, rtt);
		flight->rttvar = rtt / 2;
		return;
	}
	flight->rttvar += (s32)(abs(error) - flight->rttvar) / 4;
	WRITE_ONCE(flight->srtt, flight->srtt + error / 8);
	if (unlikely(flight->scattered)) {
		flight->scattered--;
		flight->spread -= !!flight->spread;
		set_quantum(flight);
	}
}

/* Call before sending more, while the board still has what was acknowledged. */
void zroce_flight_measure(struct zroce_qp *qp, u64 now)
{
	struct zroce_flight *flight = &qp->req.flight;
	unsigned long timed;

	for (timed = flight->timed; timed; timed &= timed - 1) {
		u8 index = __ffs(timed);
		struct zroce_lane *lane = &flight->lanes[index];
		u16 flags = zroce_sent_at(flight, lane->timed_psn)->flags;

		if (flags & (ZROCE_SENT_AGAIN | ZROCE_SENT_LOST)) {
			flight->timed &= ~BIT(index);
		} else if (psn_before(lane->timed_psn, qp->req.una) ||
			   flags & ZROCE_SENT_DELIVERED) {
			flight->timed &= ~BIT(index);
			take_sample(qp, lane, zroce_stamp(now));
		}
	}
}

void zroce_flight_grow(struct zroce_qp *qp, u32 acked)
{
	struct zroce_flight *flight = &qp->req.flight;

	if (flight->recovering && psn_before(qp->req.una, flight->recovery_psn))
		return;
	flight->recovering = false;
	if (flight->has_lost)
		flight->window_credit += min(acked, flight->window) * GROWTH_PER_WINDOW;
	else
		flight->window = min_t(u32, flight->window + acked, ZROCE_WINDOW);
	while (flight->window_credit >= flight->window && flight->window < ZROCE_WINDOW)
		flight->window_credit -= flight->window++;
	set_quantum(flight);
}

/* Once for each window that has a loss. */
void zroce_flight_back_off(struct zroce_qp *qp, bool timeout)
{
	struct zroce_flight *flight = &qp->req.flight;

	if ((flight->recovering && !timeout) || !zroce_setting(&qp->nic->port, congestion_control))
		return;
	flight->recovering = true;
	flight->has_lost = true;
	flight->recovery_psn = qp->req.max;
	flight->window = max_t(u32, flight->window * (timeout ? 1 : 3) / 4, MIN_WINDOW);
	flight->window_credit = 0;
	set_quantum(flight);
	zroce_qp_count(qp, loss_backoffs);
}

/* The departure of the latest packet known to have arrived: by lane, and on any. */
struct evidence {
	u32 stamp[ZROCE_MAX_LANES + 1];
	u32 known;
};

#define ANY_LANE ZROCE_MAX_LANES

static bool overtaken(const struct evidence *evidence, u32 lane, u32 stamp)
{
	return evidence->known & BIT(lane) && (s32)(evidence->stamp[lane] - stamp) >= 0;
}

static void note_on(struct evidence *evidence, u32 lane, u32 stamp)
{
	if (!overtaken(evidence, lane, stamp)) {
		evidence->stamp[lane] = stamp;
		evidence->known |= BIT(lane);
	}
}

struct review {
	struct zroce_qp *qp;
	const struct zroce_sack *sack;
	u32 now;
	u32 patience;
	struct evidence requests;	/* that reached the responder */
	struct evidence replies;	/* that reached us */
	bool news;
	bool silent;			/* a lane has newly fallen so */
};

static bool held_by_peer(const struct zroce_sack *sack, u32 psn)
{
	u32 bit = sack ? psn - sack->psn : ZROCE_WINDOW;

	return bit < ZROCE_WINDOW && sack->bitmap[bit / 8] & BIT(bit % 8);
}

static u32 departure(const struct review *review, const struct zroce_sent *sent)
{
	return review->now - zroce_sent_age(sent, review->now);
}

static void note_arrival(struct review *review, const struct zroce_sent *sent, bool reply)
{
	u32 stamp = departure(review, sent);

	if (sent->flags & ZROCE_SENT_AGAIN)
		return;
	note_on(&review->requests, sent->lane, stamp);
	note_on(&review->requests, ANY_LANE, stamp);
	if (reply)
		note_on(&review->replies, sent->lane, stamp);
}

/* Whether to ask @sent's lane what became of it. */
static bool worth_a_probe(const struct review *review, const struct zroce_sent *sent, bool executed)
{
	const struct zroce_flight *flight = &review->qp->req.flight;
	u32 probed_at = flight->lanes[sent->lane].probed_at;

	if ((s32)(probed_at - departure(review, sent)) > 0 && (s32)(review->now - probed_at) >= 0)
		return review->now - probed_at > flight->srtt;
	/* Until a READ has arrived, those behind it wait, and no data flows. */
	return zroce_sent_age(sent, review->now) > flight->srtt ||
	       (sent->flags & ZROCE_SENT_REPLY && !executed);
}

/*
 * One lane keeps its order, so a packet that a later one on its lane has
 * overtaken is lost. If that was on another lane, a probe can settle it. A lane
 * that stays silent for long is retired.
 */
static void judge(struct review *review, struct zroce_sent *sent, bool executed)
{
	struct zroce_flight *flight = &review->qp->req.flight;
	u32 stamp = departure(review, sent), age = review->now - stamp;

	if (!overtaken(executed ? &review->replies : &review->requests, sent->lane, stamp)) {
		if (!overtaken(&review->requests, ANY_LANE, stamp))
			return;
		if (age < SILENT_PATIENCES * review->patience) {
			if (worth_a_probe(review, sent, executed))
				flight->suspect |= BIT(sent->lane);
			return;
		}
		flight->lanes[sent->lane].cost = ZROCE_LANE_PENALTY * age;
		if (!(flight->retired & BIT(sent->lane)))
			review->silent = true;
	} else {
		zroce_flight_back_off(review->qp, false);
	}
	sent->flags |= ZROCE_SENT_LOST;
}

static void review_packet(struct review *review, u32 psn, struct zroce_sent *sent)
{
	bool executed = psn_before(psn, review->qp->req.acked);
	bool held = !executed && held_by_peer(review->sack, psn);
	bool reply = sent->flags & ZROCE_SENT_REPLY;

	if (!reply && (executed || held) && !(sent->flags & ZROCE_SENT_DELIVERED)) {
		sent->flags = (sent->flags & ~ZROCE_SENT_LOST) | ZROCE_SENT_DELIVERED;
		review->news = true;
	}
	if (sent->flags & ZROCE_SENT_DELIVERED) {
		note_arrival(review, sent, reply);
	} else if (held) {
		/* A READ that waits behind a gap: its responses have yet to leave. */
		review->qp->req.flight.reads_held = true;
		note_arrival(review, sent, false);
		sent->stamp = review->now;
		sent->flags = ZROCE_SENT_REPLY | ZROCE_SENT_AGAIN;
	} else if (!(sent->flags & ZROCE_SENT_LOST)) {
		judge(review, sent, executed);
	}
}

static void note_gap(struct zroce_flight *flight, u32 psn, u32 now)
{
	if (flight->gap_psn != psn) {
		flight->gap_psn = psn;
		flight->gap_at = now;
	}
	flight->scattered = U8_MAX;
}

/*
 * The gap that the last review saw has lasted until now. GRO reorders lanes
 * too, but only for a moment: a gap that lasts shows that paths differ.
 */
static void time_gap(struct zroce_flight *flight, u32 now)
{
	if (now - flight->gap_at > flight->srtt / 16 &&
	    !(zroce_sent_at(flight, flight->gap_psn)->flags & (ZROCE_SENT_LOST | ZROCE_SENT_AGAIN)))
		flight->spread = U8_MAX;
}

/* A probe that has overtaken most of the data, in half its time, has found a path with room. */
static void note_echo(struct zroce_qp *qp, const struct zroce_sack *sack, u32 now)
{
	u32 una = qp->req.una, count = qp->req.nxt - una, rtt = now - sack->token;
	struct zroce_flight *flight = &qp->req.flight;
	const struct zroce_sent *oldest = zroce_sent_at(flight, una);

	if (count < ZROCE_WORTH_SPREADING || flight->nr_delivered || oldest->lane == sack->lane ||
	    oldest->flags & ~ZROCE_SENT_REPLY ||
	    rtt > min(zroce_sent_age(oldest, now), flight->srtt) / 2 ||
	    rtt > zroce_sent_age(zroce_sent_at(flight, una + count * 3 / 4), now))
		return;
	flight->lanes[sack->lane].cost = rtt;
	flight->scattered = U8_MAX;
	flight->spread = U8_MAX;
	flight->explorations = 0;
	set_quantum(flight);
}

/* Bring the board up to date, with a SACK or without. Return: whether more has arrived. */
bool zroce_flight_review(struct zroce_qp *qp, const struct zroce_sack *sack, u64 now)
{
	struct zroce_requester *req = &qp->req;
	struct zroce_flight *flight = &req->flight;
	struct review review = {
		.qp = qp,
		.sack = sack,
		.now = zroce_stamp(now),
		/* An empty path gives most of the samples, so srtt says little of a full one. */
		.patience = max(zroce_flight_patience(qp),
				zroce_within_timeout(qp, 2 * flight->peak_rtt)),
	};
	u32 psn;

	if (sack && sack->echo) {
		note_echo(qp, sack, review.now);
		/* Data may have followed the probe within the same stamp. */
		note_on(&review.requests, sack->lane, sack->token - 1);
		note_on(&review.requests, ANY_LANE, sack->token - 1);
		note_on(&review.replies, sack->lane, sack->token - 1);
	}
	if (flight->spread && flight->nr_delivered)
		time_gap(flight, review.now);
	flight->nr_delivered = 0;
	flight->nr_lost = 0;
	flight->reads_held &= !sack;
	/* Newest first, so that each packet meets the evidence of those after it. */
	for (psn = req->nxt; psn-- != req->una;) {
		struct zroce_sent *sent = zroce_sent_at(flight, psn);

		review_packet(&review, psn, sent);
		flight->nr_delivered += !!(sent->flags & ZROCE_SENT_DELIVERED);
		flight->nr_lost += !!(sent->flags & ZROCE_SENT_LOST);
	}
	if (review.silent)
		zroce_lanes_retire(qp, sack ? BIT(sack->lane) : review.replies.known);
	if (flight->nr_delivered)
		note_gap(flight, req->una, review.now);
	return review.news;
}
