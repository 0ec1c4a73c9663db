// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What to send next, and when to run again. The requester's deadlines:
 *
 *   resume   the end of an RNR wait, or of a pause after the stack refused an skb
 *   pace     the start of the slice that the pacer has booked
 *   gather   the end of a period in which small requests need no doorbell
 *   probe    with the extension, a round trip after the last sign of life
 *   timeout  the QP's timeout after the last progress
 */
#include "transport/completer.h"
#include "transport/congestion.h"
#include "transport/gather.h"
#include "transport/lane.h"
#include "transport/local.h"
#include "transport/payload.h"
#include "transport/reply.h"
#include "transport/report.h"
#include "transport/requester.h"
#include "transport/start.h"
#include "transport/transmit.h"

#define STALL_NS		(50 * NSEC_PER_USEC)
#define MAX_STALL_SHIFT		7
/* UC and UD give up a packet that the stack has refused this often. */
#define MAX_STALLS		10
#define MAX_HELLOS		6
#define HELLO_INTERVAL_NS	(20 * NSEC_PER_MSEC)
#define MAX_PROBE_SHIFT		10
#define LAZY_ACK_NS		(3 * TICK_NSEC)
#define RETIRED_PROBE_NS	(50 * NSEC_PER_MSEC)

enum stop {
	STOP_IDLE,			/* the send queue is empty */
	STOP_WAITING,			/* a packet, an alarm or a counter will run it again */
	STOP_NEEDS_ACK,			/* likewise, but it must be sure to get one */
	STOP_BUDGET,
};

static bool local_path_open(const struct zroce_qp *qp)
{
	const struct zroce_port *port = &qp->nic->port;

	return zroce_setting(port, local_path) && !qp->congestion.limit &&
	       !zroce_port_injecting(port);
}

static void skip_datagram(struct zroce_requester *req)
{
	req->nxt++;
	if (psn_before(req->max, req->nxt))
		req->max = req->nxt;
}

static bool send_datagram(struct zroce_run *run, struct zroce_request *request)
{
	struct zroce_qp *qp = run->qp;
	const struct zroce_destination *to = xa_load(&qp->nic->destinations,
						     request->wqe.ah_number);
	bool local;

	if (unlikely(!to || (to->pd != qp->domain.pd && !qp->kernel_qp))) {
		request->status = IB_WC_LOC_QP_OP_ERR;
		return false;
	}
	local = to->local && local_path_open(qp);
	if (likely(!local && request->length <= READ_ONCE(qp->nic->mtu)))
		return zroce_transmit_datagram(run, request, &to->path);

	zroce_batch_flush(run->batch);
	if (run->batch->status)
		return false;
	run->budget -= max_t(u32, min(request->length, ZROCE_MAX_PAYLOAD), ZROCE_REQUEST_COST);
	/* C10-93.1.1: above the MTU there is neither a packet nor an error. */
	if (request->length > READ_ONCE(qp->nic->mtu))
		zroce_qp_count(qp, tx_drop_too_big);
	else
		zroce_local_datagram(qp, request, &to->path);
	if (request->status)
		return false;
	skip_datagram(&qp->req);
	return true;
}

static noinline void say_hello(struct zroce_run *run)
{
	struct zroce_requester *req = &run->qp->req;

	if (run->batch->skb || run->batch->status || run->now < req->hello_at)
		return;
	/* The first goes twice: if it is lost, the next loss costs a whole window. */
	if (!req->hellos)
		zroce_transmit_probe(run, ZROCE_OP_HELLO, req->flight.lane);
	req->hello_at = run->now + (HELLO_INTERVAL_NS << 2 * req->hellos++);
	zroce_transmit_probe(run, ZROCE_OP_HELLO, req->flight.lane);
}

static bool send_connected(struct zroce_run *run, struct zroce_request *request)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;

	if (qp->local && req->una == req->max && local_path_open(qp)) {
		int moved = zroce_local_connected(qp, request, run->now);

		if (likely(moved >= 0)) {
			run->budget -= max(moved, ZROCE_REQUEST_COST);
			return !req->resume_at && zroce_qp_sends(qp);
		}
	}
	if (unlikely(qp->may_extend != zroce_extended(qp)) && req->hellos < MAX_HELLOS)
		say_hello(run);
	return zroce_transmit_connected(run, request);
}

