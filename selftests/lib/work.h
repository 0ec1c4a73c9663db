/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Posting work and waiting for its completion. */
#ifndef SELFTESTS_WORK_H
#define SELFTESTS_WORK_H

#include "qp.h"

/* A request with one SGE, or none if it has no length. An atomic's is 8 bytes. */
struct request {
	enum ibv_wr_opcode opcode;
	uint64_t id;
	unsigned int flags;		/* IBV_SEND_*; signalled unless quiet */
	bool quiet;
	size_t length;
	size_t offset, remote_offset;
	struct buffer *local, *remote;	/* NULL for the QP's own and its peer's */
	uint32_t lkey, rkey;		/* 0 for those buffers' */
	uint32_t imm;			/* in host order, or the key to invalidate */
	uint64_t compare_add, swap;
};

#define REQUEST(...) (&(struct request){ __VA_ARGS__ })

/* For a test that chains requests, or changes one before posting it. */
void build_send(const struct qp *qp, const struct request *request, struct ibv_send_wr *wr,
		struct ibv_sge *sge);

/* These return what the verb returned. */
int try_post_wr(struct qp *qp, struct ibv_send_wr *wr);
int try_post(struct qp *qp, const struct request *request);
int try_post_recv(struct qp *qp, const struct request *request);	/* or to its SRQ */

#define post(qp, ...) ok(try_post(qp, REQUEST(__VA_ARGS__)))
#define post_recv(qp, ...) ok(try_post_recv(qp, REQUEST(__VA_ARGS__)))

struct ibv_wc next_wc(struct ibv_cq *cq);
struct ibv_wc expect_wc(struct ibv_cq *cq, uint64_t id, enum ibv_wc_status status);
void expect_no_wc(struct ibv_cq *cq);

/* Waits for the CQ's event on its channel and acknowledges it. */
void expect_cq_event(struct ibv_cq *cq);

/* One SEND to the peer, from and to the start of their buffers, checked at both ends. */
void expect_send_works(struct qp *qp, size_t length);

#define next_wc(...) MARKED(next_wc(__VA_ARGS__))
#define expect_wc(...) MARKED(expect_wc(__VA_ARGS__))
#define expect_no_wc(...) MARKED(expect_no_wc(__VA_ARGS__))
#define expect_cq_event(...) MARKED(expect_cq_event(__VA_ARGS__))
#define expect_send_works(...) MARKED(expect_send_works(__VA_ARGS__))

#endif
