// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An skb that leaves here holds only pages and a route, and has no destructor:
 * a stalled queue may keep it after the QP, the device and the module are gone.
 */
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/udp.h>

#include "wire/scratch.h"
#include "wire/tx.h"

/* A first packet up to this size goes in the skb's head. */
#define MAX_LINEAR	256
/* Headers are written as if they were the longest, so this much follows batch->limit. */
#define SLACK		ZROCE_MAX_HEADER
#define MAX_RIDER	20

DEFINE_PER_CPU(struct zroce_batch, zroce_batches);
static DEFINE_PER_CPU(u16, next_ip_id);
static DEFINE_PER_CPU(const struct sk_buff *, in_stack);

/* Return: the skb that this CPU is handing to the network stack, if any. */
const struct sk_buff *zroce_tx_in_stack(void)
{
	return __this_cpu_read(in_stack);
}

static u32 outer_size(const struct zroce_batch *batch)
{
	return batch->path->ipv4 ? sizeof_field(union zroce_outer, v4) :
				   sizeof_field(union zroce_outer, v6);
}

static void add_frag(struct zroce_batch *batch, struct page *page, u32 offset, u32 length)
{
	struct sk_buff *tail = batch->tail;

	get_page(page);
	__skb_fill_page_desc(tail, skb_shinfo(tail)->nr_frags++, page, offset, length);
	skb_len_add(tail, length);
	if (tail != batch->skb)
		skb_len_add(batch->skb, length);
}

/* Make what has been written part of the skb. */
static void close_run(struct zroce_batch *batch)
{
	struct page_frag *scratch = batch->scratch;
	u32 length = batch->write - batch->run;

	if (!length)
		return;
	if (scratch) {
		add_frag(batch, scratch->page, scratch->offset, length);
		scratch->offset += length;
	} else {
		__skb_put(batch->skb, length);
	}
	batch->run = batch->write;
}

static bool open_run(struct zroce_batch *batch, u32 length)
{
	struct page_frag *scratch;

	close_run(batch);
	scratch = zroce_scratch_get(length + SLACK);
	if (!scratch)
		return false;
	batch->scratch = scratch;
	batch->run = page_address(scratch->page) + scratch->offset;
	batch->write = batch->run;
	batch->limit = batch->run + scratch->size - scratch->offset - SLACK;
	return true;
}

/* From the caches that NAPI keeps for each CPU, which need only bottom halves off. */
static struct sk_buff *new_skb(u32 length)
{
	u32 size = SKB_DATA_ALIGN(length) + SKB_DATA_ALIGN(sizeof(struct skb_shared_info));
	void *head = likely(size <= PAGE_SIZE) ? napi_alloc_frag(size) : NULL;
	struct sk_buff *skb;

	if (unlikely(!head))
		return alloc_skb(length, GFP_ATOMIC | __GFP_NOWARN);
	skb = napi_build_skb(head, size);
	if (unlikely(!skb))
		skb_free_frag(head);
	return skb;
}

/* Only between packets: skb_segment() needs members to end on their boundaries. */
static bool extend_frag_list(struct zroce_batch *batch)
{
	struct sk_buff *member = new_skb(0);

	if (!member)
		return false;
	close_run(batch);
	if (batch->tail == batch->skb)
		skb_shinfo(batch->skb)->frag_list = member;
	else
		batch->tail->next = member;
	batch->tail = member;
	batch->skb->truesize += member->truesize;
	return true;
}

static bool open_skb(struct zroce_batch *batch, u32 size)
{
	const struct zroce_path *path = batch->path;
	u32 headroom, linear = size <= MAX_LINEAR ? size + MAX_RIDER : 0;
	struct zroce_port *port = batch->port;
	struct sk_buff *skb;

	batch->dst = zroce_route(path, batch->source_port);
	if (unlikely(!batch->dst)) {
		zroce_stat_inc(port, tx_drop_no_route);
		batch->status = ZROCE_TX_UNREACHABLE;
		return false;
	}
	if (unlikely(!linear && outer_size(batch) + size > dst_mtu(batch->dst))) {
		zroce_stat_inc(port, tx_drop_too_big);
		batch->status = ZROCE_TX_UNREACHABLE;
		return false;
	}
	headroom = LL_RESERVED_SPACE(batch->dst->dev);
	skb = new_skb(headroom + sizeof(union zroce_outer) + linear + SLACK);
	if (unlikely(!skb)) {
		zroce_stat_inc(port, tx_drop_no_memory);
		batch->status = ZROCE_TX_BUSY;
		return false;
	}
	skb_reserve(skb, headroom);
	zroce_path_headers(path, batch->source_port, zroce_setting(port, congestion_control),
			   __skb_put(skb, outer_size(batch)));
	zroce_icrc_begin(&batch->icrc, (union zroce_outer *)skb->data, path->ipv4);

	batch->skb = skb;
	batch->tail = skb;
	batch->segment = size;
	batch->length = 0;
	batch->count = 0;
	batch->riders = 0;
	batch->copied = 0;
	batch->attached = 0;
	batch->ip_id = __this_cpu_read(next_ip_id);
	batch->scratch = NULL;
	batch->run = skb_tail_pointer(skb);
	batch->write = batch->run;
	batch->limit = batch->run + linear;
	return true;
}

