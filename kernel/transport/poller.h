/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The thread that watches doorbell words, for QPs whose users make no system call. */
#ifndef ZROCE_TRANSPORT_POLLER_H
#define ZROCE_TRANSPORT_POLLER_H

#include "transport/qp.h"

void zroce_poller_init(struct zroce_poller *poller);
int zroce_poller_add(struct zroce_qp *qp);
void zroce_poller_remove(struct zroce_qp *qp);

#endif
