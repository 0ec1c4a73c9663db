// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Building batches and handing them to the IP stack.
 *
 * An skb that leaves here holds only pages, a route and a kernel socket, so
 * a stalled queue may keep it after the QP, the device and the module are gone.
 */
#include <linux/hash.h>
#include <net/ip.h>
#include <net/ip6_checksum.h>
#include <net/udp.h>

#include "memory/copy.h"
#include "trace.h"
#include "unaligned.h"
#include "wire/scratch.h"
#include "wire/tx.h"

/* What a device's limit on the size of a batch must leave for all the outer headers. */
#define OUTER_ROOM	128
/* A first packet up to this size goes in the skb's head. */
#define MAX_LINEAR	256
/* Headers are written as if they were the longest, so this much follows tx->limit. */
#define SLACK		ZROCE_MAX_HEADER
#define ACK_SIZE	20

struct tx {
	struct zroce_batch batch;
	struct zroce_port *port;
	struct zroce_peer *peer;
	const struct zroce_path *path;
	u16 source_port;
	u32 flags;

	struct sk_buff *skb;
	struct sk_buff *tail;		/* takes the frags: skb, or the last of its frag_list */
	struct dst_entry *dst;
	u32 segment;			/* the first packet's size */
	u32 room;			/* the largest packet that may still join */
	u32 length;
	u32 count;
	u32 max_count;			/* by the device's limits */
	u32 copied;
	u32 attached;
	u16 ip_id;
	bool piggybacked;
	bool sealed;
	bool injecting;

	/* Bytes that we write collect in [start, write), in scratch or else the skb's head. */
	u8 *start;
	u8 *write;
	u8 *limit;
	struct page_frag *scratch;
	struct zroce_icrc icrc;
};

#define to_tx(b) container_of(b, struct tx, batch)

static DEFINE_PER_CPU(struct tx, txs);
static DEFINE_PER_CPU(u16, next_ip_id);
static DEFINE_PER_CPU(const struct sk_buff *, in_stack);

/* Return: the skb that this CPU is handing to the network stack, if any. */
const struct sk_buff *zroce_tx_in_stack(void)
{
	return __this_cpu_read(in_stack);
}

/* What is sent counts against @peer's limit, if there is one. */
struct zroce_batch *zroce_batch_start(struct zroce_port *port, struct zroce_peer *peer)
{
	struct tx *tx = this_cpu_ptr(&txs);

	lockdep_assert_in_softirq();
	WARN_ON_ONCE(tx->batch.open);
	tx->port = port;
	tx->peer = peer;
	tx->batch.status = ZROCE_TX_OK;
	tx->batch.batched = false;
	return &tx->batch;
}

/* What is added from now on goes this way. */
void zroce_batch_steer(struct zroce_batch *batch, const struct zroce_path *path, u16 source_port,
		       u32 flags)
{
	struct tx *tx = to_tx(batch);

	if (likely(tx->path == path && tx->source_port == source_port && tx->flags == flags))
		return;
	if (batch->open)
		zroce_batch_flush(batch);
	tx->path = path;
	tx->source_port = source_port;
	tx->flags = flags;
}

static u32 outer_size(const struct tx *tx)
{
	return tx->path->ipv4 ? sizeof_field(union zroce_outer, v4) :
				sizeof_field(union zroce_outer, v6);
}

static void add_frag(struct tx *tx, struct page *page, u32 offset, u32 length)
{
	struct sk_buff *tail = tx->tail;

	get_page(page);
	__skb_fill_page_desc(tail, skb_shinfo(tail)->nr_frags++, page, offset, length);
	skb_len_add(tail, length);
	if (tail != tx->skb)
		skb_len_add(tx->skb, length);
}

/* Make what has been written part of the skb. */
static void commit_written(struct tx *tx)
{
	struct page_frag *scratch = tx->scratch;
	u32 length = tx->write - tx->start;

	if (!length)
		return;
	if (scratch) {
		add_frag(tx, scratch->page, scratch->offset, length);
		scratch->offset += length;
	} else {
		__skb_put(tx->skb, length);
	}
	tx->start = tx->write;
}

static bool move_to_scratch(struct tx *tx, u32 length)
{
	struct page_frag *scratch;

	commit_written(tx);
	scratch = zroce_scratch_get(length + SLACK);
	if (!scratch)
		return false;
	tx->scratch = scratch;
	tx->start = page_address(scratch->page) + scratch->offset;
	tx->write = tx->start;
	tx->limit = tx->start + scratch->size - scratch->offset - SLACK;
	return true;
}

