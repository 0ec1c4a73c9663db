/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* ECN, DCQCN, and pacing to the least of its rate, the QP's limit and the device's cap. */
#ifndef ZROCE_TRANSPORT_CONGESTION_H
#define ZROCE_TRANSPORT_CONGESTION_H

#include "transport/qp.h"

void zroce_congestion_reset(struct zroce_congestion *congestion);
void zroce_congestion_notified(struct zroce_qp *qp, u8 lane, u64 now);
void zroce_congestion_marked(struct zroce_qp *qp, const struct zroce_origin *origin,
			     const struct zroce_packet *packets, unsigned int count);
bool zroce_pace_allows(struct zroce_qp *qp, struct zroce_pace *pace, u64 now);

static inline bool zroce_paced(const struct zroce_qp *qp)
{
	return READ_ONCE(qp->congestion.rate) | qp->congestion.limit |
	       zroce_setting(&qp->nic->port, max_rate_mbps);
}

#endif
