// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Deciding how many packets a half of a QP may send now, and if none, when it may.
 *
 *   sent        uses up the window, the slice of time that is booked, and the host's queue
 *   delivered   grows the window, up to what the path holds, and ends a pause
 *   lost        cuts the window, or pauses if it was this host or the peer that refused
 *   marked      cuts the rate, as DCQCN does (Zhu and others, SIGCOMM 2015)
 *
 * A link that loses a few packets in a hundred is no better for a small window, so loss usually
 * takes off a quarter, down to a floor. But heavy loss means that many QPs share a queue, which
 * may hold fewer packets than there are QPs. Then the window can fall below one packet, which
 * means a pause after each.
 *
 * As in BBR, a path holds what arrives at its best recent rate within its shortest round trip.
 * The window may be twice that, so that the rate can rise, and a quarter more once a queue shows
 * that the path is full.
 *
 * DCQCN needs no timer here: the periods that have passed are applied when the half next sends.
 * A period is a round trip at least, and the gain suits that. Senders book their time ahead, in
 * slices, so those who share a QP's or a device's limit get it by turns.
 */
#include <linux/math64.h>

#include "transport/recovery/rate.h"

#define FIRST_WINDOW		16
#define USUAL_FLOOR		16
#define USUAL_GROWTH		4
#define LEAST_ROOM		32
#define ONE_PACKET		64
#define MIN_FRACTION		2
#define MAX_PAUSE_NS		(NSEC_PER_SEC / 2)
#define MIN_LOSS_MEMORY		64
#define ALL_LOST		SZ_1M
#define HEAVY_LOSS		(ALL_LOST / 6)

#define BDP_ROUND_TRIPS		8
/* ACKs come for this many packets at a time. */
#define BDP_HEADROOM		64

#define ALPHA_ONE		BIT(16)
#define FIRST_ALPHA		(ALPHA_ONE / 4)
#define ALPHA_GAIN_SHIFT	5
/* In periods without a CNP: when the target starts to rise quickly, and when pacing ends. */
#define HYPER_INCREASE_AFTER	64
#define RELEASE_AFTER		160
#define PERIOD_PACKETS		4
#define MAX_PERIOD_NS		(50ULL * NSEC_PER_MSEC)
/* Where the first cut starts from if no round trip is known, and the highest target. */
#define LINE_RATE		400000000U

#define NS_KBPS_PER_BYTE	8000000ULL
#define SLICE_NS		(250 * NSEC_PER_USEC)
#define MAX_SLICE		SZ_64K
/* A sender that is late may catch up by this much. */
#define MIN_CATCH_UP_NS		(100 * NSEC_PER_USEC)
#define MAX_CATCH_UP_NS		(2 * NSEC_PER_MSEC)
/* From the IP header to the ICRC. */
#define PACKET_OVERHEAD		44

#define REFUSAL_PAUSE_NS	(50 * NSEC_PER_USEC)
#define MAX_REFUSAL_SHIFT	7

void zroce_rate_init(struct zroce_rate *rate, struct zroce_port *port, struct zroce_timer *timer,
		     struct zroce_pacer *qp_pacer, struct zroce_pacer *device_pacer)
{
	rate->port = port;
	rate->timer = timer;
	rate->qp_pacer = qp_pacer;
	rate->device_pacer = device_pacer;
}

/* The QP's attributes may have changed. What was booked under another limit no longer counts. */
void zroce_rate_configure(struct zroce_rate *rate, struct zroce_peer *peer, u8 mtu_shift,
			  u32 qp_limit)
{
	if (peer != rate->peer)
		zroce_peer_leave(rate->peer, &rate->waiter);
	if (qp_limit != rate->qp_limit) {
		atomic64_set(&rate->qp_pacer->free_at, 0);
		rate->slice = 0;
		rate->release_at = 0;
	}
	rate->peer = peer;
	rate->mtu_shift = mtu_shift;
	rate->qp_limit = qp_limit;
}

/* Nothing is in flight, and the next packet has @psn. */
void zroce_rate_reset(struct zroce_rate *rate, u32 psn)
{
	bool controlled = zroce_setting(rate->port, congestion_control);

	zroce_peer_leave(rate->peer, &rate->waiter);
	memset_startat(rate, 0, window);
	rate->window.size = controlled ? FIRST_WINDOW : ZROCE_BASE_WINDOW;
	rate->window.limit = ZROCE_BASE_WINDOW;
	rate->window.threshold = ZROCE_MAX_WINDOW;
	rate->window.una = psn;
}

