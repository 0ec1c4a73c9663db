/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#include <linux/types.h>

/* The program supplies this. */
u32 crc32_le(u32 crc, const void *data, size_t length);
