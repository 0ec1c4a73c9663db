// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Writing and reading a SACK's payload: a bitmap in version 1, and ranges in version 2. */
#include "transport/recovery/sack.h"
#include "unaligned.h"

static u32 offset_from(u32 base, u32 psn, int window)
{
	return clamp_t(int, psn - base, 0, window);
}

static u32 build_bitmap(u8 *bitmap, const struct zroce_reorder *queue, u32 psn)
{
	const struct zroce_held *first = NULL;

	memset(bitmap, 0, ZROCE_SACK_BITMAP_SIZE);
	while ((first = zroce_reorder_range_before(queue, first))) {
		u32 bit = offset_from(psn, first->psn, ZROCE_WINDOW);

		for (; bit < offset_from(psn, first->other_end->end_psn, ZROCE_WINDOW); bit++)
			bitmap[bit / 8] |= BIT(bit % 8);
	}
	return ZROCE_SACK_BITMAP_SIZE;
}

/* If there are too many, the requester has heard of the older ones before. */
static u32 build_ranges(u8 *payload, const struct zroce_reorder *queue, u32 psn)
{
	const struct zroce_held *first = NULL;
	u32 length = 0;

	while (length < ZROCE_SACK_MAX_SIZE && (first = zroce_reorder_range_before(queue, first))) {
		u32 start = offset_from(psn, first->psn, ZROCE_MAX_WINDOW);
		u32 end = offset_from(psn, first->other_end->end_psn, ZROCE_MAX_WINDOW);

		if (start == end)
			continue;
		put_unaligned_be32(start << 16 | end, payload + length);
		length += ZROCE_SACK_RANGE_SIZE;
	}
	return length;
}

/* Describe @queue, from @psn on. Return: the length, at most ZROCE_SACK_MAX_SIZE. */
u32 zroce_sack_build(u8 *payload, u8 version, const struct zroce_reorder *queue, u32 psn)
{
	return version == 1 ? build_bitmap(payload, queue, psn) : build_ranges(payload, queue, psn);
}

static void parse_bitmap(struct zroce_sack *sack, const u8 *bitmap)
{
	u32 bit = ZROCE_WINDOW;

	while (bit--) {
		if (!(bitmap[bit / 8] & BIT(bit % 8)))
			continue;
		if (!sack->nr_ranges || sack->ranges[sack->nr_ranges - 1].start != bit + 1)
			sack->ranges[sack->nr_ranges++].end = bit + 1;
		sack->ranges[sack->nr_ranges - 1].start = bit;
	}
}

static void parse_ranges(struct zroce_sack *sack, const u8 *payload, u32 length)
{
	u32 offset;

	for (offset = 0; offset < length; offset += ZROCE_SACK_RANGE_SIZE) {
		u32 word = get_unaligned_be32(payload + offset);

		sack->ranges[sack->nr_ranges++] = (struct zroce_sack_range) { word >> 16, word };
	}
}

/* The gate has checked the length of @pkt, whose whole PSN is @psn. */
noinline void zroce_sack_parse(struct zroce_sack *sack, const struct zroce_packet *pkt, u32 psn)
{
	u8 payload[ZROCE_SACK_MAX_SIZE];

	sack->psn = psn;
	sack->lane = pkt->lane;
	sack->echo = pkt->echo;
	sack->probe_time = pkt->token;
	sack->nr_ranges = 0;
	zroce_packet_read_payload(pkt, payload);
	if (pkt->version == 1)
		parse_bitmap(sack, payload);
	else
		parse_ranges(sack, payload, pkt->length);
	sack->partial = pkt->length == ZROCE_SACK_MAX_SIZE;
}

/* Whether the responder is known not to hold the packet that it expects. */
bool zroce_sack_lacks_first(const struct zroce_sack *sack)
{
	return !sack->partial && (!sack->nr_ranges || sack->ranges[sack->nr_ranges - 1].start);
}
