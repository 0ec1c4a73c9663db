// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The packet parser accepts just what a model of the wire format does, reads no
 * further than the gate has copied, and loses nothing that the builder needs.
 * An input is a packet's size in two bytes, then its headers.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "../wire_model.h"
#include "wire/packet.h"

static void check_round_trip(const struct zroce_packet *pkt, const u8 *header, u32 size)
{
	static const u8 bth_mask[] = { 0xff, 0xbf, 0x7f, 0xff, 0, 0xff, 0xff, 0xff,
				       0x80, 0xff, 0xff, 0xff };
	const char *rest = layout_of(header[0]).headers;
	size_t header_size = sizeof(bth_mask) + strlen(rest);
	struct zroce_packet again;
	u8 *built = malloc(header_size);

	zroce_packet_build(pkt, built);
	for (size_t i = 0; i < header_size; i++) {
		u8 mask = i < sizeof(bth_mask) ? bth_mask[i] : *rest++ == 'x' ? 0xff : 0;

		assert(!((built[i] ^ header[i]) & mask));
	}
	memset(&again, 0, sizeof(again));
	assert(zroce_packet_parse(&again, built, size) == ZROCE_PARSE_OK);
	assert(!memcmp(&again, pkt, sizeof(again)));
	free(built);
}

/* The short cuts for a series agree with the whole parser and builder. */
static void check_series(const struct zroce_packet *first, const u8 *model, const u8 *other,
			 u32 size)
{
	u8 bth[ZROCE_BTH_SIZE], whole[ZROCE_BTH_SIZE], like[ZROCE_BTH_SIZE];
	struct zroce_packet series[2], parsed;

	memset(series, 0, sizeof(series));
	memset(&parsed, 0, sizeof(parsed));
	series[0] = *first;
	assert(zroce_packet_parse_like(&series[1], other, model) == !memcmp(other, model, 8));

	memcpy(bth, model, 8);
	memcpy(bth + 8, other + 8, 4);
	assert(zroce_packet_parse_like(&series[1], bth, model));
	assert(zroce_packet_parse(&parsed, bth, size) == ZROCE_PARSE_OK);
	assert(!memcmp(&parsed, &series[1], sizeof(parsed)));

	zroce_packet_build(first, bth);
	zroce_packet_build_like(&parsed, like, bth);
	zroce_packet_build(&parsed, whole);
	assert(!memcmp(like, whole, sizeof(whole)));
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t length)
{
	struct zroce_packet pkt;
	u32 size, copied;
	u8 *header;

	if (length < 2 + ZROCE_MAX_HEADER)
		return 0;
	size = data[0] << 8 | data[1];
	data += 2;
	if (size < ZROCE_BTH_SIZE)
		return 0;
	copied = zroce_opcodes[data[0]].header_size;
	assert(copied <= ZROCE_MAX_HEADER);
	if (!copied || copied > size)
		copied = ZROCE_BTH_SIZE;
	header = memcpy(malloc(copied), data, copied);

	memset(&pkt, 0, sizeof(pkt));
	if (zroce_packet_parse(&pkt, header, size) == ZROCE_PARSE_OK) {
		assert((int)pkt.length == model_payload(data, size));
		check_round_trip(&pkt, header, size);
		if (zroce_bth_only(&pkt))
			check_series(&pkt, header, data + ZROCE_BTH_SIZE, size);
	} else {
		assert(model_payload(data, size) < 0);
	}
	free(header);
	return 0;
}
