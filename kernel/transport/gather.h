/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Gathering a stream of small requests into batches. The requester's lock is held. */
#ifndef ZROCE_TRANSPORT_GATHER_H
#define ZROCE_TRANSPORT_GATHER_H

#include "transport/qp.h"

bool zroce_gather(struct zroce_qp *qp, bool sent_one_small, u64 now);

#endif
