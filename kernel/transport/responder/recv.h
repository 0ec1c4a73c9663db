/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The receive request that a responder is filling. */
#ifndef ZROCE_RESPONDER_RECV_H
#define ZROCE_RESPONDER_RECV_H

#include "memory/region.h"
#include "queue/rq.h"

struct zroce_qp;

struct zroce_receiver {
	struct zroce_recv *recv;
	struct zroce_domain domain;	/* an SRQ has a PD of its own */
	bool taken;			/* recv holds a request that has not completed */
	bool flushed;			/* since the QP failed */
};

int zroce_recv_init(struct zroce_qp *qp);
void zroce_recv_cleanup(struct zroce_qp *qp);
void zroce_recv_reset(struct zroce_qp *qp);
enum zroce_take_result zroce_recv_take(struct zroce_qp *qp);
void zroce_recv_complete(struct zroce_qp *qp, struct zroce_cqe *cqe, bool solicited);
void zroce_recv_fail(struct zroce_qp *qp, u8 status);
void zroce_recv_flush(struct zroce_qp *qp);

#endif
