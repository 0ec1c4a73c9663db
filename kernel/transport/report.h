/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a QP tells its consumer: completions, counters, events, and that it has failed. */
#ifndef ZROCE_TRANSPORT_REPORT_H
#define ZROCE_TRANSPORT_REPORT_H

#include "transport/qp.h"

void zroce_report_event(struct zroce_qp *qp, enum ib_event_type type);
void zroce_announce_send(struct zroce_qp *qp, const struct zroce_request *request, u8 status);
void zroce_report_recv(struct zroce_qp *qp, struct zroce_cqe *cqe, bool solicited);
void zroce_report_recv_error(struct zroce_qp *qp, u8 status);

/* These need the responder's lock. */
bool zroce_set_error(struct zroce_qp *qp);
void zroce_flush_recvs(struct zroce_qp *qp);
void zroce_fail(struct zroce_qp *qp, enum ib_event_type event);
void zroce_enter_error(struct zroce_qp *qp);

/* These need the requester's alone. */
void zroce_fail_send(struct zroce_qp *qp);
void zroce_fail_fatally(struct zroce_qp *qp);
void zroce_flush_sends(struct zroce_qp *qp);

/* Whether the consumer will see that @request has succeeded. */
static inline bool zroce_send_is_seen(const struct zroce_qp *qp,
				      const struct zroce_request *request)
{
	return request->wqe.flags & ZROCE_SEND_SIGNALED || qp->signal_all || qp->counted;
}

/* Complete the request at the head of the send queue. */
static inline void zroce_report_send(struct zroce_qp *qp, const struct zroce_request *request,
				     u8 status)
{
	qp->req.sq.head++;
	if (status || zroce_send_is_seen(qp, request))
		zroce_announce_send(qp, request, status);
}

static inline void zroce_count(struct zroce_qp *qp, u32 event, bool success)
{
	if (unlikely(qp->counted & event))
		zroce_counter_bump(qp->counters, qp->counter[__ffs(event)], success);
}

#endif
