/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The copy into registered memory. This also builds in user space. */
#ifndef ZROCE_MEMORY_COPY_H
#define ZROCE_MEMORY_COPY_H

#include <linux/string.h>
#include <asm/barrier.h>

#include "unaligned.h"

/* Up to here, and for this much of the end, words are stored in ascending order. */
#define ZROCE_ORDERED_BYTES 64

static __always_inline void zroce_copy_words(void *dst, const void *src, size_t words)
{
#ifdef CONFIG_X86_64
	/* Without FSRM, memcpy() is a loop of moves that is slower than this. */
	if (!IS_ENABLED(CONFIG_KASAN)) {
		asm volatile("rep movsq" : "+D" (dst), "+S" (src), "+c" (words) : : "memory");
		return;
	}
#endif
	memcpy(dst, src, words * sizeof(u64));
}

/*
 * Applications poll on the last byte or field of what a peer writes, and
 * memcpy() does not promise to store that last.
 */
static __always_inline void zroce_copy(void *dst, const void *src, size_t length)
{
	size_t done = 0;

	if (length < sizeof(u64)) {
		for (; done < length; done++) {
			/* Pairs with the application's barrier after its poll. */
			smp_wmb();
			WRITE_ONCE(((u8 *)dst)[done], ((const u8 *)src)[done]);
		}
		return;
	}
	if (length > 2 * ZROCE_ORDERED_BYTES) {
		done = round_down(length - ZROCE_ORDERED_BYTES, sizeof(u64));
		zroce_copy_words(dst, src, done / sizeof(u64));
	}
	length -= sizeof(u64);
	for (; done < length; done += sizeof(u64)) {
		/* As above. */
		smp_wmb();
		put_unaligned(get_unaligned((const u64 *)(src + done)), (u64 *)(dst + done));
	}
	/* As above. */
	smp_wmb();
	put_unaligned(get_unaligned((const u64 *)(src + length)), (u64 *)(dst + length));
}

#endif
