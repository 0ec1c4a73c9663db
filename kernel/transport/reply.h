/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What an RC responder sends, in order: replies, then an ACK, a SACK or a NAK. */
#ifndef ZROCE_TRANSPORT_REPLY_H
#define ZROCE_TRANSPORT_REPLY_H

#include "transport/qp.h"

struct zroce_batch;

void zroce_reply_run(struct zroce_qp *qp);
void zroce_reply_ride(struct zroce_qp *qp, struct zroce_batch *batch);
void zroce_reply_cancel_from(struct zroce_qp *qp, u32 psn);

static inline bool zroce_replies_pending(const struct zroce_responder *resp)
{
	return resp->reply_head != resp->reply_tail;
}

static inline bool zroce_replies_full(const struct zroce_responder *resp)
{
	return resp->reply_tail - resp->reply_head == resp->reply_count;
}

static inline struct zroce_reply *zroce_reply_at(const struct zroce_responder *resp, u32 index)
{
	return &resp->replies[index & (resp->reply_count - 1)];
}

static inline bool zroce_reply_owed(const struct zroce_responder *resp)
{
	return resp->ack_due | resp->sack_due | resp->nak || zroce_replies_pending(resp);
}

#endif