/* Return: the window's limit, if the path has no more room. */
static u32 full_window(const struct zroce_window *window)
{
	u32 bdp = minmax_get(&window->bdp);

	return bdp + bdp / 4 + BDP_HEADROOM;
}

/* What the limit takes away was not lost to congestion, so it comes back quickly. */
static void limit_window(struct zroce_window *window, u32 limit)
{
	window->limit = clamp_t(u32, limit, ZROCE_BASE_WINDOW, ZROCE_MAX_WINDOW);
	if (window->size > window->limit) {
		window->threshold = max(window->threshold, window->size);
		window->size = window->limit;
	}
}

static void fit_window(struct zroce_window *window, const struct zroce_round_trip *trip, u32 now)
{
	u32 memory = BDP_ROUND_TRIPS * trip->time, bdp;

	/* Only a pause shows a longer route. While traffic flows, its own queue looks the same. */
	if (!window->least_rtt || trip->time < window->least_rtt ||
	    now - window->sampled_at > zroce_ns_to_us(ZROCE_IDLE_NS) + memory)
		window->least_rtt = trip->time;
	window->sampled_at = now;
	bdp = div_u64((u64)trip->arrivals * window->least_rtt, trip->time);
	minmax_running_max(&window->bdp, memory, now, bdp);
	limit_window(window, trip->arrivals - bdp > BDP_HEADROOM ? full_window(window) :
								   2 * minmax_get(&window->bdp));
}

/* Return: how far @count packets move the loss rate, if it has @distance to go. */
static u32 loss_step(const struct zroce_window *window, u32 distance, u32 count)
{
	/* The rate is an average over about this many packets. */
	u32 memory = max_t(u32, window->size / 4, MIN_LOSS_MEMORY);

	return distance * min(count, memory / 2) / memory;
}

/* Packets to add for each window delivered. A small window means that many share the path. */
static u32 growth(const struct zroce_window *window)
{
	/* A large one has long round trips, and would take too many of them to grow back. */
	if (window->size > ZROCE_BASE_WINDOW)
		return USUAL_GROWTH * window->size / ZROCE_BASE_WINDOW;
	return clamp_t(u32, window->size / 4, 1, USUAL_GROWTH);
}

/* All before @una have arrived. Return: how long to pause, in ns. */
static u64 grow_window(struct zroce_window *window, u32 una, u32 srtt)
{
	u32 count = una - window->una, fraction = ONE_PACKET - window->shortfall;

	window->una = una;
	if (likely(window->size == window->limit && !window->in_recovery))
		return 0;
	window->loss_rate -= loss_step(window, window->loss_rate, count);
	if (unlikely(window->shortfall)) {
		/* Grow by as much in each round trip, however few of them have a packet. */
		window->shortfall -= min3(window->shortfall, fraction, 2 * ONE_PACKET / fraction);
		return zroce_us_to_ns(srtt * window->shortfall / (ONE_PACKET - window->shortfall));
	}
	if (window->in_recovery && psn_before(una, window->recovery_psn))
		return 0;
	window->in_recovery = false;
	if (window->size < window->threshold)
		window->size = min3(window->size + count, window->threshold, window->limit);
	else
		window->credit += min(count, window->size) * growth(window);
	while (window->credit >= window->size && window->size < window->limit)
		window->credit -= window->size++;
	return 0;
}

/* During recovery, only heavy loss of packets that left after the last cut causes another. */
static void cut_window(struct zroce_rate *rate, const struct zroce_loss *loss, u32 now)
{
	struct zroce_window *window = &rate->window;
	bool heavy;

	/* The window may have overshot the path by far more than a cut takes off. */
	limit_window(window, min(window->limit, full_window(window)));
	window->loss_rate += loss_step(window, ALL_LOST - window->loss_rate, loss->count);
	heavy = window->loss_rate > HEAVY_LOSS;
	if ((window->in_recovery && (!heavy || (s32)(loss->sent_at - window->cut_at) < 0)) ||
	    !zroce_setting(rate->port, congestion_control))
		return;
	if (window->size == 1)
		window->shortfall = min_t(u32, (window->shortfall + ONE_PACKET) / 2,
					  ONE_PACKET - MIN_FRACTION);
	else if (heavy)
		window->size = max(window->size / (loss->count >= window->size ? 4 : 2), 1U);
	else if (window->size > USUAL_FLOOR)
		window->size = max_t(u32, window->size * 3 / 4, USUAL_FLOOR);
	window->credit = 0;
	window->in_recovery = true;
	window->threshold = 0;
	window->recovery_psn = loss->psn;
	window->cut_at = now;
	zroce_stat_inc(rate->port, loss_backoffs);
}

