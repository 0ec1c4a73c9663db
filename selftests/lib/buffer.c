// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "buffer.h"

void *map_memory(size_t length)
{
	void *data = mmap(NULL, length, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	if (data == MAP_FAILED)
		fail("mapping %zu bytes: %m", length);
	return data;
}

struct buffer *buffer_create(struct ibv_pd *pd, size_t length, unsigned int access)
{
	struct buffer *buf = must(malloc(sizeof(*buf)));

	buf->data = map_memory(length);
	buf->length = length;
	buf->mr = must(ibv_reg_mr(pd, buf->data, length, access));
	return buf;
}

void buffer_destroy(struct buffer *buf)
{
	ok(ibv_dereg_mr(buf->mr));
	ok(munmap(buf->data, buf->length));
	free(buf);
}

static uint64_t pattern_word(uint64_t *state)
{
	return random_next(state) | 0x0101010101010101;
}

void pattern_fill(void *data, size_t length, uint64_t seed)
{
	uint64_t word;

	for (; length >= sizeof(word); data += sizeof(word), length -= sizeof(word)) {
		word = pattern_word(&seed);
		memcpy(data, &word, sizeof(word));
	}
	word = pattern_word(&seed);
	memcpy(data, &word, length);
}

/* @offset is only for the message. */
static void compare(const uint8_t *data, const uint8_t *wanted, size_t length, size_t offset)
{
	for (size_t i = 0; i < length; i++)
		if (data[i] != wanted[i])
			fail("byte %zu is %#x, not %#x", offset + i, data[i], wanted[i]);
}

void (expect_pattern)(const void *data, size_t length, uint64_t seed)
{
	for (size_t at = 0; at < length; at += sizeof(uint64_t)) {
		uint64_t word = pattern_word(&seed);

		if (length - at < sizeof(word))
			compare(data + at, (void *)&word, length - at, at);
		else if (memcmp(data + at, &word, sizeof(word)))
			compare(data + at, (void *)&word, sizeof(word), at);
	}
}

void (expect_same)(const void *data, const void *wanted, size_t length)
{
	if (memcmp(data, wanted, length))
		compare(data, wanted, length, 0);
}

void (expect_zero)(const void *data, size_t length)
{
	static const uint8_t zero[4 * KIB];

	for (size_t at = 0; at < length; at += sizeof(zero)) {
		size_t step = length - at < sizeof(zero) ? length - at : sizeof(zero);

		if (memcmp(data + at, zero, step))
			compare(data + at, zero, step, at);
	}
}
