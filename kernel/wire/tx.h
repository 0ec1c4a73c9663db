/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Batches out: packets of one size cross the stack as one UDP GSO skb.
 *
 * Between zroce_batch_start() and zroce_batch_flush(), hold RCU, keep bottom
 * halves off and start no other batch. A packet is zroce_batch_begin(), exactly
 * its length in zroce_batch_copy() and zroce_batch_attach(), zroce_batch_end().
 */
#ifndef ZROCE_WIRE_TX_H
#define ZROCE_WIRE_TX_H

#include "trace.h"
#include "wire/headers.h"
#include "wire/route.h"

#define ZROCE_MAX_SEGMENTS 64
/* With every header, a batch stays below the 64 KiB that devices accept. */
#define ZROCE_MAX_BATCH (SZ_64K - 128)
/* How many page references a zero-copy packet may make. */
#define ZROCE_MAX_REFS 2

enum zroce_tx_status {
	ZROCE_TX_OK,
	ZROCE_TX_BUSY,			/* not sent: try again soon */
	ZROCE_TX_UNREACHABLE,		/* not sent, and no sooner for trying */
};

struct zroce_batch {
	struct zroce_port *port;
	const struct zroce_path *path;
	u16 source_port;
	bool single;			/* one packet to an skb, with no UDP checksum */
	bool among_batches;		/* clear it if the peer has been sent none */
	bool always_summed;		/* set it to keep even those in order */

	/* A failure sticks. Nothing from first_psn on has been sent. */
	enum zroce_tx_status status;
	u32 first_psn;
	bool batched;			/* an skb has left with several packets, */
	u32 batched_psn;		/* of which this was the second */

	/* The rest is private. */
	struct sk_buff *skb;
	struct sk_buff *tail;		/* takes the frags: skb, or the last of its frag_list */
	struct dst_entry *dst;
	u32 segment;			/* the first packet's size */
	u32 room;			/* the largest packet that may still join */
	u32 length;
	u32 count;
	u32 copied;
	u32 attached;
	u16 ip_id;
	u16 riders;

	/* Bytes that we write collect in [run, write), in scratch or else the skb's head. */
	u8 *run;
	u8 *write;
	u8 *limit;
	struct page_frag *scratch;
	struct zroce_icrc icrc;
};

DECLARE_PER_CPU(struct zroce_batch, zroce_batches);

static inline struct zroce_batch *zroce_batch_start(struct zroce_port *port,
						    const struct zroce_path *path, u16 source_port,
						    bool single)
{
	struct zroce_batch *batch = this_cpu_ptr(&zroce_batches);

	lockdep_assert_in_softirq();
	lockdep_assert(!batch->skb);
	batch->port = port;
	batch->path = path;
	batch->source_port = source_port;
	batch->single = single;
	batch->among_batches = true;
	batch->always_summed = false;
	batch->status = ZROCE_TX_OK;
	batch->batched = false;
	return batch;
}

bool zroce_batch_prepare(struct zroce_batch *batch, u32 psn, u32 size, u32 refs);
u32 zroce_batch_add_middles(struct zroce_batch *batch, struct zroce_packet *pkt, const void *data,
			    u32 count);
u32 zroce_batch_attach(struct zroce_batch *batch, void *data, u32 length);
void zroce_batch_flush(struct zroce_batch *batch);
void zroce_batch_abandon(struct zroce_batch *batch);
bool zroce_batch_add(struct zroce_batch *batch, const struct zroce_packet *pkt,
		     const void *payload);
bool zroce_batch_add_rider(struct zroce_batch *batch, const struct zroce_packet *ack);
const struct sk_buff *zroce_tx_in_stack(void);

/* What is added from now on goes this way. */
static inline void zroce_batch_steer(struct zroce_batch *batch, const struct zroce_path *path,
				     u16 source_port, bool single)
{
	if (batch->skb && (batch->path != path || batch->source_port != source_port ||
			   batch->single != single))
		zroce_batch_flush(batch);
	batch->path = path;
	batch->source_port = source_port;
	batch->single = single;
}

/* Account for a packet of @size whose headers are in batch->icrc, and start its CRC. */
static __always_inline void zroce_batch_count_in(struct zroce_batch *batch, u32 header_size,
						 u32 size)
{
	/* Segmentation numbers the packets consecutively, and the ICRC covers that. */
	u16 ip_id = batch->ip_id + batch->count;

	/* Only the last segment may be shorter than the first. */
	batch->length += size;
	if (++batch->count == ZROCE_MAX_SEGMENTS || size < batch->segment ||
	    batch->length + size > ZROCE_MAX_BATCH)
		batch->room = 0;
	zroce_icrc_headers(&batch->icrc, header_size, size, ip_id);
}

/**
 * zroce_batch_begin() - add a packet's headers
 * @batch: which is sent first if the packet cannot join it
 * @pkt: the packet
 * @refs: how often the caller may call zroce_batch_attach() for it
 *
 * Return: false if the batch has failed.
 */
static __always_inline bool zroce_batch_begin(struct zroce_batch *batch,
					      const struct zroce_packet *pkt, u32 refs)
{
	u32 header_size = zroce_opcodes[pkt->opcode].header_size;
	u32 size = header_size + round_up(pkt->length, 4) + ZROCE_ICRC_SIZE;
	u8 *header = batch->icrc.header, *to;

	if (unlikely(size > batch->room || refs || batch->write + size > batch->limit) &&
	    !zroce_batch_prepare(batch, pkt->psn, size, refs))
		return false;

	trace_zroce_packet(true, pkt);
	zroce_packet_build(pkt, header);
	to = batch->write;
	batch->write += header_size;
	memcpy(to, header, ZROCE_MAX_HEADER);
	zroce_batch_count_in(batch, header_size, size);
	return true;
}

static __always_inline void zroce_batch_copy(struct zroce_batch *batch, const void *data,
					     u32 length)
{
	zroce_crc_copy(&batch->icrc.crc, batch->write, data, length);
	batch->write += length;
	batch->copied += length;
}

static __always_inline void zroce_batch_end(struct zroce_batch *batch,
					    const struct zroce_packet *pkt)
{
	u32 pad = zroce_pad(pkt->length);
	__le32 icrc;

	if (pad) {
		memset(batch->write, 0, sizeof(u32));
		zroce_crc_add(&batch->icrc.crc, batch->write, pad);
	}
	icrc = cpu_to_le32(~zroce_crc_value(&batch->icrc.crc));
	memcpy(batch->write + pad, &icrc, sizeof(icrc));
	batch->write += pad + sizeof(icrc);
}

#endif
