/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Packets that have come early, kept until their turn. */
#ifndef ZROCE_RECOVERY_REORDER_H
#define ZROCE_RECOVERY_REORDER_H

#include <linux/uio.h>

#include "wire/port.h"

struct zroce_reorder {
	struct list_head packets;	/* in order of PSN */
	u64 expires_at;
	struct zroce_port *port;
	atomic_long_t *device_bytes;	/* what all QPs hold, against hold_limit_kb */
};

struct zroce_held {
	struct list_head node;
	struct zroce_held *other_end;	/* of its range, if it is the first or the last */
	u32 psn;
	u32 end_psn;			/* a READ request covers the PSNs of its responses */
	struct zroce_packet packet;
	struct kvec payload;
	u8 data[];
};

#define zroce_reorder_empty(queue) list_empty(&(queue)->packets)

void zroce_reorder_init(struct zroce_reorder *queue, struct zroce_port *port,
			atomic_long_t *device_bytes);
bool zroce_reorder_add(struct zroce_reorder *queue, u32 psn, u32 count,
		       const struct zroce_packet *pkt, u64 now);
bool zroce_reorder_follows(const struct zroce_reorder *queue, u32 psn);
struct zroce_held *zroce_reorder_range_before(const struct zroce_reorder *queue,
					      const struct zroce_held *first);
struct zroce_held *zroce_reorder_take(struct zroce_reorder *queue, u32 psn);
void zroce_reorder_free(struct zroce_reorder *queue, struct zroce_held *held);
bool zroce_reorder_expire(struct zroce_reorder *queue, u64 now);
void zroce_reorder_purge(struct zroce_reorder *queue);

#endif
