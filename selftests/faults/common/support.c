// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <sys/mman.h>

#include "support.h"

uint64_t counters(const struct endpoint *ep, const char *names)
{
	uint64_t sum = 0;
	char name[64];

	for (int used; sscanf(names, "%63s%n", name, &used) == 1; names += used)
		sum += counter(ep, name);
	return sum;
}

void (await_event)(struct endpoint *ep, enum ibv_event_type type)
{
	while (next_event(ep).event_type != type)
		;
}

void (expect_within)(uint64_t start, uint64_t limit)
{
	uint64_t taken = now_ns() - start;

	if (!test_quick && taken > limit)
		fail("it took %llu ms, of %llu allowed", taken / MS, limit / MS);
}

void expect_responsive(struct qp *other)
{
	for (int i = 0; i < 10; i++) {
		uint64_t start = now_ns();

		usleep(100);
		expect_send_works(other, 100);
		expect_within(start, 100 * MS);
	}
}

struct buffer *repeating_buffer(struct ibv_pd *pd, size_t length)
{
	struct buffer *buf = must(malloc(sizeof(*buf)));
	int fd = memfd_create("repeating", 0);

	ok(ftruncate(fd, 2 * MIB));
	buf->data = map_memory(length);
	buf->length = length;
	for (size_t at = 0; at < length; at += 2 * MIB)
		expect(mmap(buf->data + at, 2 * MIB, PROT_READ | PROT_WRITE,
			    MAP_SHARED | MAP_FIXED, fd, 0) != MAP_FAILED);
	buf->mr = must(ibv_reg_mr(pd, buf->data, length, ACCESS_ALL));
	close(fd);
	return buf;
}

void qp_restart(struct qp *qp)
{
	for (enum ibv_qp_state state = IBV_QPS_RESET; state <= IBV_QPS_RTS; state++)
		qp_move(qp, state);
}
