/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Starting the next request. The requester's lock is held. */
#ifndef ZROCE_TRANSPORT_START_H
#define ZROCE_TRANSPORT_START_H

#include "transport/qp.h"

enum zroce_start_result {
	ZROCE_STARTED,
	ZROCE_START_IDLE,		/* only a doorbell or modify_qp can change that */
	ZROCE_START_NEEDS_ACK,
	ZROCE_START_WAITING,		/* for something that will run the QP */
};

enum zroce_start_result zroce_start_request(struct zroce_qp *qp);
void zroce_cancel_triggered(struct zroce_qp *qp);

#endif
