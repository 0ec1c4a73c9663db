// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Adding a message's packets to a batch, by copy or by reference, and joining received ones. */
#include "transport/payload.h"
#include "transport/qp.h"

/* Below this, a packet's page references and frags cost a real CPU more than its copy. */
#define ZEROCOPY_MIN_PAYLOAD SZ_4K

/* What is added from now on goes to the QP's peer. */
void zroce_steer(struct zroce_batch *batch, const struct zroce_qp *qp, u8 lane, u32 flags)
{
	u16 source_port = qp->path.source_port;

	/* GRO lets a packet with no checksum overtake others, which RACK would take for loss. */
	if (zroce_extended(qp)) {
		source_port = zroce_port_of_lane(&qp->path, lane);
		flags |= ZROCE_TX_CHECKSUM;
	} else if (READ_ONCE(qp->extension.peer_sums) ||
		   (qp->extension.offered && !READ_ONCE(qp->extension.heard) && !flags)) {
		/* A checksum tells the peer that this is zroce. */
		flags |= ZROCE_TX_CHECKSUM;
	}
	batch->sender = qp->sender;
	zroce_batch_steer(batch, &qp->path, source_port, flags);
}

/* Return: false if the packet has to be copied. */
static noinline __flatten bool attach_packet(struct zroce_batch *batch, struct zroce_packet *pkt,
					     struct zroce_message *message)
{
	struct zroce_cursor *from = &message->from;
	u32 left = pkt->length, n;

	if (!zroce_cursor_attachable(from, left) ||
	    !zroce_zerocopy_reserve(message->zerocopy, &from->region->zerocopy, pkt->psn))
		return false;
	/* A packet is no longer than a page, so it lies in two at most. */
	if (zroce_batch_begin(batch, pkt, left <= from->contiguous ? 1 : 2)) {
		for (; left; left -= n) {
			n = min(left, zroce_cursor_peek(from));
			zroce_batch_attach(batch, from->addr, n);
			zroce_cursor_advance(from, n);
		}
		zroce_zerocopy_add(message->zerocopy, zroce_batch_end(batch, pkt));
	}
	return true;
}

/* Return: false if the cursor ran out. */
static noinline bool copy_pieces(struct zroce_batch *batch, struct zroce_packet *pkt,
				 struct zroce_cursor *from)
{
	u32 left, n;

	if (!zroce_batch_begin(batch, pkt, 0))
		return true;
	for (left = pkt->length; left; left -= n) {
		n = min(left, zroce_cursor_peek(from));
		if (unlikely(!n)) {
			zroce_batch_abandon(batch, pkt->psn);
			return false;
		}
		zroce_batch_copy(batch, from->addr, n);
		zroce_cursor_advance(from, n);
	}
	zroce_batch_end(batch, pkt);
	return true;
}

/* Add up to @count packets of @length. Return: how many; 0 if the batch or the cursor fails. */
static u32 add_packets(struct zroce_batch *batch, const struct zroce_qp *qp,
		       struct zroce_packet *pkt, struct zroce_message *message, u32 length,
		       u32 count)
{
	struct zroce_cursor *from = &message->from;
	bool last = length == message->left;
	u32 n = 1, ready = length ? zroce_cursor_peek(from) : 0;

	zroce_packet_set_opcode(pkt, qp->service + message->opcodes->of[last][message->first]);
	pkt->length = length;
	pkt->solicited = last && message->solicited;
	if (length >= ZEROCOPY_MIN_PAYLOAD && message->zerocopy &&
	    attach_packet(batch, pkt, message)) {
		pkt->psn++;
	} else if (likely(length <= ready)) {
		if (count > 1)
			n = min(count, ready >> qp->mtu_shift);
		zroce_batch_add(batch, pkt, from->addr, n);
		zroce_cursor_advance(from, n * length);
	} else if (ready && copy_pieces(batch, pkt, from)) {
		pkt->psn++;
	} else {
		return 0;
	}
	message->left -= n * length;
	message->first = false;
	return unlikely(batch->status) ? 0 : n;
}

/**
 * zroce_add_message() - add the next packets of a message to a batch
 * @batch: which the caller must check for failure
 * @qp: the sender
 * @pkt: the first packet's PSN, and the headers that all of them share
 * @message: open at the first packet
 * @count: how many packets
 *
 * Return: why the payload could not be read, if so.
 */
enum zroce_cursor_status zroce_add_message(struct zroce_batch *batch, const struct zroce_qp *qp,
					   struct zroce_packet *pkt, struct zroce_message *message,
					   u32 count)
{
	u32 n, mtu = zroce_mtu(qp);

	/* All but the last of these packets are whole, and ask for nothing. */
	for (pkt->ack_request = false; count > 1; count -= n) {
		n = add_packets(batch, qp, pkt, message, mtu, message->first ? 1 : count - 1);
		if (unlikely(!n))
			return message->from.status;
	}
	pkt->ack_request = message->ack_request;
	if (unlikely(!add_packets(batch, qp, pkt, message, min(message->left, mtu), 1)))
		return message->from.status;
	return ZROCE_CURSOR_OK;
}

/*
 * Extend @pkt by the packets after it that only continue its message, so that
 * they are checked and placed as one. The gate keeps their payloads in one array.
 * Return: how many of the @count packets @pkt now stands for.
 */
u32 zroce_join_packets(const struct zroce_qp *qp, struct zroce_packet *pkt, u32 count)
{
	u32 middle = pkt->flags & (ZROCE_PKT_SEND | ZROCE_PKT_WRITE | ZROCE_PKT_RESPONSE |
				   ZROCE_PKT_PAYLOAD | ZROCE_PKT_XRCETH);
	u32 n = 1, mtu = zroce_mtu(qp);

	if (unlikely(pkt->length != mtu))
		return 1;
	for (; n < count && !(pkt->flags & ZROCE_PKT_LAST); n++) {
		const struct zroce_packet *next = &pkt[n];
		bool last = next->flags == (middle | ZROCE_PKT_LAST);

		if (next->psn != ((pkt->psn + n) & ZROCE_PSN_MASK) ||
		    (last ? next->length > mtu : next->flags != middle || next->length != mtu))
			break;
		pkt->flags |= next->flags;
		pkt->length += next->length;
		pkt->ack_request |= next->ack_request;
		pkt->solicited = next->solicited;
	}
	return n;
}

/* Undo that, for a caller that is to see the packets again. */
void zroce_split_packets(const struct zroce_qp *qp, struct zroce_packet *pkt, u32 count)
{
	if (count > 1) {
		zroce_packet_set_opcode(pkt, pkt->opcode);
		pkt->length = zroce_mtu(qp);
	}
}
