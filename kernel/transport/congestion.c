// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * DCQCN without timers: the periods that have passed are applied when the QP
 * next sends. A period is a round trip at least, and the gain suits that.
 */
#include <linux/math64.h>

#include "transport/congestion.h"
#include "transport/lane.h"
#include "wire/tx.h"

#define ALPHA_ONE		BIT(16)
#define FIRST_ALPHA		(ALPHA_ONE / 4)
#define ALPHA_GAIN_SHIFT	5
/* After so many quiet periods, the target rises quickly; is forgotten. */
#define HYPER_AFTER		64
#define RELEASE_AFTER		160

#define PERIOD_PACKETS		4
#define MAX_PERIOD_NS		(50ULL * NSEC_PER_MSEC)
/* Where the first cut starts from if no round trip is known, and the highest target. */
#define LINE_RATE		400000000U

/* A reservation is this long at the present rate, and lateness is made up within limits. */
#define SLICE_NS		(250 * NSEC_PER_USEC)
#define MAX_SLICE		SZ_64K
#define MIN_CATCH_UP_NS		(100 * NSEC_PER_USEC)
#define MAX_CATCH_UP_NS		(2 * NSEC_PER_MSEC)

#define NS_KBPS_PER_BYTE	8000000ULL

static u64 time_to_send(u32 bytes, u32 rate)
{
	return div_u64(bytes * NS_KBPS_PER_BYTE, rate);
}

static u32 rate_of(u32 bytes, u64 ns)
{
	return min_t(u64, div64_u64(bytes * NS_KBPS_PER_BYTE, ns), LINE_RATE);
}

void zroce_congestion_reset(struct zroce_congestion *congestion)
{
	congestion->rate = 0;
	congestion->limit = 0;
	atomic64_set(&congestion->free_at, 0);
}

/* A READ's responder knows no round trip, and goes by its own pace. */
static u64 period_of(const struct zroce_qp *qp)
{
	const struct zroce_congestion *cc = &qp->congestion;
	u64 rtt = cc->marked_rtt;

	/* The marking path may be one that the QP has all but left. Stale values will do. */
	if (data_race(qp->req.flight.spread))
		rtt = min(rtt, zroce_stamps_to_ns(READ_ONCE(qp->req.flight.srtt)));
	return max((u64)zroce_setting(&qp->nic->port, dcqcn_period_us) * NSEC_PER_USEC,
		   rtt ?: time_to_send(PERIOD_PACKETS * zroce_mtu(qp), cc->rate));
}

/*
 * The round trip while the switch is marking is the same for all who share its
 * queue, and unlike a running average it does not collapse when that empties.
 */
static void measure_marked_rtt(struct zroce_qp *qp, u64 now)
{
	const struct zroce_requester *req = &qp->req;
	struct zroce_congestion *cc = &qp->congestion;
	u64 rtt;

	if (!cc->rate)
		cc->marked_rtt = 0;
	if (qp->service != ZROCE_OP_RC || !psn_before(req->acked, req->nxt))
		return;
	rtt = zroce_stamps_to_ns(zroce_sent_age(zroce_sent_at(&req->flight, req->acked),
						zroce_stamp(now)));
	rtt = min(rtt, MAX_PERIOD_NS);
	cc->marked_rtt = cc->marked_rtt ? (3 * cc->marked_rtt + rtt) / 4 : rtt;
}

/* The same for fast and slow QPs, and given even with a cut: that is what evens them out. */
static u32 additive_step(const struct zroce_qp *qp, u64 period)
{
	return rate_of(zroce_mtu(qp), period) / 2;
}

static void apply_quiet_periods(struct zroce_qp *qp, u64 now)
{
	struct zroce_congestion *cc = &qp->congestion;

	lockdep_assert_held(&cc->lock);
	while (cc->rate) {
		u64 period = period_of(qp);

		if (now < cc->period_start + period)
			return;
		cc->period_start += period;
		cc->alpha -= cc->alpha >> ALPHA_GAIN_SHIFT;
		if (++cc->quiet_periods > HYPER_AFTER)
			cc->target += cc->target / 8;
		else
			cc->target += additive_step(qp, period);
		cc->target = min(cc->target, LINE_RATE);
		WRITE_ONCE(cc->rate, cc->quiet_periods < RELEASE_AFTER ?
				     (cc->rate + cc->target + 1) / 2 : 0);
	}
}

static void cut_rate(struct zroce_qp *qp, u64 now)
{
	u32 floor = zroce_setting(&qp->nic->port, dcqcn_min_rate_mbps) * 1000, rate = LINE_RATE;
	struct zroce_congestion *cc = &qp->congestion;

	if (!cc->rate)
		cc->alpha = FIRST_ALPHA;
	measure_marked_rtt(qp, now);
	/* A cut from more than the window allows, or the QP has sent, would change nothing. */
	if (cc->marked_rtt)
		rate = rate_of(qp->req.flight.window * zroce_mtu(qp), cc->marked_rtt);
	if (cc->rate)
		rate = min(rate, rate_of(cc->booked + MAX_SLICE, now - cc->cut_at));
	WRITE_ONCE(cc->rate, min_not_zero(max(rate, floor), cc->rate));

	rate = min(cc->rate + additive_step(qp, period_of(qp)), LINE_RATE);
	cc->target = rate;
	WRITE_ONCE(cc->rate, max(rate - (u32)mul_u64_u32_shr(rate, cc->alpha, 17), floor));
	cc->alpha += (ALPHA_ONE - cc->alpha) >> ALPHA_GAIN_SHIFT;
	cc->cut_at = now;
	cc->booked = 0;
}