static u32 rate_of(u64 bytes, u64 ns)
{
	return min_t(u64, div64_u64(min_t(u64, bytes, U32_MAX) * NS_KBPS_PER_BYTE, ns), LINE_RATE);
}

/* A READ's responder knows no round trip, and takes the time to send a few packets. */
static u64 period_of(const struct zroce_rate *rate)
{
	u64 packets = PERIOD_PACKETS * NS_KBPS_PER_BYTE << rate->mtu_shift;

	return max((u64)zroce_setting(rate->port, dcqcn_period_us) * NSEC_PER_USEC,
		   rate->dcqcn.rtt ?: div_u64(packets, rate->dcqcn.rate));
}

/* The step is the same for fast and slow QPs, and comes even with a cut, which evens them out. */
static u32 additive_step(const struct zroce_rate *rate)
{
	return rate_of(BIT(rate->mtu_shift), period_of(rate)) / 2;
}

static void apply_quiet_periods(struct zroce_rate *rate, u64 now)
{
	struct zroce_dcqcn *dcqcn = &rate->dcqcn;

	while (dcqcn->rate && now >= dcqcn->period_start + period_of(rate)) {
		dcqcn->period_start += period_of(rate);
		dcqcn->alpha -= dcqcn->alpha >> ALPHA_GAIN_SHIFT;
		if (++dcqcn->quiet_periods > HYPER_INCREASE_AFTER)
			dcqcn->target += dcqcn->target / 8;
		else
			dcqcn->target += additive_step(rate);
		dcqcn->target = min(dcqcn->target, LINE_RATE);
		dcqcn->rate = (dcqcn->rate + dcqcn->target + 1) / 2;
		if (dcqcn->quiet_periods == RELEASE_AFTER)
			dcqcn->rate = 0;
	}
}

static void cut_rate(struct zroce_rate *rate, u64 rtt, u64 now)
{
	u32 floor = zroce_setting(rate->port, dcqcn_min_rate_mbps) * 1000, kbps = LINE_RATE;
	struct zroce_dcqcn *dcqcn = &rate->dcqcn;

	if (!dcqcn->rate) {
		dcqcn->alpha = FIRST_ALPHA;
		ewma_marked_rtt_init(&dcqcn->marked_rtt);
	}
	/* All who share a queue see the same round trip while it marks, so use only that. */
	if (rtt)
		ewma_marked_rtt_add(&dcqcn->marked_rtt, min(rtt, MAX_PERIOD_NS));
	dcqcn->rtt = ewma_marked_rtt_read(&dcqcn->marked_rtt);

	/* A cut from more than the window allows, or the QP has sent, would change nothing. */
	if (dcqcn->rtt)
		kbps = rate_of(rate->window.size << rate->mtu_shift, dcqcn->rtt);
	if (dcqcn->rate)
		kbps = min(kbps, rate_of(dcqcn->sent + MAX_SLICE, now - dcqcn->cut_at));
	dcqcn->rate = min_not_zero(max(kbps, floor), dcqcn->rate);

	kbps = min(dcqcn->rate + additive_step(rate), LINE_RATE);
	dcqcn->target = kbps;
	dcqcn->rate = max(kbps - (u32)mul_u64_u32_shr(kbps, dcqcn->alpha, 17), floor);
	dcqcn->alpha += (ALPHA_ONE - dcqcn->alpha) >> ALPHA_GAIN_SHIFT;
	dcqcn->cut_at = now;
	dcqcn->sent = 0;
}

static void pause_until(struct zroce_rate *rate, u64 until, bool long_pause)
{
	rate->paused_until = max(rate->paused_until, until);
	rate->long_pause = long_pause;
}

