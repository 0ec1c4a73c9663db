// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Holding early packets. Each is a copy, so it costs what it is charged and pins no NIC buffer.
 *
 * Thousands may be held. The ends of each range of consecutive PSNs point at each
 * other, so a search steps over whole ranges.
 */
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

static struct zroce_held *copy_packet(struct zroce_reorder *queue, const struct zroce_packet *pkt)
{
	long limit = (long)zroce_setting(queue->port, hold_limit_kb) * SZ_1K;
	long charge = charge_for(pkt->length);
	struct zroce_held *held = NULL;

	if (atomic_long_add_return(charge, queue->device_bytes) <= limit)
		held = kmalloc(struct_size(held, data, pkt->length), GFP_NOWAIT | __GFP_NOWARN);
	if (!held) {
		atomic_long_sub(charge, queue->device_bytes);
		return NULL;
	}
	held->packet = *pkt;
	held->packet.payload = &held->payload;
	held->payload = (struct kvec) { held->data, pkt->length };
	zroce_packet_read_payload(pkt, held->data);
	return held;
}

/* Return: the first of the range before @first's, or for NULL of the last. NULL if none. */
struct zroce_held *zroce_reorder_range_before(const struct zroce_reorder *queue,
					      const struct zroce_held *first)
{
	struct list_head *node = first ? first->node.prev : queue->packets.prev;

	return node == &queue->packets ? NULL : list_entry(node, typeof(*first), node)->other_end;
}

static void set_range(struct zroce_held *first, struct zroce_held *last)
{
	first->other_end = last;
	last->other_end = first;
}

/* @pkt has @count PSNs from @psn on. Return: whether a packet with @psn is now held. */
bool zroce_reorder_add(struct zroce_reorder *queue, u32 psn, u32 count,
		       const struct zroce_packet *pkt, u64 now)
{
	struct zroce_held *first, *before, *after = NULL, *held;
	bool joins_before, joins_after;

	while ((first = zroce_reorder_range_before(queue, after)) && psn_before(psn, first->psn))
		after = first;
	before = first ? first->other_end : NULL;
	if (before && psn_before(psn, before->end_psn))
		return true;
	joins_before = before && before->end_psn == psn;
	joins_after = after && after->psn - psn <= count;
	held = copy_packet(queue, pkt);
	if (!held) {
		zroce_stat_inc(queue->port, rx_drop_hold_full);
		return false;
	}
	held->psn = psn;
	held->end_psn = joins_after ? after->psn : psn + count;
	list_add(&held->node, before ? &before->node : &queue->packets);
	set_range(joins_before ? first : held, joins_after ? after->other_end : held);
	queue->expires_at = now + LIFETIME_NS;
	zroce_stat_inc(queue->port, rx_held_packets);
	return true;
}

/* Whether @psn comes straight after the last packet held. */
bool zroce_reorder_follows(const struct zroce_reorder *queue, u32 psn)
{
	return !zroce_reorder_empty(queue) &&
	       list_last_entry(&queue->packets, struct zroce_held, node)->end_psn == psn;
}

/* Return: the oldest, for the caller to free, unless it comes after @psn. */
struct zroce_held *zroce_reorder_take(struct zroce_reorder *queue, u32 psn)
{
	struct zroce_held *held = list_first_entry_or_null(&queue->packets, typeof(*held), node);

	if (!held || psn_before(psn, held->psn))
		return NULL;
	if (held->other_end != held)
		set_range(list_next_entry(held, node), held->other_end);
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
