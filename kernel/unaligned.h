/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The kernel moved this header. */
#ifndef ZROCE_UNALIGNED_H
#define ZROCE_UNALIGNED_H

#if __has_include(<linux/unaligned.h>)
#include <linux/unaligned.h>
#else
#include <asm/unaligned.h>
#endif

#endif