/* @packets with @bytes of payload have left. They have @psns PSNs, which for a READ is more. */
void zroce_rate_sent(struct zroce_rate *rate, u32 packets, u32 bytes, u32 psns, u64 now)
{
	bytes += packets * PACKET_OVERHEAD;
	rate->dcqcn.sent += bytes;
	rate->host_room -= bytes;
	if (unlikely(rate->paced))
		rate->slice -= bytes;
	/* No queue on a long path could take a whole window at once, so that takes a round trip. */
	if (unlikely(rate->window.size > ZROCE_BASE_WINDOW)) {
		u64 rtt = zroce_us_to_ns(rate->window.least_rtt);
		u64 catch_up = max_t(u64, rtt / 32, MIN_CATCH_UP_NS);

		rate->release_at = max_t(s64, rate->release_at, now - catch_up) +
				   div_u64(psns * rtt, rate->window.size);
	}
}

/*
 * All before @una have arrived. @trip is NULL unless it was measured, towards a peer that takes
 * large windows. For a sender that gets no ACKs, a packet has arrived once this host takes it.
 */
void zroce_rate_delivered(struct zroce_rate *rate, u32 una, u32 srtt,
			  const struct zroce_round_trip *trip, u64 now)
{
	u64 pause;

	if (trip) {
		fit_window(&rate->window, trip, zroce_ns_to_us(now));
		/* The path that cut the rate may be a slow one, which the QP has left since. */
		if (trip->among_paths)
			rate->dcqcn.rtt = min(rate->dcqcn.rtt, zroce_us_to_ns(srtt));
	}
	if (una == rate->window.una)
		return;
	rate->refusals = 0;
	/* A late response to an earlier request does not end an RNR wait. */
	if (likely(!rate->not_ready) || psn_before(rate->rnr_psn, una)) {
		rate->not_ready = false;
		rate->paused_until = 0;
	}
	pause = grow_window(&rate->window, una, srtt);
	if (unlikely(pause))
		pause_until(rate, now + min_t(u64, pause, MAX_PAUSE_NS), false);
}

void zroce_rate_lost(struct zroce_rate *rate, const struct zroce_loss *loss, u64 now)
{
	u64 delay = loss->delay;

	if (loss->cause == ZROCE_LOST_IN_NETWORK) {
		cut_window(rate, loss, zroce_ns_to_us(now));
		return;
	}
	if (loss->cause == ZROCE_LOST_NOT_READY) {
		rate->not_ready = true;
		rate->rnr_psn = loss->psn;
	} else if (now >= rate->paused_until) {
		delay += REFUSAL_PAUSE_NS << min_t(u32, rate->refusals, MAX_REFUSAL_SHIFT);
		rate->refusals += rate->refusals < U8_MAX;
	}
	pause_until(rate, now + delay, loss->delay >= TICK_NSEC);
	zroce_rate_paused(rate, now);
}

/* A CNP has come (A17.9.3). @rtt is the age of the oldest packet in flight in ns, or 0. */
void zroce_rate_marked(struct zroce_rate *rate, u64 rtt, u64 now)
{
	struct zroce_dcqcn *dcqcn = &rate->dcqcn;

	/* It must be meant for the QP's other half. */
	if (now > rate->asked_at + ZROCE_IDLE_NS)
		return;
	apply_quiet_periods(rate, now);
	dcqcn->quiet_periods = 0;
	dcqcn->period_start = now;
	if (!dcqcn->rate || now >= dcqcn->cut_at + period_of(rate))
		cut_rate(rate, rtt, now);
}

/* Return: whether nothing may be sent for now, in which case the timer has been set. */
bool zroce_rate_paused(struct zroce_rate *rate, u64 now)
{
	if (likely(now >= rate->paused_until))
		return false;
	if (rate->long_pause)
		zroce_timer_set(rate->timer, rate->paused_until, now);
	else
		zroce_timer_set_fine(rate->timer, rate->paused_until);
	return true;
}

