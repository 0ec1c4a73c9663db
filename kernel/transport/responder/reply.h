/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The responses that an RC responder owes to READs and atomics. */
#ifndef ZROCE_RESPONDER_REPLY_H
#define ZROCE_RESPONDER_REPLY_H

#include "memory/pager.h"
#include "transport/recovery/gso_fallback.h"
#include "transport/recovery/pacer.h"
#include "transport/responder/paging.h"

struct zroce_qp;

/* Both rings have a slot for each request that the peer may have outstanding. */
struct zroce_reply_rings {
	struct zroce_reply *replies;
	struct zroce_atomic_result *results;	/* of the latest atomics, for repeats */
	u32 size;
};

struct zroce_replier {
	struct zroce_reply_rings rings;
	u32 head;
	u32 tail;
	u32 results_tail;
	u64 busy_since;			/* nothing has left since then; 0 if all is well */
	struct zroce_slice slice;
	struct zroce_gso_fallback gso;
	struct zroce_page_wait page_wait;
	struct zroce_peer_waiter waiter;
	struct zroce_pager pager;
};

#define zroce_replies_pending(qp) ((qp)->resp.replier.head != (qp)->resp.replier.tail)

int zroce_reply_rings_alloc(struct zroce_reply_rings *rings, u32 depth);
void zroce_reply_rings_free(struct zroce_reply_rings *rings);
void zroce_reply_grow(struct zroce_qp *qp, struct zroce_reply_rings *rings);
void zroce_reply_reset(struct zroce_qp *qp);
void zroce_reply_rate_changed(struct zroce_qp *qp);

bool zroce_reply_make_room(struct zroce_qp *qp, const struct zroce_packet *pkt);
bool zroce_reply_repeating(const struct zroce_qp *qp);
u32 zroce_reply_add(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 psn, u64 original);
void zroce_reply_repeat(struct zroce_qp *qp, const struct zroce_packet *pkt, u32 psn);
void zroce_reply_send(struct zroce_qp *qp);
bool zroce_reply_defer(struct zroce_qp *qp, enum zroce_tx_status status);

#endif
