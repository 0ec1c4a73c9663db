/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The responder of a connected QP: putting requests in sequence. It needs its lock held. */
#ifndef ZROCE_TRANSPORT_RESPONDER_H
#define ZROCE_TRANSPORT_RESPONDER_H

#include "transport/qp.h"

void zroce_responder_receive(struct zroce_qp *qp, const struct zroce_packet *packets,
			     unsigned int count);
void zroce_responder_run(struct zroce_qp *qp, bool ack_now);
void zroce_responder_expire(struct zroce_qp *qp, u64 now);

#endif