/* A CNP has come. The caller holds the requester's lock. */
void zroce_congestion_notified(struct zroce_qp *qp, u8 lane, u64 now)
{
	struct zroce_congestion *cc = &qp->congestion;

	if (!zroce_setting(&qp->nic->port, congestion_control)) {
		zroce_qp_count(qp, rp_cnp_ignored);
		return;
	}
	zroce_qp_count(qp, rp_cnp_handled);
	/* Avoiding the lane is enough if others are faster. */
	if (zroce_lane_lags(qp, lane))
		return;

	spin_lock(&cc->lock);
	apply_quiet_periods(qp, now);
	cc->quiet_periods = 0;
	cc->period_start = now;
	if (!cc->rate || now >= cc->cut_at + period_of(qp))
		cut_rate(qp, now);
	spin_unlock(&cc->lock);
}

/* The packets, which are for @qp, came marked CE. The caller holds either lock. */
void zroce_congestion_marked(struct zroce_qp *qp, const struct zroce_origin *origin,
			     const struct zroce_packet *packets, unsigned int count)
{
	struct zroce_port *port = &qp->nic->port;
	struct zroce_packet cnp = {
		.qpn = qp->service == ZROCE_OP_UD ? packets->src_qpn : qp->dest_qpn,
	};
	/* From the marked packet's port, which tells a zroce sender the lane. */
	struct zroce_path path = {
		.netns = origin->netns,
		.saddr = origin->daddr,
		.daddr = origin->saddr,
		.ifindex = origin->ifindex,
		.source_port = origin->source_port,
		.traffic_class = zroce_setting(port, cnp_dscp) << 2,
		.hop_limit = IPDEFTTL,
		.priority = zroce_setting(port, cnp_dscp) >> 3,
		.ipv4 = origin->ipv4,
	};
	struct zroce_batch *batch;
	u64 now = ktime_get_ns();

	/* Slowing a QP down would not make it send fewer ACKs or CNPs. */
	if (packets->flags & (ZROCE_PKT_CNP | ZROCE_PKT_EXT) ||
	    (packets->opcode == ZROCE_OP_ACK && count == 1))
		return;
	zroce_stat_add(port, np_ecn_marked_roce_packets, count);
	if (!zroce_setting(port, congestion_control) || origin->multicast ||
	    now - READ_ONCE(qp->congestion.cnp_at) <
	    (u64)zroce_setting(port, cnp_interval_us) * NSEC_PER_USEC)
		return;
	WRITE_ONCE(qp->congestion.cnp_at, now);
	zroce_packet_set_opcode(&cnp, ZROCE_OP_CNP);
	batch = zroce_batch_start(port, &path, path.source_port, true);
	zroce_batch_add(batch, &cnp, NULL);
	zroce_batch_flush(batch);
	if (!batch->status)
		zroce_stat_inc(port, np_cnp_sent);
}

static u32 slower(u32 a, u32 b)
{
	return min_not_zero(a, b);
}

/* Book @bytes on a pacer. Turns are booked ahead, so those who share it take them fairly. */
static u64 book(atomic64_t *free_at, u32 bytes, u32 rate, u64 now)
{
	u64 catch_up = clamp_t(u64, time_to_send(MAX_SLICE, rate), MIN_CATCH_UP_NS,
			       MAX_CATCH_UP_NS);
	s64 old = atomic64_read(free_at), start;

	do {
		start = max_t(s64, old, now - catch_up);
	} while (!atomic64_try_cmpxchg(free_at, &old, start + time_to_send(bytes, rate)));
	return start;
}

static void book_slice(struct zroce_qp *qp, struct zroce_pace *pace, u64 now)
{
	u32 cap = zroce_setting(&qp->nic->port, max_rate_mbps) * 1000;
	struct zroce_congestion *cc = &qp->congestion;
	u32 rate, bytes;

	spin_lock(&cc->lock);
	apply_quiet_periods(qp, now);
	rate = slower(cc->rate, cc->limit);
	bytes = clamp_t(u64, div_u64((u64)slower(rate, cap) * SLICE_NS, NS_KBPS_PER_BYTE),
			zroce_mtu(qp), MAX_SLICE) - pace->credit;
	cc->booked = min_t(u32, cc->booked + bytes, S32_MAX);
	spin_unlock(&cc->lock);

	pace->credit += bytes;
	pace->start = rate ? book(&cc->free_at, bytes, rate, now) : now;
	if (cap)
		pace->start = max_t(s64, pace->start, book(&qp->nic->cap_free_at, bytes, cap, now));
}

/* If so, the caller takes what it sends from pace->credit. If not, it waits for pace->start. */
bool zroce_pace_allows(struct zroce_qp *qp, struct zroce_pace *pace, u64 now)
{
	if (pace->credit <= 0)
		book_slice(qp, pace, now);
	return pace->start <= now;
}