/* NAPI's caches for each CPU need only bottom halves off. */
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

/* Call this only between packets: skb_segment() needs members to end on their boundaries. */
static bool extend_frag_list(struct tx *tx)
{
	struct sk_buff *member = new_skb(0);

	if (!member)
		return false;
	commit_written(tx);
	if (tx->tail == tx->skb)
		skb_shinfo(tx->skb)->frag_list = member;
	else
		tx->tail->next = member;
	tx->tail = member;
	tx->skb->truesize += member->truesize;
	return true;
}

static bool strict(const struct tx *tx)
{
	return tx->path->multicast || zroce_setting(tx->port, wire) == ZROCE_WIRE_STRICT;
}

static u32 max_segments(const struct net_device *dev, u32 size)
{
	u32 bytes = clamp_t(u32, READ_ONCE(dev->gso_max_size), OUTER_ROOM, SZ_64K) - OUTER_ROOM;

	return min3(bytes / size, (u32)READ_ONCE(dev->gso_max_segs), (u32)ZROCE_MAX_SEGMENTS);
}

static enum zroce_tx_status open_skb(struct tx *tx, u32 size)
{
	u32 headroom, linear = size <= MAX_LINEAR ? size + ACK_SIZE : 0;
	const struct zroce_path *path = tx->path;
	struct zroce_port *port = tx->port;
	const struct net_device *dev;
	struct sk_buff *skb;

	tx->dst = zroce_route(path, tx->source_port);
	if (unlikely(!tx->dst)) {
		zroce_stat_inc(port, tx_drop_no_route);
		return ZROCE_TX_UNREACHABLE;
	}
	if (unlikely(!linear && outer_size(tx) + size > dst_mtu(tx->dst))) {
		zroce_stat_inc(port, tx_drop_too_big);
		return ZROCE_TX_UNREACHABLE;
	}
	dev = tx->dst->dev;
	headroom = LL_RESERVED_SPACE(dev);
	skb = new_skb(headroom + sizeof(union zroce_outer) + linear + SLACK);
	if (unlikely(!skb)) {
		zroce_stat_inc(port, tx_drop_no_memory);
		return ZROCE_TX_BUSY;
	}
	skb_reserve(skb, headroom);
	zroce_path_headers(path, tx->source_port, zroce_setting(port, congestion_control),
			   __skb_put(skb, outer_size(tx)));
	/* An injected fault may be damage, which only an ICRC shows. */
	tx->injecting = zroce_port_injecting(port);
	tx->sealed = tx->flags & ZROCE_TX_SEAL && !strict(tx) && !tx->injecting;
	if (!tx->sealed)
		zroce_icrc_begin(&tx->icrc, (union zroce_outer *)skb->data, path->ipv4);

	tx->batch.open = true;
	tx->skb = skb;
	tx->tail = skb;
	tx->segment = size;
	if (!(tx->flags & ZROCE_TX_SINGLE) && !strict(tx) && !tx->injecting)
		tx->room = size;
	tx->length = 0;
	tx->count = 0;
	tx->max_count = max_segments(dev, size);
	tx->piggybacked = false;
	tx->copied = 0;
	tx->attached = 0;
	tx->ip_id = __this_cpu_read(next_ip_id);
	tx->scratch = NULL;
	tx->start = skb_tail_pointer(skb);
	tx->write = tx->start;
	tx->limit = tx->start + linear;
	return ZROCE_TX_OK;
}

static void close_skb(struct tx *tx)
{
	if (!tx->sealed)
		zroce_icrc_end(&tx->icrc);
	tx->batch.open = false;
	tx->room = 0;
}

/* Fail the batch at packet @psn, even in its middle, and give up all that has not left. */
noinline void zroce_batch_abandon(struct zroce_batch *batch, u32 psn)
{
	if (batch->open) {
		close_skb(to_tx(batch));
		kfree_skb(to_tx(batch)->skb);
	} else if (!batch->status) {
		batch->first_psn = psn;
	}
	batch->status = batch->status ?: ZROCE_TX_BUSY;
}

/* A NIC that segments a batch seldom takes a frag_list, and then the stack has to instead. */
static bool may_have_frag_list(const struct tx *tx)
{
	return (tx->dst->dev->features & (NETIF_F_GSO_UDP_L4 | NETIF_F_FRAGLIST)) !=
	       NETIF_F_GSO_UDP_L4;
}

