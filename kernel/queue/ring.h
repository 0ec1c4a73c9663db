/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A ring's slots and indices. The protocol is stated at the head of zroce-abi.h. */
#ifndef ZROCE_QUEUE_RING_H
#define ZROCE_QUEUE_RING_H

#include <linux/compiler.h>
#include <linux/log2.h>
#include <linux/minmax.h>
#include <linux/types.h>

#include "zroce-abi.h"

#define ZROCE_CONTROL_SIZE sizeof(struct zroce_wq_control)

struct zroce_ring;

/*
 * How to use a ring of another driver's user ABI. It has indices of its own, and
 * keeps one slot empty; of the control block, only flags and arm are used.
 */
struct zroce_ring_format {
	/* These return the index that is at @from or less than a lap ahead of it. */
	u32 (*load_tail)(const struct zroce_ring *ring, u32 from);
	u32 (*load_head)(const struct zroce_ring *ring, u32 from);
	void (*store_tail)(const struct zroce_ring *ring, u32 tail);
	void (*store_head)(const struct zroce_ring *ring, u32 head);
	/* These translate a request's fixed part, and return where the rest is. */
	const void *(*read_send)(struct zroce_send_wqe *wqe, const void *slot, bool datagram);
	const void *(*read_recv)(struct zroce_recv_wqe *wqe, const void *slot);
	void (*write_cqe)(void *slot, const struct zroce_cqe *cqe);
};

/* This struct is private to the kernel. User space may write all that it points to. */
struct zroce_ring {
	union {
		void *memory;
		struct zroce_wq_control *wq;
		struct zroce_cq_control *cq;
	};
	u32 slot_size;
	u32 slot_count;
	u32 capacity;
	const struct zroce_ring_format *format;	/* NULL for our own */
};

static inline struct zroce_ring zroce_ring_shape_as(const struct zroce_ring_format *format,
						    u32 entries, u32 slot_size)
{
	u32 spare = format ? 1 : 0, slot_count = roundup_pow_of_two(max(entries, 1U) + spare);

	return (struct zroce_ring) {
		.slot_size = slot_size,
		.slot_count = slot_count,
		.capacity = slot_count - spare,
		.format = format,
	};
}

static inline struct zroce_ring zroce_ring_shape(u32 entries, u32 slot_size)
{
	return zroce_ring_shape_as(NULL, entries, slot_size);
}

static inline size_t zroce_ring_size(const struct zroce_ring *ring)
{
	return ZROCE_CONTROL_SIZE + (size_t)ring->slot_count * ring->slot_size;
}

static inline void *zroce_ring_slot(const struct zroce_ring *ring, u32 index)
{
	return ring->memory + ZROCE_CONTROL_SIZE +
	       (size_t)(index & (ring->slot_count - 1)) * ring->slot_size;
}

/* Unordered: for the producer itself, or as a hint. Only for our own format. */
static inline u32 zroce_ring_tail(const struct zroce_ring *ring)
{
	return READ_ONCE(ring->wq->tail);
}

static inline bool zroce_ring_full(const struct zroce_ring *ring, u32 tail)
{
	/* Pairs with zroce_ring_free_slots(). */
	return tail - smp_load_acquire(&ring->wq->head) >= ring->slot_count;
}

/* What a producer reads after it has stored the tail. */
static inline u32 zroce_ring_flags(const struct zroce_ring *ring)
{
	/* Pairs with zroce_ring_need_doorbell(). */
	smp_mb();
	return READ_ONCE(ring->wq->flags);
}

/* Return: whether the producer must ring the doorbell. */
static inline bool zroce_ring_publish(const struct zroce_ring *ring, u32 tail)
{
	/* Pairs with zroce_ring_posted(). */
	smp_store_release(&ring->wq->tail, tail);
	return zroce_ring_flags(ring) & ZROCE_RING_NEED_DOORBELL;
}

/* How many requests follow @head. More than slot_count means a corrupt tail. */
static inline u32 zroce_ring_posted(const struct zroce_ring *ring, u32 head)
{
	if (unlikely(ring->format))
		return ring->format->load_tail(ring, head) - head;
	/* Pairs with the producer's release of tail. */
	return smp_load_acquire(&ring->wq->tail) - head;
}

static inline void zroce_ring_free_slots(const struct zroce_ring *ring, u32 head)
{
	if (unlikely(ring->format))
		ring->format->store_head(ring, head);
	else
		/* The slots have been read. Pairs with the producer's acquire of head. */
		smp_store_release(&ring->wq->head, head);
}

/* Read the tail again afterwards: a request posted just before this did not ring. */
static inline void zroce_ring_need_doorbell(const struct zroce_ring *ring)
{
	WRITE_ONCE(ring->wq->flags, ZROCE_RING_NEED_DOORBELL);
	/* Pairs with the producer's barrier between its tail and these flags. */
	smp_mb();
}

static inline void zroce_ring_mark_dead(const struct zroce_ring *ring)
{
	static_assert(offsetof(struct zroce_wq_control, flags) ==
		      offsetof(struct zroce_cq_control, flags));
	/* After the last completion. Pairs with the consumer's acquire of flags. */
	smp_store_release(&ring->wq->flags, ZROCE_RING_DEAD);
}

#endif