static void close_skb(struct zroce_batch *batch)
{
	zroce_icrc_end(&batch->icrc);
	batch->skb = NULL;
	batch->room = 0;
}

/* Give up what has not left yet, even in the middle of a packet. */
void zroce_batch_abandon(struct zroce_batch *batch)
{
	struct sk_buff *skb = batch->skb;

	if (!skb)
		return;
	close_skb(batch);
	kfree_skb(skb);
	batch->status = ZROCE_TX_BUSY;
}

/* Room for @size bytes of our own, in two runs around @refs other frags. */
static noinline bool make_room(struct zroce_batch *batch, u32 size, u32 refs)
{
	bool new_page = batch->write + size > batch->limit || (refs && !batch->scratch);
	u32 frags = 1 + new_page + (refs ? refs + 1 : 0);

	if ((skb_shinfo(batch->tail)->nr_frags + frags <= MAX_SKB_FRAGS ||
	     extend_frag_list(batch)) && (!new_page || open_run(batch, size)))
		return true;
	zroce_stat_inc(batch->port, tx_drop_no_memory);
	zroce_batch_abandon(batch);
	return false;
}

static bool must_go_singly(const struct zroce_batch *batch)
{
	return batch->single || batch->path->multicast || zroce_port_injecting(batch->port) ||
	       zroce_setting(batch->port, wire) == ZROCE_WIRE_STRICT;
}

/* The slow part of zroce_batch_begin(). */
bool zroce_batch_prepare(struct zroce_batch *batch, u32 psn, u32 size, u32 refs)
{
	if (size > batch->room) {
		zroce_batch_flush(batch);
		if (unlikely(batch->status))
			return false;
		batch->first_psn = psn;
		if (!open_skb(batch, size))
			return false;
		batch->room = must_go_singly(batch) ? 0 : size;
	}
	return (!refs && batch->write + size <= batch->limit) || make_room(batch, size, refs);
}

/**
 * zroce_batch_add_middles() - add the packets from the middle of a message, by copy
 * @batch: which is not sent, or given more memory, to make room
 * @pkt: the first of them; it has only a BTH, and its PSN is advanced
 * @data: their payload
 * @count: how many there are
 *
 * Return: how many were added.
 */
u32 zroce_batch_add_middles(struct zroce_batch *batch, struct zroce_packet *pkt, const void *data,
			    u32 count)
{
	u32 length = pkt->length, size = ZROCE_BTH_SIZE + length + ZROCE_ICRC_SIZE, added = 0;
	u8 *to = batch->write;

	/* An MTU is whole blocks, which lets the compiler drop the CRC's tail. */
	length &= -ZROCE_CRC_BLOCK;
	for (; added < count && size <= batch->room && to + size <= batch->limit; added++) {
		trace_zroce_packet(true, pkt);
		zroce_bth_build(pkt, batch->icrc.header);
		memcpy(to, batch->icrc.header, ZROCE_BTH_SIZE);
		zroce_batch_count_in(batch, ZROCE_BTH_SIZE, size);
		zroce_crc_copy(&batch->icrc.crc, to + ZROCE_BTH_SIZE, data, length);
		to += size;
		put_unaligned_le32(~batch->icrc.crc.value, to - ZROCE_ICRC_SIZE);
		data += length;
		pkt->psn++;
	}
	batch->write = to;
	batch->copied += added * length;
	return added;
}

/* Add payload by reference. Return: how much, which is up to the end of its page. */
u32 zroce_batch_attach(struct zroce_batch *batch, void *data, u32 length)
{
	struct page *page = virt_to_head_page(data);
	u32 offset = data - page_address(page);

	length = min_t(size_t, length, page_size(page) - offset);
	close_run(batch);
	add_frag(batch, page, offset, length);
	skb_shinfo(batch->tail)->flags |= SKBFL_SHARED_FRAG;
	zroce_crc_add(&batch->icrc.crc, data, length);
	batch->attached += length;
	return length;
}

/* Add a whole packet from a private buffer. */
bool zroce_batch_add(struct zroce_batch *batch, const struct zroce_packet *pkt,
		     const void *payload)
{
	if (!zroce_batch_begin(batch, pkt, 0))
		return false;
	if (pkt->length) {
		zroce_batch_copy(batch, payload, pkt->length);
		/* tx_copied_bytes counts only what came from regions and requests. */
		batch->copied -= pkt->length;
	}
	zroce_batch_end(batch, pkt);
	return true;
}

/* Add an ACK if that takes no skb of its own. It does not count as a trial of batches. */
bool zroce_batch_add_rider(struct zroce_batch *batch, const struct zroce_packet *ack)
{
	if (batch->room < MAX_RIDER || !zroce_batch_add(batch, ack, NULL))
		return false;
	batch->riders++;
	return true;
}