static bool needs_new_page(const struct tx *tx, u32 size, u32 attachments)
{
	return tx->write + size > tx->limit || (attachments && !tx->scratch);
}

/* Our own bytes surround a packet's @attachments. */
static bool frags_fit(const struct tx *tx, u32 size, u32 attachments)
{
	u32 frags = 1 + needs_new_page(tx, size, attachments) + (attachments ? attachments + 1 : 0);

	return skb_shinfo(tx->tail)->nr_frags + frags <= MAX_SKB_FRAGS;
}

/* Make room for a packet of @size bytes. */
static noinline bool make_room(struct tx *tx, u32 psn, u32 size, u32 attachments)
{
	struct zroce_batch *batch = &tx->batch;

	if (size > tx->room || (!frags_fit(tx, size, attachments) && !may_have_frag_list(tx))) {
		if (batch->open)
			zroce_batch_flush(batch);
		if (unlikely(batch->status))
			return false;
		batch->first_psn = psn;
		batch->status = open_skb(tx, size);
		if (unlikely(batch->status))
			return false;
	}
	if ((frags_fit(tx, size, attachments) || extend_frag_list(tx)) &&
	    (!needs_new_page(tx, size, attachments) || move_to_scratch(tx, size)))
		return true;
	zroce_stat_inc(tx->port, tx_drop_no_memory);
	zroce_batch_abandon(batch, psn);
	return false;
}

/* Write a packet's headers, and start its CRC. */
static void put_headers(struct tx *tx, const struct zroce_packet *pkt, u32 size)
{
	u32 header_size = zroce_opcodes[pkt->opcode].header_size;

	zroce_packet_build(pkt, tx->write);
	if (!tx->sealed) {
		memcpy(tx->icrc.header, tx->write, ZROCE_MAX_HEADER);
		/* Segmentation numbers the packets consecutively, and the ICRC covers that. */
		zroce_icrc_headers(&tx->icrc, header_size, size, tx->ip_id + tx->count);
	}
	tx->write += header_size;
	tx->length += size;
	/* Only the last segment may be shorter than the first. */
	if (++tx->count >= tx->max_count || size < tx->segment)
		tx->room = 0;
}

static bool begin(struct tx *tx, const struct zroce_packet *pkt, u32 attachments)
{
	u32 size = zroce_packet_size(pkt);

	if (unlikely(size > tx->room || attachments || tx->write + size > tx->limit) &&
	    !make_room(tx, pkt->psn, size, attachments))
		return false;
	trace_zroce_packet(true, pkt);
	put_headers(tx, pkt, size);
	return true;
}

static void copy(struct tx *tx, const void *data, u32 length)
{
	if (tx->sealed)
		zroce_copy_unordered(tx->write, data, length);
	else
		zroce_crc_copy(&tx->icrc.crc, tx->write, data, length);
	tx->write += length;
}

static void *end(struct tx *tx, u32 pad)
{
	u8 *icrc = tx->write + pad;

	if (pad) {
		memset(tx->write, 0, sizeof(u32));
		if (!tx->sealed)
			zroce_crc_add(&tx->icrc.crc, tx->write, pad);
	}
	put_unaligned_le32(tx->sealed ? ZROCE_SEAL : ~zroce_crc_value(&tx->icrc.crc), icrc);
	tx->write = icrc + ZROCE_ICRC_SIZE;
	return icrc;
}

/* The batch is sent first if the packet cannot join it. Return: false if the batch has failed. */
bool zroce_batch_begin(struct zroce_batch *batch, const struct zroce_packet *pkt, u32 attachments)
{
	return begin(to_tx(batch), pkt, attachments);
}

void zroce_batch_copy(struct zroce_batch *batch, const void *data, u32 length)
{
	copy(to_tx(batch), data, length);
	to_tx(batch)->copied += length;
}

/* Add payload by reference. It must lie in one page. */
void zroce_batch_attach(struct zroce_batch *batch, void *data, u32 length)
{
	struct page *page = virt_to_page(data);
	struct tx *tx = to_tx(batch);

	commit_written(tx);
	add_frag(tx, page, offset_in_page(data), length);
	skb_shinfo(tx->tail)->flags |= SKBFL_SHARED_FRAG;
	if (!tx->sealed)
		zroce_crc_add(&tx->icrc.crc, data, length);
	tx->attached += length;
}

/* Return: where the ICRC is. After an attachment, that is in a scratch page. */
void *zroce_batch_end(struct zroce_batch *batch, const struct zroce_packet *pkt)
{
	return end(to_tx(batch), zroce_pad(pkt->length));
}

