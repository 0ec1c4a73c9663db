/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* PSN arithmetic. Inside the driver a PSN has 32 bits, of which the wire carries the low 24. */
#ifndef ZROCE_TRANSPORT_PSN_H
#define ZROCE_TRANSPORT_PSN_H

#include <linux/bitops.h>

/* The PSN nearest to @reference that ends in @wire. */
static inline u32 psn_near(u32 reference, u32 wire)
{
	return reference + sign_extend32(wire - reference, 23);
}

static inline bool psn_before(u32 a, u32 b)
{
	return (s32)(a - b) < 0;
}

/* Whether @psn is in [@start, @end). */
static inline bool psn_within(u32 psn, u32 start, u32 end)
{
	return psn - start < end - start;
}

/* How many packets, and so PSNs, a message of @length bytes takes. */
static inline u32 psns_for(u32 length, u8 mtu_shift)
{
	return length ? ((length - 1) >> mtu_shift) + 1 : 1;
}

#endif
