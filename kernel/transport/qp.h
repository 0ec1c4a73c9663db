/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A QP is two halves, each run by whoever brings it an event: the poster's
 * doorbell, the receive softirq, an alarm or, for what exceeds a run's budget, a
 * work item. A half runs under its lock and RCU, with bottom halves off.
 *
 * Lock order: any one requester, then any one responder (the QP's own, or its
 * peer's on the local path), then regions, then CQs, SRQs and counters.
 *
 * Attributes change under both locks. The state changes under the responder's
 * lock at least, so a requester may see it turn to error at any moment. In RESET
 * a QP touches no ring, CQ, alarm or work item, which is how it is destroyed.
 */
#ifndef ZROCE_TRANSPORT_QP_H
#define ZROCE_TRANSPORT_QP_H

#include <rdma/ib_verbs.h>

#include "queue/counter.h"
#include "queue/cq.h"
#include "queue/rq.h"
#include "queue/sq.h"
#include "transport/alarm.h"
#include "transport/habit.h"
#include "transport/nic.h"
#include "transport/psn.h"

/* What one run of a half may move, in bytes, and the least that a request counts for. */
#define ZROCE_RUN_BUDGET	SZ_256K
#define ZROCE_REQUEST_COST	SZ_2K
/* Responses have no ACK clock, so a READ asks for at most this many at a time. */
#define ZROCE_READ_CHUNK	64
#define ZROCE_MAX_RD_ATOMIC	64
#define ZROCE_INFINITE_RNR	7
#define ZROCE_NR_COUNT_EVENTS	6

/* Early packets, in order of PSN. */
struct zroce_hold {
	struct list_head packets;
};

/* A half's share of the QP's rate: bytes that it may send from some time on. */
struct zroce_pace {
	s32 credit;
	u64 start;
};

/* Whether batches get through to the peer. */
struct zroce_batch_trial {
	u32 psn;			/* a batched packet whose fate will tell */
	bool running;
	bool passed;
	u8 failures;
};

struct zroce_gather {
	u64 until;			/* the end of this period; 0 outside one */
	u64 rang_at;
	u32 interval;			/* between the doorbells before, in ns */
	u32 first;			/* the period's first request */
	bool paid;			/* an earlier period of this stream has */
	struct zroce_habit habit;
};

struct zroce_lane {
	u32 timed_psn;
	u32 timed_at;
	u32 probed_at;
	u32 cost;			/* its recent round trips, fading with each turn */
	u8 turns;			/* these two since it was last measured */
	bool marked;
};

/* The packets in flight, and the network as they reveal it. Times are in stamps. */
struct zroce_flight {
	struct zroce_sent *board;	/* by PSN, for the whole window */
	u32 nr_delivered;		/* beyond una */
	u32 nr_lost;			/* and not yet resent */

	u32 srtt;			/* 0 until measured */
	u32 rttvar;
	u32 peak_rtt;			/* the longest of late, and when it was measured */
	u32 peak_at;
	u32 window;			/* in packets */
	u32 window_credit;
	u32 recovery_psn;
	bool reads_held;		/* behind a gap at the peer, by the last SACK */
	bool recovering;
	bool has_lost;			/* so the window grows slowly */
	u32 gap_psn;			/* the last to be overtaken, and when */
	u32 gap_at;
	u8 scattered;			/* nonzero while packets are arriving out of order */
	u8 spread;			/* nonzero while several paths are in use */
	u8 explorations;		/* since one found a path */
	u8 explored;			/* the turn of the last lane tried */
	u64 explore_at;

	u32 quantum;			/* packets between ACK requests and changes of lane */
	u32 on_lane;			/* packets since the last */
	u8 lane;
	u16 timed;			/* bitmaps of lanes */
	u16 suspect;			/* to be probed */
	u16 retired;
	u64 retired_probe_at;
	struct zroce_lane lanes[ZROCE_MAX_LANES];
};

struct zroce_requester {
	spinlock_t lock;		/* guards all of this */
	struct zroce_sq sq;

	/* What RESET clears. */
	struct_group(connection,
		/* Requests: sq.head <= next <= started <= sq.fetched. */
		u32 next;			/* the one that has nxt */
		u32 started;			/* the first that has no PSNs yet */
		u32 awaiting_reply;		/* how many of the started ones are */
		u32 cancel_count;		/* how many from started on a cancellation covers */
		bool halted;			/* one has failed, so start no more */
		bool draining;
		bool report_drained;

		/* PSNs: una <= acked, nxt <= max <= end. */
		u32 una;			/* the oldest that is not finished with */
		u32 acked;			/* the responder has executed all before this */
		u32 nxt;			/* the next to send */
		u32 max;			/* the first never sent */
		u32 end;			/* the first not given to a request */
		u32 reads;			/* READ and atomic packets not fully answered */
		bool unasked;			/* the last packet sent asked for no ACK */
		bool lending;			/* counts among the port's lenders */

		/* Since una last moved, which was to progress_psn. */
		u32 progress_psn;
		u8 retries;
		u8 rnr_retries;			/* saturates */
		u32 acked_at_rnr;
		u8 stalls;			/* sends that the stack refused */
		u8 probes;
		bool rewound;

		bool singly;			/* no batches before singly_psn */
		u32 singly_psn;
		u8 hellos;
		u32 chained;			/* bytes sent or asked for since a task ran it */
		u64 progress_at;
		u64 active_at;			/* when something was last sent or learned */
		u64 resume_at;			/* if set, send nothing before */
		bool lazy_resume;		/* and there is no hurry after it */
		u64 hello_at;
		u64 peer_revision;		/* the local path has found that it matches */
		struct zroce_gather gather;
		struct zroce_pace pace;
		struct zroce_batch_trial trial;
	);

	struct zroce_flight flight;
	struct zroce_hold hold;
	struct zroce_waiter waiter;
	struct zroce_alarm alarm;
};

/* A response that is owed and cannot be folded into an ACK. */
struct zroce_reply {
	union {
		u64 va;
		u64 original;
	};
	u32 psn;
	u32 rkey;
	u32 length;
	u32 sent;			/* packets so far */
	u32 msn;
	u8 lane;
	bool atomic;
	bool duplicate;
};

struct zroce_atomic_result {
	u64 original;
	u32 psn;
	bool valid;
};

struct zroce_responder {
	spinlock_t lock;		/* guards all of this */
	struct zroce_rq *rq;		/* own_rq, or an SRQ's */
	struct zroce_rq own_rq;
	struct zroce_domain recv_domain;	/* an SRQ has a PD of its own */
	struct zroce_recv *recv;

	/* What RESET clears. */
	struct_group(connection,
		bool has_recv;
		bool established;
		bool flush_due;			/* for the first time since the QP failed */
		u32 epsn;
		u32 msn;

		/* The message in progress. */
		u32 message;			/* ZROCE_PKT_SEND, ZROCE_PKT_WRITE or 0 */
		u32 offset;
		u32 length;			/* these three of a WRITE */
		u32 rkey;
		u64 va;

		/* What the peer is owed, after the replies. */
		u8 nak;				/* a syndrome, for epsn */
		u8 fault;			/* a verdict: the QP fails once its NAK has gone */
		u8 lane;
		u8 stalls;
		bool ack_due;
		bool sack_due;
		bool unacked;			/* an ACK is owed when the alarm rings */
		bool echo;
		u8 echo_lane;
		u32 echo_token;
		bool nak_sent;			/* early packets are dropped until epsn comes */

		/* An ACK that waits to ride with the application's answer. */
		u64 ride_by;			/* 0 for none; the requester peeks */
		u32 answered_to;		/* the requester's max at the last question */
		struct zroce_habit answering;

		u32 reply_count;		/* the size of both rings below */
		u32 reply_head;
		u32 reply_tail;
		u32 history_tail;
		struct zroce_pace pace;
		struct zroce_batch_trial trial;
	);

	struct zroce_reply *replies;
	struct zroce_atomic_result *history;
	struct zroce_hold hold;
	struct zroce_alarm alarm;
};

/* DCQCN and the rate limit, shared by the halves. Rates are in kbit/s. */
struct zroce_congestion {
	spinlock_t lock;		/* innermost; guards the fields up to free_at */
	u32 rate;			/* 0 while there is no congestion */
	u32 target;
	u32 alpha;
	u32 quiet_periods;
	u32 booked;			/* bytes since the last cut; saturates */
	u64 marked_rtt;			/* 0 if unknown */
	u64 period_start;
	u64 cut_at;
	atomic64_t free_at;		/* the pacer */
	u32 limit;
	u64 cnp_at;			/* when we last sent one; races are harmless */
};

struct zroce_qp {
	struct zroce_nic *nic;
	struct ib_qp *ibqp;
	enum ib_qp_state state;
	u32 qpn;
	u8 service;			/* ZROCE_OP_RC, _UC or _UD */
	bool signal_all;
	bool local;			/* the peer's address is this device's own */
	bool may_extend;
	bool extended;			/* either half sets it */
	bool cq_failed;			/* likewise */
	u8 mtu_shift;
	u8 retry_count;
	u8 rnr_retry;
	u8 min_rnr_timer;
	u8 max_rd_atomic;
	u8 max_dest_rd_atomic;
	u32 dest_qpn;
	u32 qkey;
	u32 access;
	u64 revision;			/* new whenever an attribute changes */
	u64 timeout;			/* in ns; 0 for none */
	struct zroce_path path;
	struct zroce_domain domain;
	struct zroce_cq *send_cq;
	struct zroce_cq *recv_cq;
	u64 kernel_qp;			/* for completions: ibqp, if it is no user's */

	struct zroce_counters *counters;	/* its context's; NULL in the kernel */
	struct zroce_counter *counter[ZROCE_NR_COUNT_EVENTS];
	u32 counted;			/* events that have a counter */

	struct zroce_requester req;
	struct zroce_responder resp;
	struct zroce_congestion congestion;
	struct work_struct work;
	struct list_head poller_node;
	u32 polled_tails;		/* these two are the poller's */
	bool polled_more;
	struct rcu_head rcu;
};

#define zroce_qp_count(qp, name) zroce_stat_inc(&(qp)->nic->port, name)

/* Nothing is in flight, and the next request starts at @psn. */
static inline void zroce_set_psns(struct zroce_requester *req, u32 psn)
{
	req->una = psn;
	req->acked = psn;
	req->nxt = psn;
	req->max = psn;
	req->end = psn;
	req->progress_psn = psn;
}

static inline u32 zroce_mtu(const struct zroce_qp *qp)
{
	return 1U << qp->mtu_shift;
}

/* How many packets, and so PSNs, @length bytes take. */
static inline u32 zroce_packets(const struct zroce_qp *qp, u32 length)
{
	return length ? ((length - 1) >> qp->mtu_shift) + 1 : 1;
}

static inline bool zroce_extended(const struct zroce_qp *qp)
{
	return READ_ONCE(qp->extended);
}

static inline bool zroce_qp_receives(const struct zroce_qp *qp)
{
	enum ib_qp_state state = READ_ONCE(qp->state);

	return state >= IB_QPS_RTR && state != IB_QPS_ERR;
}

static inline bool zroce_qp_sends(const struct zroce_qp *qp)
{
	enum ib_qp_state state = READ_ONCE(qp->state);

	return state == IB_QPS_RTS || state == IB_QPS_SQD;
}

/* Plain RC keeps to the source port that the flow label gives. */
static inline u16 zroce_source_port(const struct zroce_qp *qp, u8 lane)
{
	return zroce_extended(qp) ? zroce_port_of_lane(&qp->path, lane) : qp->path.source_port;
}

/* Run both halves soon. The workqueue is the fair queue of QPs. */
static inline void zroce_qp_schedule(struct zroce_qp *qp)
{
	queue_work(qp->nic->workqueue, &qp->work);
}

/* Under RCU. It may be in any state until a half is locked. */
static __always_inline struct zroce_qp *zroce_qp_find(struct zroce_nic *nic, u32 qpn)
{
	return zroce_table_object(&nic->qps, qpn, struct zroce_qp, qpn);
}

#endif