/*
 * The sending half of admit_series(). The packet before @pkt has just been written.
 * Return: how many of @count more have fitted behind it.
 */
static u32 add_series(struct tx *tx, struct zroce_packet *pkt, const void *payload, u32 count)
{
	u32 n, length = pkt->length, size = ZROCE_BTH_SIZE + length + ZROCE_ICRC_SIZE;
	u8 *to = tx->write, *limit = tx->limit;

	if (!tx->sealed || !zroce_bth_only(pkt) || size != tx->room)
		return 0;
	count = min(count, tx->max_count - tx->count);
	for (n = 0; n < count && to + size <= limit; n++, pkt->psn++, to += size) {
		trace_zroce_packet(true, pkt);
		zroce_packet_build_like(pkt, to, to - size);
		zroce_copy_unordered(to + ZROCE_BTH_SIZE, payload + n * length, length);
		put_unaligned_le32(ZROCE_SEAL, to + size - ZROCE_ICRC_SIZE);
	}
	tx->write = to;
	tx->length += n * size;
	tx->count += n;
	if (tx->count == tx->max_count)
		tx->room = 0;
	return n;
}

/* Add @count packets like @pkt, whose PSN advances. Their payloads follow one another. */
void zroce_batch_add(struct zroce_batch *batch, struct zroce_packet *pkt, const void *payload,
		     u32 count)
{
	struct tx *tx = to_tx(batch);
	u32 n, length = pkt->length;

	for (; count && begin(tx, pkt, 0); count -= n, payload += n * length) {
		if (length)
			copy(tx, payload, length);
		end(tx, zroce_pad(length));
		pkt->psn++;
		n = count > 1 ? 1 + add_series(tx, pkt, payload + length, count - 1) : 1;
		/* tx_copied_bytes counts only messages, and not bitmaps or operands. */
		if (!(pkt->flags & (ZROCE_PKT_EXT | ZROCE_PKT_WANTS_REPLY)))
			tx->copied += n * length;
	}
}

/* Add an ACK if that takes no skb of its own. Return: whether it did. */
bool zroce_batch_piggyback(struct zroce_batch *batch, struct zroce_packet *ack)
{
	if (to_tx(batch)->room < ACK_SIZE)
		return false;
	zroce_batch_add(batch, ack, NULL, 1);
	to_tx(batch)->piggybacked = true;
	return !batch->status;
}

/* Hardware sends no UDP checksum, but GSO needs one, and GRO keeps only such packets in order. */
static bool needs_checksum(const struct tx *tx)
{
	if (tx->count > 1 || tx->sealed)
		return true;
	return !strict(tx) && (tx->flags & ZROCE_TX_CHECKSUM ||
			       (tx->batch.batched && !(tx->flags & ZROCE_TX_SINGLE)));
}

static void ask_for_checksum(const struct tx *tx, struct sk_buff *skb)
{
	struct udphdr *udp = udp_hdr(skb);
	u32 length = ntohs(udp->len);

	if (tx->path->ipv4)
		udp->check = ~udp_v4_check(length, ip_hdr(skb)->saddr, ip_hdr(skb)->daddr, 0);
	else
		udp->check = ~udp_v6_check(length, &tx->path->saddr, &tx->path->daddr, 0);
	skb->ip_summed = CHECKSUM_PARTIAL;
	skb->csum_start = skb_transport_header(skb) - skb->head;
	skb->csum_offset = offsetof(struct udphdr, check);
}

/*
 * A QP sends from whichever CPU runs it, and on any of its lanes. To this host's
 * queues it must still be one flow, or they would reorder it and look like many
 * paths. The hash is not marked as layer 4's, so bonds and routes still use the port.
 */
static void keep_to_one_queue(const struct tx *tx, struct sk_buff *skb)
{
	u32 hash = __hash_32((__force u32)tx->path->daddr.s6_addr32[3] +
			     (tx->path->source_port ?: tx->source_port));

	__skb_set_sw_hash(skb, hash ?: 1, false);
#ifdef CONFIG_XPS
	skb->sender_cpu = reciprocal_scale(hash, nr_cpu_ids) + 1;
#endif
}

