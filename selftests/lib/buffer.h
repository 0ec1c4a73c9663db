/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Registered memory, and seeded patterns to fill and check it with. */
#ifndef SELFTESTS_BUFFER_H
#define SELFTESTS_BUFFER_H

#include "endpoint.h"

#define ACCESS_REMOTE (IBV_ACCESS_REMOTE_READ | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_ATOMIC)
#define ACCESS_ALL (IBV_ACCESS_LOCAL_WRITE | ACCESS_REMOTE | IBV_ACCESS_MW_BIND)

struct buffer {
	uint8_t *data;		/* page-aligned, and zero at first */
	size_t length;
	struct ibv_mr *mr;
};

void *map_memory(size_t length);
struct buffer *buffer_create(struct ibv_pd *pd, size_t length, unsigned int access);
void buffer_destroy(struct buffer *buf);

static inline struct ibv_sge buffer_sge(const struct buffer *buf, size_t offset, size_t length)
{
	return (struct ibv_sge){ (uintptr_t)buf->data + offset, length, buf->mr->lkey };
}

/* No byte of a pattern is zero, and a short pattern is the start of a longer one. */
void pattern_fill(void *data, size_t length, uint64_t seed);
void expect_pattern(const void *data, size_t length, uint64_t seed);
void expect_same(const void *data, const void *wanted, size_t length);
void expect_zero(const void *data, size_t length);

#define expect_pattern(...) MARKED(expect_pattern(__VA_ARGS__))
#define expect_same(...) MARKED(expect_same(__VA_ARGS__))
#define expect_zero(...) MARKED(expect_zero(__VA_ARGS__))

#endif
