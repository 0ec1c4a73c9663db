/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* When a QP's packets may have a seal in place of their ICRC. */
#ifndef ZROCE_TRANSPORT_SEAL_H
#define ZROCE_TRANSPORT_SEAL_H

#include "wire/tx.h"

struct zroce_qp;

/* Either half may write these, under its own lock. */
struct zroce_seal {
	bool came_by[ZROCE_NR_JOURNEYS];	/* a packet from the peer has */
	bool requests_sealed;			/* the peer's latest were; the responder's alone */
};

void zroce_seal_reset(struct zroce_seal *seal);
void zroce_seal_received(struct zroce_seal *seal, const struct zroce_origin *origin,
			 const struct zroce_packet *pkt);
u8 zroce_seal_offer(const struct zroce_qp *qp);
u32 zroce_seal_requests(const struct zroce_qp *qp);
u32 zroce_seal_responses(const struct zroce_qp *qp);

#endif
