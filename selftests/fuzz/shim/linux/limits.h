/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#include_next <linux/limits.h>

#define U8_MAX 0xff
#define U16_MAX 0xffff
