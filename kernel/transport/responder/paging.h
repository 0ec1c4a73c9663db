/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a responder does while it waits for a page. */
#ifndef ZROCE_RESPONDER_PAGING_H
#define ZROCE_RESPONDER_PAGING_H

#include <linux/uio.h>

#include "wire/tx.h"

struct zroce_qp;

/* One wait, which an RC responder breaks off with an RNR NAK before its peer times out. */
struct zroce_page_wait {
	u64 ends_at;			/* 0 unless it is under way */
	u32 psn;
	u8 naks;			/* that have been sent for psn */
};

/* A packet that has come while the executor was waiting, or that made it wait. */
struct zroce_parked {
	struct list_head node;
	struct zroce_origin origin;	/* of a datagram */
	struct zroce_packet packet;
	struct kvec payload;
	u8 data[];
};

struct zroce_parking {
	struct list_head packets;	/* in order of arrival */
	struct zroce_page_wait wait;
};

#define zroce_parked(qp) unlikely(!list_empty(&(qp)->resp.parking.packets))

bool zroce_page_wait_over(struct zroce_qp *qp, struct zroce_page_wait *wait, u32 psn);
u8 zroce_page_wait_nak(const struct zroce_qp *qp, struct zroce_page_wait *wait, u32 psn);

bool zroce_park(struct zroce_qp *qp, const struct zroce_origin *origin,
		const struct zroce_packet *pkt, u32 count);
void zroce_unpark(struct zroce_qp *qp, struct zroce_parked *parked);
u32 zroce_parking_purge(struct zroce_qp *qp);

#endif