static enum stop send_requests(struct zroce_run *run)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;

	if (unlikely(req->flight.nr_lost) && !zroce_transmit_lost(run))
		return STOP_WAITING;
	for (;;) {
		struct zroce_request *request;

		if (run->budget <= 0)
			return STOP_BUDGET;
		if (req->next == req->started) {
			switch (zroce_start_request(qp)) {
			case ZROCE_STARTED:
				break;
			case ZROCE_START_IDLE:
				return STOP_IDLE;
			case ZROCE_START_NEEDS_ACK:
				return STOP_NEEDS_ACK;
			case ZROCE_START_WAITING:
				return STOP_WAITING;
			}
		}
		request = zroce_sq_request(&req->sq, req->next);
		if (unlikely(request->status) && !request->cancelled)
			return STOP_NEEDS_ACK;
		if (unlikely(req->nxt == request->end_psn)) {
			run->budget -= ZROCE_REQUEST_COST;
		} else if (qp->service == ZROCE_OP_UD ? !send_datagram(run, request) :
							!send_connected(run, request)) {
			return STOP_NEEDS_ACK;
		}
		/* The local path has completed the request, and moved on, by itself. */
		if (req->next != req->started &&
		    req->nxt == zroce_sq_request(&req->sq, req->next)->end_psn)
			req->next++;
	}
}

/* The stack did not take the batch. Return: whether to wait, and then send it again. */
static noinline bool stalled(struct zroce_run *run)
{
	bool busy = run->batch->status == ZROCE_TX_BUSY;
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;

	if (qp->service != ZROCE_OP_RC && (!busy || req->stalls >= MAX_STALLS))
		return false;
	/* RC's timeout runs meanwhile, so a queue that never drains still fails the QP. */
	zroce_rewind(qp, run->batch->first_psn);
	req->resume_at = run->now + (STALL_NS << (busy ? min_t(u8, req->stalls, MAX_STALL_SHIFT) :
							 MAX_STALL_SHIFT));
	req->lazy_resume = !busy;
	/* The queue may be too short for any batch. */
	if (req->stalls) {
		req->singly = true;
		req->singly_psn = req->max;
	}
	req->stalls += req->stalls < U8_MAX;
	if (qp->service == ZROCE_OP_RC) {
		req->flight.timed = 0;
		zroce_flight_back_off(qp, false);
	}
	return true;
}

/* Return: whether there is now reason to try for more. */
static bool finish_batch(struct zroce_run *run, enum stop stop)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;
	u32 head = req->sq.head;
	bool dropped = false;

	if (run->batch->skb) {
		if (READ_ONCE(qp->resp.ride_by))
			zroce_reply_ride(qp, run->batch);
		zroce_batch_flush(run->batch);
	} else if (head == req->started) {
		/* Nothing is under way: the local path has done it all. */
		return false;
	}
	if (unlikely(!zroce_qp_sends(qp)))
		return false;
	if (unlikely(run->batch->status))
		dropped = !stalled(run);
	if (qp->service == ZROCE_OP_RC)
		zroce_trial_sent(&req->trial, run->batch);
	else
		req->acked = req->nxt;
	if (head != req->started) {
		u64 resume_at = req->resume_at;

		zroce_complete(qp, run->now);
		req->resume_at = resume_at;
	}
	return !req->resume_at && stop == STOP_NEEDS_ACK && (dropped || head != req->sq.head);
}

static u64 probe_deadline(const struct zroce_qp *qp)
{
	u64 wait = zroce_stamps_to_ns(zroce_flight_patience(qp));
	const struct zroce_requester *req = &qp->req;

	/* Silence means more when something is known to be missing. */
	if (req->flight.nr_delivered || (req->flight.reads_held && req->acked == req->una))
		wait /= 4;
	return req->active_at + (wait << min_t(u8, req->probes, MAX_PROBE_SHIFT)) +
	       (req->unasked ? LAZY_ACK_NS : 0);
}

static noinline void probe_lanes(struct zroce_run *run)
{
	struct zroce_flight *flight = &run->qp->req.flight;
	unsigned long lanes = flight->suspect, lane;

	if (flight->retired && run->now >= flight->retired_probe_at) {
		flight->retired_probe_at = run->now + RETIRED_PROBE_NS;
		lanes |= flight->retired;
	}
	flight->suspect = 0;
	for_each_set_bit(lane, &lanes, ZROCE_MAX_LANES)
		zroce_transmit_probe(run, ZROCE_OP_PROBE, lane);
}

