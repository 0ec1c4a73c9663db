/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Moving payload between registered memory and packets. */
#ifndef ZROCE_TRANSPORT_PAYLOAD_H
#define ZROCE_TRANSPORT_PAYLOAD_H

#include <linux/uio.h>

#include "memory/cursor.h"
#include "transport/qp.h"
#include "wire/tx.h"

/* A packet's worth of headers, as pacing counts them. */
#define ZROCE_PACKET_OVERHEAD	44
#define ZROCE_TRIAL_FAILURES	4

static __always_inline bool zroce_place_packet(struct zroce_cursor *to,
					       const struct zroce_packet *pkt)
{
	const struct kvec *piece = pkt->payload;
	u32 left;

	for (left = pkt->length; left; left -= piece++->iov_len)
		if (!zroce_cursor_write(to, piece->iov_base, piece->iov_len))
			return false;
	return true;
}

enum zroce_move_result {
	ZROCE_MOVED,
	ZROCE_MOVE_BAD_SOURCE,
	ZROCE_MOVE_BAD_TARGET,
};

/* Place the payload of @pkt, which on the local path is at @from instead. */
static __always_inline enum zroce_move_result zroce_place(struct zroce_cursor *to,
							  const struct zroce_packet *pkt,
							  struct zroce_cursor *from)
{
	u32 left, n;

	if (!from)
		return zroce_place_packet(to, pkt) ? ZROCE_MOVED : ZROCE_MOVE_BAD_TARGET;
	for (left = pkt->length; left; left -= n) {
		n = min(left, zroce_cursor_peek(from));
		if (unlikely(!n))
			return ZROCE_MOVE_BAD_SOURCE;
		if (unlikely(!zroce_cursor_write(to, from->addr, n)))
			return ZROCE_MOVE_BAD_TARGET;
		zroce_cursor_advance(from, n);
	}
	return ZROCE_MOVED;
}

enum zroce_send_result {
	ZROCE_SENT,
	ZROCE_SEND_BATCH_FAILED,
	ZROCE_SEND_BAD_SOURCE,
};

static inline enum zroce_send_result zroce_send_pieces(struct zroce_batch *batch,
						       const struct zroce_packet *pkt,
						       struct zroce_cursor *from, bool attach)
{
	u32 left = pkt->length, refs = 0, n;

	if (left) {
		n = zroce_cursor_peek(from);
		if (unlikely(!n))
			return ZROCE_SEND_BAD_SOURCE;
		if (attach && zroce_cursor_attachable(from))
			refs = n >= left ? 1 : ZROCE_MAX_REFS;
	}
	if (unlikely(!zroce_batch_begin(batch, pkt, refs)))
		return ZROCE_SEND_BATCH_FAILED;
	for (; left; left -= n) {
		n = min(left, zroce_cursor_peek(from));
		if (unlikely(!n)) {
			zroce_batch_abandon(batch);
			return ZROCE_SEND_BAD_SOURCE;
		}
		if (refs && zroce_cursor_attachable(from)) {
			n = zroce_batch_attach(batch, from->addr, n);
			refs--;
		} else {
			zroce_batch_copy(batch, from->addr, n);
		}
		zroce_cursor_advance(from, n);
	}
	zroce_batch_end(batch, pkt);
	return ZROCE_SENT;
}

/* Add @pkt to @batch, with its payload from @from: by reference if @attach allows. */
static __always_inline enum zroce_send_result zroce_send_packet(struct zroce_batch *batch,
								const struct zroce_packet *pkt,
								struct zroce_cursor *from,
								bool attach)
{
	u32 left = pkt->length;

	if (likely(!attach && left && left <= from->contiguous)) {
		const void *data = from->addr;

		if (unlikely(!zroce_batch_begin(batch, pkt, 0)))
			return ZROCE_SEND_BATCH_FAILED;
		zroce_cursor_advance(from, left);
		zroce_batch_copy(batch, data, left);
		zroce_batch_end(batch, pkt);
		return ZROCE_SENT;
	}
	return zroce_send_pieces(batch, pkt, from, attach);
}

/*
 * Copy up to @count more packets like @pkt, a middle one that has just been added,
 * for as long as that is simple. Return: how many.
 */
static inline u32 zroce_send_middles(struct zroce_batch *batch, struct zroce_packet *pkt,
				     struct zroce_cursor *from, u32 count, u8 mtu_shift)
{
	u32 sent = 0, n;

	pkt->psn++;
	while (sent != count && (n = min(count - sent, zroce_cursor_peek(from) >> mtu_shift))) {
		u32 added = zroce_batch_add_middles(batch, pkt, from->addr, n);

		zroce_cursor_advance(from, added << mtu_shift);
		sent += added;
		if (added != n)
			break;
	}
	return sent;
}

static __always_inline void zroce_open_request(struct zroce_cursor *cursor,
					       const struct zroce_qp *qp,
					       struct zroce_request *request, u32 offset,
					       u32 access)
{
	const struct zroce_sge *sge = request->sge;

	if (request->wqe.flags & ZROCE_SEND_INLINE)
		zroce_cursor_open_buffer(cursor, (void *)request->sge + offset,
					 request->length - offset);
	else if (request->wqe.num_sge == 1 && !offset)
		zroce_cursor_open_key(cursor, &qp->domain, sge->lkey, sge->addr, sge->length,
				      access);
	else
		zroce_cursor_open_sges(cursor, &qp->domain, sge, request->wqe.num_sge, offset,
				       access);
}

/*
 * A peer may reject the UDP checksum that batches have, or a NIC may number their
 * packets in its own way. Until one batched packet is known to have arrived,
 * watch one at a time, and give batches up if several in a row need resending.
 */
static inline bool zroce_trial_failed(const struct zroce_batch_trial *trial)
{
	return trial->failures >= ZROCE_TRIAL_FAILURES;
}

/* What is added from now on goes to the QP's peer, by @lane. */
static __always_inline void zroce_steer(struct zroce_batch *batch, const struct zroce_qp *qp,
					const struct zroce_batch_trial *trial, u8 lane, bool single)
{
	zroce_batch_steer(batch, &qp->path, zroce_source_port(qp, lane),
			  single || zroce_trial_failed(trial));
	batch->among_batches = trial->passed || trial->running || qp->service != ZROCE_OP_RC;
	/* The extension takes a packet that is overtaken on its lane for lost. */
	batch->always_summed = zroce_extended(qp);
}

static inline void zroce_trial_sent(struct zroce_batch_trial *trial,
				    const struct zroce_batch *batch)
{
	if (unlikely(!trial->passed) && !trial->running && batch->batched) {
		trial->running = true;
		trial->psn = batch->batched_psn;
	}
}

static inline void zroce_trial_resent(struct zroce_qp *qp, struct zroce_batch_trial *trial,
				      u32 start, u32 end)
{
	if (trial->running && psn_within(trial->psn, start, end)) {
		trial->running = false;
		if (++trial->failures == ZROCE_TRIAL_FAILURES)
			zroce_qp_count(qp, batching_abandoned);
	}
}

static inline void zroce_trial_arrived(struct zroce_batch_trial *trial, u32 before)
{
	if (unlikely(trial->running) && psn_before(trial->psn, before)) {
		trial->running = false;
		trial->passed = true;
	}
}

#endif
