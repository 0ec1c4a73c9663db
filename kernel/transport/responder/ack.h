/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ACK, SACK or NAK that an RC responder owes. */
#ifndef ZROCE_RESPONDER_ACK_H
#define ZROCE_RESPONDER_ACK_H

#include "transport/predictor.h"
#include "wire/tx.h"

struct zroce_qp;

struct zroce_acker {
	bool unacked;			/* an ACK is owed by the time the timer expires */
	bool due;			/* one is owed now, */
	bool selective;			/* as a SACK */
	u8 nak;				/* a syndrome, for the expected PSN */
	bool paging;			/* that is an RNR NAK for a page, and not for a receive */
	u8 lane;			/* of the latest request */

	bool echo;			/* the SACK answers a probe */
	u8 echo_lane;
	u32 echo_token;

	u64 piggyback_by;		/* 0 unless the ACK is waiting for our own requests */
	u32 answered_psn;		/* the requester's max_psn at the last small message */
	struct zroce_predictor answering;
};

void zroce_ack_reset(struct zroce_acker *acker);
void zroce_ack_executed(struct zroce_acker *acker, const struct zroce_packet *pkt);
void zroce_ack_now(struct zroce_acker *acker, bool selective);
void zroce_ack_hurry(struct zroce_acker *acker);
void zroce_ack_nak(struct zroce_acker *acker, u8 syndrome, bool paging);
void zroce_ack_probed(struct zroce_acker *acker, const struct zroce_packet *pkt);
void zroce_ack_received(struct zroce_qp *qp, u8 lane, bool small);
void zroce_ack_expire(struct zroce_qp *qp, u64 now);
bool zroce_ack_send(struct zroce_qp *qp);
void zroce_ack_piggyback(struct zroce_qp *qp, struct zroce_batch *batch);

#endif
