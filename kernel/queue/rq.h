/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A receive queue, a QP's own or shared. */
#ifndef ZROCE_QUEUE_RQ_H
#define ZROCE_QUEUE_RQ_H

#include <linux/spinlock.h>

#include "queue/ring.h"

struct ib_pd;
struct ib_srq;

struct zroce_rq {
	struct zroce_ring ring;
	u32 head;
	u32 max_sge;
	const struct ib_pd *pd;

	/* The rest is for an SRQ. A QP's own queue is under its responder's lock. */
	struct ib_srq *srq;
	spinlock_t lock;		/* guards ring, head and limit */
	u32 limit;
};

/* A receive request, copied out of its ring. */
struct zroce_recv {
	u64 wr_id;
	u32 length;
	u32 num_sge;
	struct zroce_sge sge[];
};

enum zroce_take_result {
	ZROCE_TAKEN,
	ZROCE_TAKEN_MALFORMED,		/* only its wr_id may be used */
	ZROCE_TAKE_EMPTY,
	ZROCE_TAKE_WILD,		/* the producer's tail is corrupt */
};

void zroce_rq_init(struct zroce_rq *rq, const struct ib_pd *pd, u32 entries, u32 max_sge);
void zroce_rq_reset(struct zroce_rq *rq);
enum zroce_take_result zroce_rq_take(struct zroce_rq *rq, struct zroce_recv *recv);
int zroce_rq_move(struct zroce_rq *rq, const struct zroce_ring *to);

#endif
