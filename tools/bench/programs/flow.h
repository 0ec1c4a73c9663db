/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A stream of numbered messages, with both of its ends in this process. */
#ifndef BENCH_FLOW_H
#define BENCH_FLOW_H

#include <stdbool.h>
#include <string.h>

#include "host.h"

enum operation { OP_WRITE, OP_READ, OP_SEND, OP_ROUND_TRIP };

struct flow {
	struct host near, far;		/* the near end makes the requests */
	enum operation operation;
	uint32_t size;
	uint32_t depth;			/* messages in flight, each in a slot of its own */
	uint32_t group;			/* messages for each completion */
	uint32_t chain;			/* messages for each call that posts */
	uint32_t qps;
	uint32_t rate_kbps;
	struct qos qos;
	bool check_each;
	bool pipelined;			/* TCP too keeps depth messages in flight */
	bool await_sends;		/* in a round trip, each end waits for its own first */

	char *source, *sink;		/* of depth slots each */
	char *echo;			/* where a round trip ends */
	uint64_t posted, completed;
};

struct transport {
	void (*open)(struct flow *flow);
	/* Post no further than message @limit, and return when some have completed. */
	void (*stream)(struct flow *flow, uint64_t limit);
	/* Slot 0 goes from the source to the sink, and from there to the echo. */
	void (*round_trip)(struct flow *flow);
};

extern const struct transport copy_transport, rdma_transport, tcp_transport;

static inline size_t slot_offset(const struct flow *flow, uint32_t slot)
{
	return (size_t)slot * flow->size;
}

/* Number a message, so that an older one from the same slot cannot pass for it. */
static inline void stamp_slot(struct flow *flow, uint32_t slot)
{
	flow->posted++;
	memcpy(flow->source + slot_offset(flow, slot), &flow->posted, sizeof(flow->posted));
}

static inline void check_bytes(const struct flow *flow, const char *copy, size_t offset,
			       size_t length)
{
	if (memcmp(flow->source + offset, copy + offset, length))
		errx(1, "wrong bytes arrived, after %lu messages", flow->completed);
}

#endif
