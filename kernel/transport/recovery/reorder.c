// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Holding early packets. Each is a copy, so it costs what it is charged and pins no NIC buffer. */
#include <linux/slab.h>

#include "transport/psn.h"
#include "transport/recovery/reorder.h"

/* A peer that dies with a gap open must not keep the device's memory. */
#define LIFETIME_NS (2 * NSEC_PER_SEC)

void zroce_reorder_init(struct zroce_reorder *queue, struct zroce_port *port,
			atomic_long_t *device_bytes)
{
	INIT_LIST_HEAD(&queue->packets);
	queue->port = port;
	queue->device_bytes = device_bytes;
}

static long charge_for(u32 length)
{
	return kmalloc_size_roundup(sizeof(struct zroce_held) + length);
}

/* Return: whether a packet with this PSN is now held. */
bool zroce_reorder_add(struct zroce_reorder *queue, u32 psn, const struct zroce_packet *pkt,
		       u64 now)
{
	long limit = (long)zroce_setting(queue->port, hold_limit_kb) * SZ_1K;
	long charge = charge_for(pkt->length);
	struct zroce_held *before, *held = NULL;

	list_for_each_entry_reverse(before, &queue->packets, node) {
		if (before->psn == psn)
			return true;
		if (psn_before(before->psn, psn))
			break;
	}
	if (atomic_long_add_return(charge, queue->device_bytes) <= limit)
		held = kmalloc(struct_size(held, data, pkt->length), GFP_NOWAIT | __GFP_NOWARN);
	if (!held) {
		atomic_long_sub(charge, queue->device_bytes);
		zroce_stat_inc(queue->port, rx_drop_hold_full);
		return false;
	}
	queue->expires_at = now + LIFETIME_NS;
	held->psn = psn;
	held->packet = *pkt;
	held->packet.payload = &held->payload;
	held->payload = (struct kvec) { held->data, pkt->length };
	zroce_packet_read_payload(pkt, held->data);
	list_add(&held->node, &before->node);
	zroce_stat_inc(queue->port, rx_held_packets);
	return true;
}

/* Whether @psn comes straight after the last packet held. */
bool zroce_reorder_follows(const struct zroce_reorder *queue, u32 psn)
{
	return !zroce_reorder_empty(queue) &&
	       list_last_entry(&queue->packets, struct zroce_held, node)->psn + 1 == psn;
}

/* Set a SACK's bits, counted from @psn. A READ request covers the PSNs of its responses. */
void zroce_reorder_bitmap(const struct zroce_reorder *queue, u32 psn, u8 mtu_shift, u8 *bitmap)
{
	const struct zroce_held *held;

	list_for_each_entry(held, &queue->packets, node) {
		u32 bit = held->psn - psn, end = bit + 1;

		if (zroce_op_is(&held->packet, READ_REQUEST))
			end = bit + psns_for(held->packet.reth.length, mtu_shift);
		for (; bit < min_t(u32, end, ZROCE_WINDOW); bit++)
			bitmap[bit / 8] |= BIT(bit % 8);
	}
}

/* Return: the oldest, for the caller to free, unless it comes after @psn. */
struct zroce_held *zroce_reorder_take(struct zroce_reorder *queue, u32 psn)
{
	struct zroce_held *held = list_first_entry_or_null(&queue->packets, typeof(*held), node);

	if (!held || psn_before(psn, held->psn))
		return NULL;
	list_del(&held->node);
	return held;
}

void zroce_reorder_free(struct zroce_reorder *queue, struct zroce_held *held)
{
	atomic_long_sub(charge_for(held->packet.length), queue->device_bytes);
	kfree(held);
}

void zroce_reorder_purge(struct zroce_reorder *queue)
{
	struct zroce_held *held, *next;

	list_for_each_entry_safe(held, next, &queue->packets, node)
		zroce_reorder_free(queue, held);
	INIT_LIST_HEAD(&queue->packets);
}

/* Give up what is held if nothing has joined it for long. Return: whether so. */
bool zroce_reorder_expire(struct zroce_reorder *queue, u64 now)
{
	if (zroce_reorder_empty(queue) || now < queue->expires_at)
		return false;
	zroce_reorder_purge(queue);
	return true;
}
