/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Coalescing the doorbells of a stream of small requests, so that they leave in batches. */
#ifndef ZROCE_REQUESTER_COALESCE_H
#define ZROCE_REQUESTER_COALESCE_H

#include <linux/average.h>

#include "transport/predictor.h"

struct zroce_qp;

DECLARE_EWMA(interval, 0, 4)

struct zroce_coalesce {
	u64 until;			/* the end of this period; 0 outside one */
	u64 rang_at;
	struct ewma_interval interval;	/* between doorbells before the periods began, in ns */
	u32 first;			/* the period's first request */
	bool helped;			/* a period has sped this stream up */
	struct zroce_predictor streaming;
};

bool zroce_coalesce(struct zroce_qp *qp, bool sent_one_small, u64 now);

#endif