static void finish_skb(const struct tx *tx, struct sk_buff *skb)
{
	skb_reset_network_header(skb);
	skb_set_transport_header(skb, outer_size(tx) - sizeof(struct udphdr));
	udp_hdr(skb)->len = htons(sizeof(struct udphdr) + tx->length);
	if (tx->path->ipv4)
		ip_hdr(skb)->id = htons(tx->ip_id);
	if (needs_checksum(tx))
		ask_for_checksum(tx, skb);
	if (tx->count > 1) {
		skb_shinfo(skb)->gso_type = SKB_GSO_UDP_L4;
		skb_shinfo(skb)->gso_size = tx->segment;
		skb_shinfo(skb)->gso_segs = tx->count;
	}
	if (tx->attached)
		skb_shinfo(skb)->flags |= SKBFL_SHARED_FRAG;
	if (tx->peer)
		skb_set_owner_w(skb, tx->peer->socket->sk);
	keep_to_one_queue(tx, skb);
	skb->priority = tx->path->priority;
	skb_dst_set_noref(skb, tx->dst);
}

static int enter_stack(const struct zroce_path *path, struct sk_buff *skb)
{
	int result;

#ifdef CONFIG_NET_L3_MASTER_DEV
	if (unlikely(netif_is_l3_master(skb_dst(skb)->dev)) && zroce_route_loop_back(path, skb))
		return NET_XMIT_SUCCESS;
#endif
	__this_cpu_write(in_stack, skb);
	if (path->ipv4 || !IS_ENABLED(CONFIG_IPV6))
		result = ip_local_out(path->netns->net, NULL, skb);
	else
		result = ip6_local_out(path->netns->net, NULL, skb);
	__this_cpu_write(in_stack, NULL);
	return result;
}

static noinline int inject_and_send(struct tx *tx, struct sk_buff *skb)
{
	struct zroce_countdown *inject = tx->port->inject;
	bool duplicate = zroce_strikes(&inject[ZROCE_INJECT_DUPLICATE], tx->batch.sender);
	bool corrupt = zroce_strikes(&inject[ZROCE_INJECT_CORRUPT], tx->batch.sender);
	struct sk_buff *twin;

	if (zroce_strikes(&inject[ZROCE_INJECT_DROP], tx->batch.sender)) {
		zroce_stat_inc(tx->port, tx_drop_injected);
		kfree_skb(skb);
		return NET_XMIT_SUCCESS;
	}
	/* Make it linear first, so that the damage is not done to the application's page. */
	if (corrupt && !skb_linearize(skb))
		skb->data[skb->len - ZROCE_ICRC_SIZE - 1] ^= 1;
	twin = duplicate ? skb_copy(skb, GFP_ATOMIC) : NULL;
	if (twin)
		enter_stack(tx->path, twin);
	return enter_stack(tx->path, skb);
}

static void count_departure(const struct tx *tx)
{
	struct zroce_port *port = tx->port;

	zroce_stat_add(port, tx_packets, tx->count);
	zroce_stat_add(port, tx_bytes, tx->length + tx->count * outer_size(tx));
	zroce_stat_add(port, tx_copied_bytes, tx->copied);
	zroce_stat_add(port, tx_zerocopy_bytes, tx->attached);
	if (tx->sealed)
		zroce_stat_add(port, tx_sealed_packets, tx->count);
	if (tx->count > 1)
		zroce_stat_inc(port, tx_batches);
	if (tx->path->multicast)
		zroce_stat_inc(port, tx_multicast_packets);
}

/* Send what is waiting, if anything. Return: the batch's status. */
noinline enum zroce_tx_status zroce_batch_flush(struct zroce_batch *batch)
{
	struct tx *tx = to_tx(batch);
	int result;

	if (!batch->open)
		return batch->status;
	commit_written(tx);
	close_skb(tx);
	finish_skb(tx, tx->skb);
	__this_cpu_add(next_ip_id, tx->count);

	if (unlikely(tx->injecting))
		result = inject_and_send(tx, tx->skb);
	else
		result = enter_stack(tx->path, tx->skb);

	if (unlikely(result == NET_XMIT_DROP || result == -ENOBUFS || result == -ENOMEM)) {
		zroce_stat_add(tx->port, tx_drop_queue_full, tx->count);
		if (tx->peer)
			zroce_peer_overflowed(tx->peer);
		batch->status = ZROCE_TX_BUSY;
		return batch->status;
	}
	/* Any other refusal, such as a firewall's, is a loss on the network. */
	count_departure(tx);
	if (tx->count - tx->piggybacked > 1) {
		batch->batched = true;
		batch->batched_psn = batch->first_psn + 1;
	}
	return ZROCE_TX_OK;
}
