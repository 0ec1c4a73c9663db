/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A QP's sending rate: the least of DCQCN's, the QP's limit and the device's cap. */
#ifndef ZROCE_TRANSPORT_CONGESTION_H
#define ZROCE_TRANSPORT_CONGESTION_H

#include "transport/recovery/dcqcn.h"
#include "transport/recovery/pacer.h"
#include "transport/timer.h"

struct zroce_qp;

/* Both halves share this. */
struct zroce_congestion {
	struct zroce_dcqcn dcqcn;
	struct zroce_pacer pacer;
	u64 cnp_sent_at;		/* the halves may race on it, harmlessly */
};

#define zroce_paced(qp) (READ_ONCE((qp)->congestion.dcqcn.rate) | (qp)->rate_limit | \
			 zroce_setting(&(qp)->nic->port, max_rate_mbps))

u32 zroce_pace(struct zroce_qp *qp, struct zroce_slice *slice, struct zroce_timer *timer, u64 now);
void zroce_congestion_marked(struct zroce_qp *qp, const struct zroce_origin *origin,
			     const struct zroce_packet *packets, unsigned int count);

#endif
