// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* crc32_le() with PCLMUL, which rxe has on x86-64 but not in User-Mode Linux. */
#include <linux/module.h>
#include <asm/fpu/api.h>

#include "wire/crc.h"

u32 vector_crc32_le(u32 value, const void *data, size_t length);

u32 vector_crc32_le(u32 value, const void *data, size_t length)
{
	struct zroce_crc crc = { .value = value, .unit = ZROCE_CRC_AVX };

	kernel_fpu_begin();
	zroce_crc_add(&crc, data, length);
	kernel_fpu_end();
	return crc.value;
}
EXPORT_SYMBOL_GPL(vector_crc32_le);

MODULE_DESCRIPTION("A fair CRC for rxe in zroce's benchmarks");
MODULE_LICENSE("Dual BSD/GPL");
