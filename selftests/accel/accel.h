/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the accelerator tests share. */
#ifndef SELFTESTS_ACCEL_H
#define SELFTESTS_ACCEL_H

#include <sys/mman.h>
#include <infiniband/zrocedv.h>

#include "../../tools/examples/stand_in.h"
#include "../lib/test.h"

#define DEPTH		32
#define SHARED_SIZE	(64 * KIB)

/* Runs a test on an ordinary QP and on a polled one. */
static const struct doorbell {
	const char *name;
	uint32_t flags;
} doorbells[] __maybe_unused = {
	{ "ordinary", 0 },
	{ "polled", ZROCE_QP_POLLED },
};

/* All that an accelerator is given. */
struct rings {
	struct zrocedv_wq sq, rq;
	struct zrocedv_cq send_cq, recv_cq;
	struct zroce_sge memory;
};

/* Registered memory that a stand-in shares. */
static inline struct buffer *shared_buffer(struct ibv_pd *pd, size_t length)
{
	struct buffer *buf = must(malloc(sizeof(*buf)));

	buf->data = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	expect(buf->data != MAP_FAILED);
	buf->length = length;
	buf->mr = must(ibv_reg_mr(pd, buf->data, length, ACCESS_ALL));
	return buf;
}

static inline struct ibv_qp *try_dv_create(struct endpoint *ep, uint32_t flags,
					   const struct qp_options *options)
{
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = options->type,
		.send_cq = options->send_cq ?:
			   must(ibv_create_cq(ep->context, 2 * options->depth, NULL, NULL, 0)),
		.recv_cq = must(ibv_create_cq(ep->context, 2 * options->depth, NULL, NULL, 0)),
		.srq = options->srq,
		.cap = { options->depth, options->depth, 1, 1, 64 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = ep->pd,
		.send_ops_flags = IBV_QP_EX_WITH_SEND |
				  (options->type == IBV_QPT_UD ? 0 : IBV_QP_EX_WITH_RDMA_WRITE),
	};

	return zrocedv_create_qp(ep->context, &attr, flags);
}

static inline struct qp *dv_create_with(struct endpoint *ep, uint32_t flags,
					const struct qp_options *options)
{
	struct qp *qp = qp_adopt(ep, must(try_dv_create(ep, flags, options)), options);

	qp->buf = shared_buffer(ep->pd, SHARED_SIZE);
	return qp;
}

#define dv_create(ep, flags, ...) \
	dv_create_with(ep, flags, QP_OPTIONS(.buffer = 0, .depth = DEPTH, __VA_ARGS__))

/* A QP of @a with @flags, connected to an ordinary one of @b. */
#define dv_pair(a, b, flags, ...) \
	qp_connect(dv_create(a, flags, __VA_ARGS__), dv_create(b, 0, __VA_ARGS__))

static inline struct rings rings_of(const struct qp *qp)
{
	struct rings rings = {
		.memory = { (uintptr_t)qp->buf->data, qp->buf->length, qp->buf->mr->lkey },
	};

	ok(zrocedv_query_qp(qp->qp, &rings.sq, &rings.rq));
	ok(zrocedv_query_cq(qp->send_cq, &rings.send_cq));
	ok(zrocedv_query_cq(qp->recv_cq, &rings.recv_cq));
	return rings;
}

/* For a ring with one producer and room to spare. */
static inline void *next_slot(const struct zrocedv_wq *wq)
{
	uint32_t index;

	return zrocedv_wq_reserve(wq, 1, &index) ? NULL : zrocedv_wq_slot(wq, index);
}

static inline void ring_all(const struct zrocedv_wq *wq)
{
	zrocedv_wq_ring(wq, wq->control->tail, wq->control->claimed - wq->control->tail);
}

static inline struct zrocedv_counter *new_counter(struct endpoint *ep)
{
	return must(zrocedv_create_counter(ep->context));
}

static inline struct zrocedv_counter *counter_on(struct qp *qp, uint32_t events)
{
	struct zrocedv_counter *counter = new_counter(qp->ep);

	ok(zrocedv_attach_counter(qp->qp, counter, events));
	return counter;
}

static inline uint64_t successes(const struct zrocedv_counter *counter)
{
	return zrocedv_counter_successes(counter->values);
}

static inline uint64_t failures(const struct zrocedv_counter *counter)
{
	return zrocedv_counter_failures(counter->values);
}

#define PIECE 64

/* Request @id WRITEs piece @id of the buffer to the same place at the peer. */
static inline void post_triggered(struct qp *qp, uint64_t id, struct zrocedv_counter *counter,
				  uint64_t threshold)
{
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp->qp);
	struct buffer *remote = qp->peer->buf;

	ibv_wr_start(ex);
	ex->wr_id = id;
	ex->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(ex, remote->mr->rkey, (uintptr_t)remote->data + id * PIECE);
	ibv_wr_set_sge(ex, qp->buf->mr->lkey, (uintptr_t)qp->buf->data + id * PIECE, PIECE);
	zrocedv_wr_set_trigger(ex, counter, threshold);
	ok(ibv_wr_complete(ex));
}

/* The driver has looked at all that was posted, and a round trip has passed since. */
static inline void settle(struct qp *qp)
{
	ok(zrocedv_notify_qp(qp->qp));
	post(qp->peer, .opcode = IBV_WR_RDMA_READ, .id = 999);
	expect_wc(qp->peer->send_cq, 999, IBV_WC_SUCCESS);
}

#endif
