/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What comes back to the requester, and what follows when nothing does. It needs its lock held. */
#ifndef ZROCE_TRANSPORT_COMPLETER_H
#define ZROCE_TRANSPORT_COMPLETER_H

#include "transport/qp.h"

void zroce_completer_receive(struct zroce_qp *qp, const struct zroce_packet *packets,
			     unsigned int count, u64 now);
void zroce_complete(struct zroce_qp *qp, u64 now);
void zroce_completer_nak(struct zroce_qp *qp, u32 psn, u8 syndrome, u64 now);
void zroce_completer_timeout(struct zroce_qp *qp, u64 now);
void zroce_rewind(struct zroce_qp *qp, u32 psn);
u32 zroce_request_with(const struct zroce_requester *req, u32 psn);

#endif