static void watch_flight(struct zroce_run *run, enum stop stop)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;

	if (qp->timeout)
		zroce_alarm_set(&req->alarm, run->now, req->progress_at + qp->timeout);
	if (!zroce_extended(qp) || req->resume_at)
		return;
	if (unlikely(stop == STOP_NEEDS_ACK && req->unasked)) {
		zroce_transmit_probe(run, ZROCE_OP_PROBE, req->flight.lane);
		req->unasked = false;
	}
	if (req->nxt - req->una >= ZROCE_WORTH_SPREADING && run->now >= req->flight.explore_at &&
	    !req->flight.spread && req->flight.srtt)
		zroce_lanes_explore(qp, run->now);
	if (unlikely(req->flight.suspect | req->flight.retired))
		probe_lanes(run);
	/* A precise timer is worth its cost once the network has shown that it loses packets. */
	if (unlikely(req->flight.scattered || req->probes))
		zroce_alarm_set_fine(&req->alarm, probe_deadline(qp));
	else
		zroce_alarm_set(&req->alarm, run->now, probe_deadline(qp));
}

static bool resting(struct zroce_requester *req, u64 now)
{
	if (likely(!req->resume_at))
		return false;
	if (now >= req->resume_at) {
		req->resume_at = 0;
		req->active_at = now;
		return false;
	}
	if (req->lazy_resume)
		zroce_alarm_set(&req->alarm, now, req->resume_at);
	else
		zroce_alarm_set_fine(&req->alarm, req->resume_at);
	return true;
}

static bool gathers(struct zroce_run *run)
{
	bool one_small = run->packets == 1 && run->budget == ZROCE_RUN_BUDGET - ZROCE_REQUEST_COST;

	return (one_small || run->qp->req.gather.until) &&
	       zroce_gather(run->qp, one_small, run->now);
}

static noinline void run_stopped(struct zroce_qp *qp)
{
	enum ib_qp_state state = READ_ONCE(qp->state);

	if (state == IB_QPS_ERR || state == IB_QPS_SQE)
		zroce_flush_sends(qp);
}

bool zroce_requester_run(struct zroce_qp *qp, u64 now)
{
	struct zroce_run run = {
		.qp = qp,
		.now = now,
		.budget = ZROCE_RUN_BUDGET,
		.paced = zroce_paced(qp),
	};
	struct zroce_requester *req = &qp->req;
	enum stop stop = STOP_WAITING;

	lockdep_assert_held(&req->lock);
	while (zroce_qp_sends(qp) && !resting(req, now)) {
		run.batch = zroce_batch_start(&qp->nic->port, &qp->path, 0, false);
		run.steered = false;
		stop = send_requests(&run);
		if (finish_batch(&run, stop) || unlikely(req->resume_at))
			continue;
		if (stop != STOP_IDLE || gathers(&run) || zroce_sq_go_idle(&req->sq) ||
		    READ_ONCE(qp->state) != IB_QPS_RTS)
			break;
	}
	if (unlikely(!zroce_qp_sends(qp))) {
		run_stopped(qp);
		return false;
	}
	if (stop != STOP_IDLE)
		zroce_sq_stay_busy(&req->sq);
	if (req->una != req->max && qp->service == ZROCE_OP_RC)
		watch_flight(&run, stop);
	req->chained += ZROCE_RUN_BUDGET - run.budget;
	return stop == STOP_BUDGET;
}

/* The alarm has rung. Follow with a run, which sends any probes and sets it again. */
void zroce_requester_expire(struct zroce_qp *qp, u64 now)
{
	struct zroce_requester *req = &qp->req;

	if (!zroce_qp_sends(qp) || qp->service != ZROCE_OP_RC || req->una == req->max)
		return;
	/* Waiting for our own pacer, with nothing on its way, is not the peer's silence. */
	if (req->una == req->nxt && !req->stalls)
		req->progress_at = max(req->progress_at, now);
	if (qp->timeout && now >= req->progress_at + qp->timeout) {
		zroce_completer_timeout(qp, now);
	} else if (zroce_extended(qp) && !req->resume_at && now >= probe_deadline(qp)) {
		/* The lane that the tail took settles its fate. If that is dead, any other will. */
		if (req->probes || req->flight.spread || req->una == req->nxt)
			req->flight.suspect |= zroce_lanes(qp);
		else
			req->flight.suspect |= BIT(zroce_sent_at(&req->flight, req->nxt - 1)->lane);
		zroce_qp_count(qp, tail_probes);
		req->probes += req->probes < U8_MAX;
		req->active_at = now;
		req->unasked = false;
	}
}
