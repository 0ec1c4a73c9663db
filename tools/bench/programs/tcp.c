// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The same flow over TCP: one send() for each chain, then recv() until it is in. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "flow.h"

static int near, far;

static void tcp_open(struct flow *flow)
{
	int listener = host_socket(&flow->far, 0);
	struct sockaddr address;
	socklen_t size = sizeof(address);

	must(!listen(listener, 1));
	must(!getsockname(listener, &address, &size));
	near = host_socket(&flow->near, 0);
	must(!connect(near, &address, size));
	far = accept(listener, NULL, NULL);
	must(far >= 0);
	close(listener);
	flow->source = must(calloc(flow->depth, flow->size));
	flow->sink = must(calloc(flow->depth, flow->size));
	flow->echo = must(malloc(flow->size));
}

/* The sender must not block, for this thread is the receiver too. */
static void transfer(int from, const char *source, int to, char *sink, size_t length)
{
	size_t sent = 0, received = 0;
	ssize_t n;

	while (received < length) {
		if (sent < length) {
			n = send(from, source + sent, length - sent, MSG_DONTWAIT);
			must(n > 0 || errno == EAGAIN);
			sent += n > 0 ? n : 0;
		}
		if (received < sent) {
			n = recv(to, sink + received, sent - received, 0);
			must(n > 0);
			received += n;
		}
	}
}

/* Receive one message, and send ahead meanwhile, as a long path needs. */
static void pipeline(struct flow *flow, uint64_t limit)
{
	size_t ring = slot_offset(flow, flow->depth), received = 0;
	size_t offset = slot_offset(flow, flow->completed % flow->depth);
	static uint64_t sent;

	while (flow->posted < MIN(limit, flow->completed + flow->depth))
		stamp_slot(flow, flow->posted % flow->depth);
	while (received < flow->size) {
		size_t length = MIN(flow->posted * flow->size - sent, ring - sent % ring);
		ssize_t n = send(near, flow->source + sent % ring, length, MSG_DONTWAIT);

		must(n >= 0 || errno == EAGAIN);
		sent += MAX(n, 0);
		n = recv(far, flow->sink + offset + received, flow->size - received, 0);
		must(n > 0);
		received += n;
	}
	if (flow->check_each)
		check_bytes(flow, flow->sink, offset, flow->size);
	flow->completed++;
}

static void tcp_stream(struct flow *flow, uint64_t limit)
{
	if (flow->pipelined) {
		pipeline(flow, limit);
		return;
	}
	while (flow->posted < limit) {
		uint32_t first = flow->posted % flow->depth;
		size_t offset = slot_offset(flow, first);

		for (uint32_t slot = first; slot < first + flow->chain; slot++)
			stamp_slot(flow, slot);
		transfer(near, flow->source + offset, far, flow->sink + offset,
			 slot_offset(flow, flow->chain));
		flow->completed = flow->posted;
		if (flow->posted % flow->depth == 0)
			break;
	}
}

static void tcp_round_trip(struct flow *flow)
{
	stamp_slot(flow, 0);
	transfer(near, flow->source, far, flow->sink, flow->size);
	transfer(far, flow->sink, near, flow->echo, flow->size);
	flow->completed++;
}

const struct transport tcp_transport = { tcp_open, tcp_stream, tcp_round_trip };
