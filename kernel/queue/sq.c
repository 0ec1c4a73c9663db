// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A send queue's set-up, and its side of the doorbell protocol. */
#include <linux/slab.h>

#include "queue/sq.h"

#define SQ_SLOT_ALIGN 64

/* Sizes the ring. The caller then gives it memory and calls zroce_sq_reset(). */
int zroce_sq_init(struct zroce_sq *sq, u32 entries, u32 max_sge, u32 max_inline, u32 max_copies)
{
	u32 data = max3(max_sge * (u32)sizeof(struct zroce_sge), max_inline, 1U);

	data = ALIGN(data, SQ_SLOT_ALIGN);
	sq->ring = zroce_ring_shape(entries, sizeof(struct zroce_send_wqe) + data);
	sq->limits.max_sge = min_t(u32, data / sizeof(struct zroce_sge), ZROCE_MAX_SGE);
	sq->limits.max_inline = data;
	sq->copy_size = sizeof(struct zroce_request) + data;
	sq->copy_count = min(sq->ring.slot_count, max_copies);
	sq->copies = kvcalloc(sq->copy_count, sq->copy_size, GFP_KERNEL_ACCOUNT | __GFP_NOWARN);
	return sq->copies ? 0 : -ENOMEM;
}

void zroce_sq_cleanup(struct zroce_sq *sq)
{
	kvfree(sq->copies);
}

/* Discard whatever is posted. */
void zroce_sq_reset(struct zroce_sq *sq)
{
	sq->head += zroce_ring_posted(&sq->ring, sq->head);
	sq->fetched = sq->head;
	zroce_ring_free_slots(&sq->ring, sq->head);
	sq->wants_doorbell = !sq->polled;
	WRITE_ONCE(sq->ring.wq->flags, sq->polled ? 0 : ZROCE_RING_NEED_DOORBELL);
}

/* Copy and check the next request of a ring in another format. */
void zroce_sq_translate(struct zroce_sq *sq)
{
	struct zroce_request *request = zroce_sq_request(sq, sq->fetched);
	const void *data;

	data = sq->ring.format->read_send(&request->wqe, zroce_ring_slot(&sq->ring, sq->fetched),
					  sq->limits.service == ZROCE_FOR_UD);
	zroce_request_check(request, data, &sq->limits);
}

/* Ask for a doorbell from now on. Return: false if a request came in without one. */
bool zroce_sq_go_idle(struct zroce_sq *sq)
{
	if (sq->wants_doorbell || sq->polled)
		return true;
	sq->wants_doorbell = true;
	zroce_ring_need_doorbell(&sq->ring);
	return !zroce_ring_posted(&sq->ring, sq->fetched);
}
