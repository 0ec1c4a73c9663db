// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A flow by memcpy() alone: the limit for anything that moves the same bytes. */
#include <stdlib.h>

#include "flow.h"

static void copy_open(struct flow *flow)
{
	if (flow->operation == OP_ROUND_TRIP)
		errx(2, "memcpy makes no round trips");
	flow->source = must(aligned_alloc(4096, slot_offset(flow, flow->depth)));
	flow->sink = must(aligned_alloc(4096, slot_offset(flow, flow->depth)));
}

static void copy_stream(struct flow *flow, uint64_t limit)
{
	for (uint32_t slot = 0; slot < flow->depth && flow->posted < limit; slot++) {
		size_t offset = slot_offset(flow, slot);

		stamp_slot(flow, slot);
		memcpy(flow->sink + offset, flow->source + offset, flow->size);
		flow->completed++;
	}
}

const struct transport copy_transport = { copy_open, copy_stream, NULL };
