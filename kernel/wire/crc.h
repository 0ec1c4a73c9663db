/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* CRC-32 by the best means at hand. This also builds in user space. */
#ifndef ZROCE_WIRE_CRC_H
#define ZROCE_WIRE_CRC_H

#include <linux/crc32.h>
#include <linux/string.h>
#include <linux/types.h>

#define ZROCE_CRC_BLOCK 16

enum zroce_crc_unit {
	ZROCE_CRC_KERNEL,
	ZROCE_CRC_AVX,
	ZROCE_CRC_VPCLMUL,
};

u32 zroce_crc_avx(u32 crc, const void *src, size_t length);
u32 zroce_crc_vpclmul(u32 crc, const void *src, size_t length);
u32 zroce_crc_copy_avx(u32 crc, const void *src, size_t length, void *dst);
u32 zroce_crc_copy_vpclmul(u32 crc, const void *src, size_t length, void *dst);

static __always_inline u32 zroce_crc(enum zroce_crc_unit unit, u32 crc, const void *src,
				     size_t length)
{
#ifdef CONFIG_X86_64
	size_t blocks = length & -ZROCE_CRC_BLOCK;

	if (unit != ZROCE_CRC_KERNEL && blocks) {
		crc = unit == ZROCE_CRC_AVX ? zroce_crc_avx(crc, src, blocks) :
					      zroce_crc_vpclmul(crc, src, blocks);
		if (length == blocks)
			return crc;
		src += blocks;
		length -= blocks;
	}
#endif
	return crc32_le(crc, src, length);
}

/* The CRC is that of the copy, whatever happens to the source meanwhile. */
static __always_inline u32 zroce_crc_copy(enum zroce_crc_unit unit, u32 crc, void *dst,
					  const void *src, size_t length)
{
#ifdef CONFIG_X86_64
	size_t blocks = length & -ZROCE_CRC_BLOCK;

	if (unit != ZROCE_CRC_KERNEL && blocks) {
		crc = unit == ZROCE_CRC_AVX ? zroce_crc_copy_avx(crc, src, blocks, dst) :
					      zroce_crc_copy_vpclmul(crc, src, blocks, dst);
		if (length == blocks)
			return crc;
		src += blocks;
		dst += blocks;
		length -= blocks;
	}
#endif
	memcpy(dst, src, length);
	return crc32_le(crc, dst, length);
}

#endif
