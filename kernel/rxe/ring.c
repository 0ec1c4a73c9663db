// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The header and the indices of rxe's rings.
 *
 * An index there is masked, so one slot always stays empty. queue/ has indices
 * that run free, and gives a recent one from which to rebuild the upper bits.
 */
#include "rxe/ring.h"

/* Our control block overlays the end of the header, so its flags land in padding. */
#define CONTROL_OFFSET (sizeof(struct rxe_queue_buf) - ZROCE_CONTROL_SIZE)
#define IN_PADDING(type, field) \
	(CONTROL_OFFSET + offsetof(struct type, field) >= offsetof(struct rxe_queue_buf, pad_3))

static_assert(IN_PADDING(zroce_wq_control, flags) && IN_PADDING(zroce_cq_control, arm));
static_assert(sizeof(struct rxe_sge) == sizeof(struct zroce_sge));
static_assert(sizeof(struct rxe_send_wqe) == offsetof(struct rxe_send_wqe, dma.sge));
static_assert(sizeof(struct rxe_recv_wqe) == offsetof(struct rxe_recv_wqe, dma.sge));
static_assert(sizeof(struct ib_uverbs_wc) <= offsetof(struct zroce_cqe, phase));

static struct rxe_queue_buf *header_of(const struct zroce_ring *ring)
{
	return ring->memory - CONTROL_OFFSET;
}

static u32 load_index(const struct zroce_ring *ring, const u32 *index, u32 from)
{
	/* Pairs with librxe's release of the index. */
	return from + ((smp_load_acquire(index) - from) & (ring->slot_count - 1));
}

static void store_index(const struct zroce_ring *ring, u32 *index, u32 value)
{
	/* Pairs with librxe's acquire of the index. */
	smp_store_release(index, value & (ring->slot_count - 1));
}

static u32 load_tail(const struct zroce_ring *ring, u32 from)
{
	return load_index(ring, &header_of(ring)->producer_index, from);
}

static u32 load_head(const struct zroce_ring *ring, u32 from)
{
	return load_index(ring, &header_of(ring)->consumer_index, from);
}

static void store_tail(const struct zroce_ring *ring, u32 tail)
{
	store_index(ring, &header_of(ring)->producer_index, tail);
}

static void store_head(const struct zroce_ring *ring, u32 head)
{
	store_index(ring, &header_of(ring)->consumer_index, head);
}

static const struct zroce_ring_format format = {
	.load_tail = load_tail,
	.load_head = load_head,
	.store_tail = store_tail,
	.store_head = store_head,
	.read_send = zroce_rxe_read_send,
	.read_recv = zroce_rxe_read_recv,
	.write_cqe = zroce_rxe_write_cqe,
};

struct zroce_ring zroce_rxe_ring_shape(u32 entries, u32 slot_size)
{
	return zroce_ring_shape_as(&format, entries, roundup_pow_of_two(slot_size));
}

/* Give @ring its memory, and say in @info how to map it. */
struct zroce_mapping *zroce_rxe_ring_map(struct zroce_ring *ring, struct ib_udata *udata,
					 struct mminfo *info)
{
	struct zroce_mapping *mapping;
	struct rxe_queue_buf *header;
	struct zroce_mmap_info place;

	mapping = zroce_mapping_create(zroce_context_of(udata),
				       CONTROL_OFFSET + zroce_ring_size(ring));
	if (IS_ERR(mapping))
		return mapping;
	header = mapping->memory;
	header->log2_elem_size = ilog2(ring->slot_size);
	header->index_mask = ring->slot_count - 1;
	ring->memory = mapping->memory + CONTROL_OFFSET;
	place = zroce_mapping_info(mapping);
	*info = (struct mminfo) { .offset = place.offset, .size = place.size };
	return mapping;
}

/* Whether the request posted last asks for a completion or an event. It is only a hint. */
bool zroce_rxe_newest_is_awaited(const struct zroce_ring *ring)
{
	const struct rxe_send_wqe *wqe = zroce_ring_slot(ring, load_tail(ring, 0) - 1);

	return READ_ONCE(wqe->wr.send_flags) & (ZROCE_SEND_SIGNALED | ZROCE_SEND_SOLICITED);
}