/*
 * Hardware sends no UDP checksum, but GSO needs one. So does a single packet
 * among batches: without, GRO lets it overtake the batch that it is still merging.
 */
static bool needs_checksum(const struct zroce_batch *batch)
{
	return batch->count > 1 || batch->always_summed ||
	       ((batch->among_batches || batch->batched) && !must_go_singly(batch));
}

static void ask_for_checksum(const struct zroce_batch *batch, struct sk_buff *skb)
{
	struct udphdr *udp = udp_hdr(skb);
	u32 length = ntohs(udp->len);

	if (batch->path->ipv4)
		udp->check = ~udp_v4_check(length, ip_hdr(skb)->saddr, ip_hdr(skb)->daddr, 0);
	else
		udp->check = ~udp_v6_check(length, &batch->path->saddr, &batch->path->daddr, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);
}

static void mark_for_segmentation(const struct zroce_batch *batch, struct sk_buff *skb)
{
	skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
	skb_shinfo(skb)->gso_size = batch->segment;
	skb_shinfo(skb)->gso_segs = batch->count;
}

static void finish_headers(const struct zroce_batch *batch, struct sk_buff *skb)
{
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, outer_size(batch) - sizeof(struct udphdr));
	udp_hdr(skb)->len = htons(sizeof(struct udphdr) + batch->length);
	if (batch->path->ipv4)
		ip_hdr(skb)->id = htons(batch->ip_id);
	if (needs_checksum(batch))
		ask_for_checksum(batch, skb);
	if (batch->count > 1)
		mark_for_segmentation(batch, skb);
	if (batch->attached)
		skb_shinfo(skb)->flags |= SKBFL_SHARED_FRAG;
	skb->priority = batch->path->priority;
	skb_dst_set_noref(skb, batch->dst);
}

static int enter_stack(const struct zroce_path *path, struct sk_buff *skb)
{
	int result;

	__this_cpu_write(in_stack, skb);
	if (path->ipv4 || !IS_ENABLED(CONFIG_IPV6))
		result = ip_local_out(path->netns->net, NULL, skb);
	else
		result = ip6_local_out(path->netns->net, NULL, skb);
	__this_cpu_write(in_stack, NULL);
	return result;
}

static bool strikes(struct zroce_port *port, enum zroce_injection injection)
{
	return atomic_dec_if_positive(&port->inject[injection]) == 0;
}

static noinline int inject_and_send(struct zroce_batch *batch, struct sk_buff *skb)
{
	bool duplicate = strikes(batch->port, ZROCE_INJECT_DUPLICATE);
	bool corrupt = strikes(batch->port, ZROCE_INJECT_CORRUPT);
	struct sk_buff *copy;

	if (strikes(batch->port, ZROCE_INJECT_DROP)) {
		zroce_stat_inc(batch->port, tx_drop_injected);
		kfree_skb(skb);
		return NET_XMIT_SUCCESS;
	}
	/* Linear first, so that the damage is not done to the application's page. */
	if (corrupt && !skb_linearize(skb))
		skb->data[skb->len - ZROCE_ICRC_SIZE - 1] ^= 1;
	copy = duplicate ? skb_copy(skb, GFP_ATOMIC) : NULL;
	if (copy)
		enter_stack(batch->path, copy);
	return enter_stack(batch->path, skb);
}

static void count_departure(const struct zroce_batch *batch)
{
	struct zroce_port *port = batch->port;

	zroce_stat_add(port, tx_packets, batch->count);
	zroce_stat_add(port, tx_bytes, batch->length + batch->count * outer_size(batch));
	zroce_stat_add(port, tx_copied_bytes, batch->copied);
	zroce_stat_add(port, tx_zerocopy_bytes, batch->attached);
	if (batch->count > 1)
		zroce_stat_inc(port, tx_batches);
	if (batch->path->multicast)
		zroce_stat_inc(port, tx_multicast_packets);
}

void zroce_batch_flush(struct zroce_batch *batch)
{
	struct sk_buff *skb = batch->skb;
	int result;

	if (!skb)
		return;
	close_run(batch);
	close_skb(batch);
	finish_headers(batch, skb);
	__this_cpu_add(next_ip_id, batch->count);

	if (unlikely(zroce_port_injecting(batch->port)))
		result = inject_and_send(batch, skb);
	else
		result = enter_stack(batch->path, skb);

	if (unlikely(result == NET_XMIT_DROP || result == -ENOBUFS || result == -ENOMEM)) {
		zroce_stat_add(batch->port, tx_drop_queue_full, batch->count);
		batch->status = ZROCE_TX_BUSY;
		return;
	}
	/* Any other refusal, such as a firewall's, is a loss on the network. */
	count_departure(batch);
	if (batch->count - batch->riders > 1) {
		batch->batched = true;
		batch->batched_psn = batch->first_psn + 1;
	}
}
