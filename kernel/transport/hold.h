/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Early packets, kept until their turn. The lock of the hold's half guards it. */
#ifndef ZROCE_TRANSPORT_HOLD_H
#define ZROCE_TRANSPORT_HOLD_H

#include <linux/uio.h>

#include "transport/qp.h"

struct zroce_held {
	struct list_head node;
	u32 psn;
	struct zroce_packet packet;
	struct kvec payload;
	u8 data[];
};

bool zroce_hold_add(struct zroce_hold *hold, struct zroce_nic *nic, u32 psn,
		    const struct zroce_packet *pkt);
void zroce_hold_free(struct zroce_held *held, struct zroce_nic *nic);
void zroce_hold_purge(struct zroce_hold *hold, struct zroce_nic *nic);
void zroce_payload_read(const struct zroce_packet *pkt, void *to);

static inline bool zroce_hold_empty(const struct zroce_hold *hold)
{
	return list_empty(&hold->packets);
}

/* Return: the oldest, for the caller to free, unless it comes after @psn. */
static inline struct zroce_held *zroce_hold_take(struct zroce_hold *hold, u32 psn)
{
	struct zroce_held *held = list_first_entry_or_null(&hold->packets, struct zroce_held, node);

	if (!held || psn_before(psn, held->psn))
		return NULL;
	list_del(&held->node);
	return held;
}

#endif
