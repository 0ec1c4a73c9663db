// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Times the driver's CRC routines on this CPU, and prints lines of JSON. */
#include <stdio.h>
#include <stdlib.h>

#include "wire/crc.h"
#include "host.h"

#define AREA	65536		/* one batch: it stays in the cache */
#define TRIALS	200

enum job { CRC, FUSED, COPY_THEN_CRC, COPY };

static u32 table[8][256];
static u8 source[AREA] __attribute__((__aligned__(64)));
static u8 copy[AREA] __attribute__((__aligned__(64)));

static void make_table(void)
{
	for (u32 byte = 0; byte < 256; byte++) {
		u32 crc = byte;

		for (int bit = 1; bit <= 64; bit++) {
			crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
			if (bit % 8 == 0)
				table[bit / 8 - 1][byte] = crc;
		}
	}
}

/* Eight bytes at a time, which is how the kernel's fallback works. */
u32 crc32_le(u32 crc, const void *data, size_t length)
{
	const u8 *p = data;

	for (; length >= 8; length -= 8, p += 8) {
		crc = table[7][p[0] ^ (u8)crc] ^ table[6][p[1] ^ (u8)(crc >> 8)] ^
		      table[5][p[2] ^ (u8)(crc >> 16)] ^ table[4][p[3] ^ crc >> 24] ^
		      table[3][p[4]] ^ table[2][p[5]] ^ table[1][p[6]] ^ table[0][p[7]];
	}
	while (length--)
		crc = crc >> 8 ^ table[0][*p++ ^ (u8)crc];
	return crc;
}

static u32 do_job(enum job job, enum zroce_crc_unit unit, u32 value, size_t offset, size_t size)
{
	struct zroce_crc crc = { .unit = unit, .value = value };

	if (job == CRC)
		zroce_crc_add(&crc, source + offset, size);
	else if (job == FUSED)
		zroce_crc_copy(&crc, copy + offset, source + offset, size);
	else
		memcpy(copy + offset, source + offset, size);
	if (job == COPY_THEN_CRC)
		zroce_crc_add(&crc, copy + offset, size);
	return crc.value;
}

/* Each call starts from the last one's CRC, so that calls cannot overlap. */
static void time_job(const char *name, enum job job, enum zroce_crc_unit unit, size_t size)
{
	uint64_t best = UINT64_MAX;
	u32 crc;

	memset(copy, 0, AREA);
	for (int trial = 0; trial < TRIALS; trial++) {
		uint64_t ns = now_ns();

		crc = 0;
		for (size_t offset = 0; offset < AREA; offset += size)
			crc = do_job(job, unit, crc, offset, size);
		ns = now_ns() - ns;
		best = ns < best ? ns : best;
	}
	if ((job != COPY && crc != crc32_le(0, source, AREA)) ||
	    (job != CRC && memcmp(copy, source, AREA)))
		errx(1, "%s gives the wrong result", name);
	printf("{\"routine\": \"%s\", \"size\": %zu, \"ns\": %.2f}\n", name, size,
	       (double)best * size / AREA);
}

static void time_size(size_t size)
{
	time_job("copy alone", COPY, ZROCE_CRC_KERNEL, size);
	time_job("table", CRC, ZROCE_CRC_KERNEL, size);
#ifdef CONFIG_X86_64
	if (!__builtin_cpu_supports("pclmul") || !__builtin_cpu_supports("avx"))
		return;
	time_job("AVX", CRC, ZROCE_CRC_AVX, size);
	time_job("AVX, after a copy", COPY_THEN_CRC, ZROCE_CRC_AVX, size);
	time_job("AVX, fused with the copy", FUSED, ZROCE_CRC_AVX, size);
	if (!__builtin_cpu_supports("vpclmulqdq") || !__builtin_cpu_supports("avx2"))
		return;
	time_job("VPCLMULQDQ", CRC, ZROCE_CRC_VPCLMUL, size);
	time_job("VPCLMULQDQ, after a copy", COPY_THEN_CRC, ZROCE_CRC_VPCLMUL, size);
	time_job("VPCLMULQDQ, fused with the copy", FUSED, ZROCE_CRC_VPCLMUL, size);
#endif
}

int main(void)
{
	make_table();
	for (size_t i = 0; i < AREA; i++)
		source[i] = random();
	for (size_t size = 64; size <= 4096; size *= 4)
		time_size(size);
	return 0;
}