/* Put the slice off until @pacer has time for @bytes. */
static void book(struct zroce_rate *rate, struct zroce_pacer *pacer, u32 bytes, u32 kbps, u64 now)
{
	s64 old = atomic64_read(&pacer->free_at), start;
	u64 catch_up, duration;

	if (!kbps)
		return;
	duration = div_u64(bytes * NS_KBPS_PER_BYTE, kbps);
	catch_up = clamp_t(u64, div_u64(MAX_SLICE * NS_KBPS_PER_BYTE, kbps), MIN_CATCH_UP_NS,
			   MAX_CATCH_UP_NS);
	do {
		start = max_t(s64, old, now - catch_up);
	} while (!atomic64_try_cmpxchg(&pacer->free_at, &old, start + duration));
	rate->release_at = max_t(s64, rate->release_at, start);
}

static void book_slice(struct zroce_rate *rate, u32 cap, u64 now)
{
	u32 own, bytes;

	apply_quiet_periods(rate, now);
	own = min_not_zero(rate->dcqcn.rate, rate->qp_limit);
	bytes = clamp_t(u64, div_u64((u64)min_not_zero(own, cap) * SLICE_NS, NS_KBPS_PER_BYTE),
			BIT(rate->mtu_shift), MAX_SLICE) - rate->slice;
	rate->slice += bytes;
	book(rate, rate->qp_pacer, bytes, own, now);
	book(rate, rate->device_pacer, bytes, cap, now);
}

static int window_room(const struct zroce_rate *rate, int wanted, u32 in_flight)
{
	int room = rate->window.size - in_flight;

	/* After an RNR NAK, find out with one packet whether the peer is ready. */
	if (unlikely(rate->not_ready))
		return !in_flight;
	if (in_flight == ZROCE_UNACKNOWLEDGED || room >= wanted)
		return wanted;
	/* A few packets would ask for an ACK, which frees as few again (RFC 9293, 3.8.6.2). */
	return rate->window.size == rate->window.limit && room < LEAST_ROOM ? 0 : room;
}

static int host_room(struct zroce_rate *rate, struct zroce_batch *batch, u64 now)
{
	/* What is still in the batch has not been counted. */
	if (rate->host_room <= 0 || rate->asked_at != now) {
		rate->asked_at = now;
		rate->host_room = zroce_batch_flush(batch) ? 0 :
				  rate->peer ? zroce_peer_room(rate->peer, &rate->waiter) : SZ_1G;
	}
	return (rate->host_room + BIT(rate->mtu_shift) - 1) >> rate->mtu_shift;
}

/*
 * Keep a packet that has no need of room from overtaking the half's earlier ones. A half that has
 * never asked for room has none of those, and stays free of any CPU.
 * Return: whether it may leave from this CPU. If not, the half is run on the one where they wait.
 */
bool zroce_rate_keep_order(struct zroce_rate *rate)
{
	return !rate->peer || rate->waiter.cpu < 0 || zroce_peer_waiter_follow(&rate->waiter);
}

/* This is the half's last chance to send, so it waits for no other CPU. */
void zroce_rate_waive_order(struct zroce_rate *rate)
{
	zroce_peer_waiter_move_here(&rate->waiter);
}

/**
 * zroce_rate_allow() - find how many packets may be added to a batch now
 * @rate: the half's controller
 * @batch: which this may send
 * @wanted: how many the half would send
 * @in_flight: packets in the network, or ZROCE_UNACKNOWLEDGED
 * @overdue: the next is the oldest, and is sent again. It holds up all the others, so it waits
 *           for neither the window nor this host's queues.
 * @now: the time at which the run began
 *
 * Return: how many. If none, an ACK, the timer or the waiter will run the half again.
 */
u32 zroce_rate_allow(struct zroce_rate *rate, struct zroce_batch *batch, u32 wanted,
		     u32 in_flight, bool overdue, u64 now)
{
	u32 cap = zroce_setting(rate->port, max_rate_mbps) * 1000;
	int count = unlikely(overdue) ? 1 : window_room(rate, wanted, in_flight);

	if (count <= 0 || batch->status || zroce_rate_paused(rate, now))
		return 0;
	rate->paced = rate->dcqcn.rate | rate->qp_limit | cap;
	if (unlikely(rate->paced)) {
		if (rate->slice <= 0)
			book_slice(rate, cap, now);
		count = min_t(int, count, psns_for(rate->slice, rate->mtu_shift));
	}
	if (unlikely(now < rate->release_at)) {
		zroce_timer_set_fine(rate->timer, rate->release_at);
		return 0;
	}
	if (unlikely(overdue))
		return zroce_rate_keep_order(rate);
	return min(count, host_room(rate, batch, now));
}
