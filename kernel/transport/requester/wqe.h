/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The life of a send request: it is fetched, started, sent and completed, all in order. */
#ifndef ZROCE_REQUESTER_WQE_H
#define ZROCE_REQUESTER_WQE_H

#include "queue/counter.h"
#include "queue/request.h"

struct zroce_qp;
struct zroce_run;

struct zroce_wqes {
	/* Indices in the send queue: sq.head <= next <= started <= sq.fetched. */
	u32 next;			/* none before this has a packet left to send */
	u32 started;			/* the first that has no PSNs yet */
	u32 end_psn;			/* the first PSN not given to a request */
	u32 nr_awaiting_reply;		/* started READs and atomics that have not completed */
	u32 nr_cancelled;		/* how many from started on a cancellation covers */
	bool halted;			/* one has failed, so start no more */
	bool draining;
	bool report_drained;
	struct zroce_waiter trigger;
};

/* Whether the consumer will see that @request has succeeded. */
#define zroce_wqe_is_seen(qp, request) ((request)->wqe.flags & ZROCE_SEND_SIGNALED || \
					(qp)->signal_all || (qp)->completions.counted)

void zroce_wqe_reset(struct zroce_qp *qp, u32 psn);
void zroce_wqe_drain(struct zroce_qp *qp, bool drain, bool report);
void zroce_wqe_cancel_triggered(struct zroce_qp *qp);

struct zroce_request *zroce_wqe_next(struct zroce_run *run, u32 psn);
void zroce_wqe_sent(struct zroce_qp *qp, const struct zroce_request *request, u32 psn);
struct zroce_request *zroce_wqe_with(const struct zroce_qp *qp, u32 psn);
void zroce_wqe_rewind(struct zroce_qp *qp, u32 psn);
void zroce_wqe_fail(struct zroce_qp *qp, struct zroce_request *request, u8 status);
bool zroce_wqe_complete(struct zroce_qp *qp);
void zroce_wqe_flush(struct zroce_qp *qp, bool head_failed);

#endif
