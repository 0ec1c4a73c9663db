// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The packet parser accepts just what a model of the wire format does, reads no
 * further than the gate has copied, and loses nothing that the builder needs.
 * An input is a packet's size in two bytes, then its headers.
 */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "wire/packet.h"

/* The headers after the BTH, a letter for each byte: x counts, a dot is reserved. */
#define DETH		"xxxx.xxx"
#define RETH		"xxxxxxxxxxxxxxxx"
#define ATOMIC_ETH	"xxxxxxxxxxxxxxxxxxxxxxxxxxxx"
#define WORD		"xxxx"
#define EXTENSION	"xxxxx...xxxx"
#define ANY		(-1)

struct layout {
	const char *headers;
	int payload;
};

/* Numbered as in the specification, and not by the driver's names. */
static const struct layout layouts[256] = {
	[0x00] = { "", ANY },		[0x01] = { "", ANY },		[0x02] = { "", ANY },
	[0x03] = { WORD, ANY },		[0x04] = { "", ANY },		[0x05] = { WORD, ANY },
	[0x06] = { RETH, ANY },		[0x07] = { "", ANY },		[0x08] = { "", ANY },
	[0x09] = { WORD, ANY },		[0x0a] = { RETH, ANY },		[0x0b] = { RETH WORD, ANY },
	[0x0c] = { RETH, 0 },		[0x0d] = { WORD, ANY },		[0x0e] = { "", ANY },
	[0x0f] = { WORD, ANY },		[0x10] = { WORD, ANY },		[0x11] = { WORD, 0 },
	[0x12] = { WORD WORD WORD, 0 },	[0x13] = { ATOMIC_ETH, 0 },	[0x14] = { ATOMIC_ETH, 0 },
	[0x16] = { WORD, ANY },		[0x17] = { WORD, ANY },		[0x1c] = { WORD RETH, 0 },
	[0x1d] = { RETH, 8 },		[0x64] = { DETH, ANY },		[0x65] = { DETH WORD, ANY },
	[0x81] = { "................", 0 },
	[0xe0] = { EXTENSION, 0 },	[0xe1] = { EXTENSION, 0 },	[0xe2] = { EXTENSION, 32 },
};

static struct layout layout_of(u8 opcode)
{
	bool unreliable_connected = opcode >= 0x20 && opcode <= 0x2b;

	return layouts[unreliable_connected ? opcode - 0x20 : opcode];
}

/* Return: the length of the payload, or a negative number for a bad packet. */
static int model(const u8 *header, int size)
{
	struct layout layout = layout_of(header[0]);
	int length;

	if (!layout.headers || header[1] & 0xf || (header[2] | 0x80) != 0xff || header[3] != 0xff)
		return -1;
	length = size - 12 - (int)strlen(layout.headers) - (header[1] >> 4 & 3) - 4;
	if (size % 4 || length < 0 || length > 4096 ||
	    (layout.payload != ANY && length != layout.payload))
		return -1;
	if (header[0] >= 0xe0 && (memcmp(header + 12, "zRoC", 4) || !header[16]))
		return -1;
	return length;
}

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
		assert((int)pkt.length == model(data, size));
		check_round_trip(&pkt, header, size);
	} else {
		assert(model(data, size) < 0);
	}
	free(header);
	return 0;
}
