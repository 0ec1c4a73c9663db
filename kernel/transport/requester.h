/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Running a requester. Its lock is held. */
#ifndef ZROCE_TRANSPORT_REQUESTER_H
#define ZROCE_TRANSPORT_REQUESTER_H

#include "transport/qp.h"

/* Return: whether the budget ran out first, so that the caller must see to another run. */
bool zroce_requester_run(struct zroce_qp *qp, u64 now);
void zroce_requester_expire(struct zroce_qp *qp, u64 now);

#endif
