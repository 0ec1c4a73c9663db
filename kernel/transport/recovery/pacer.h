/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Pacing: senders book slices of time on a shared schedule. Rates are in kbit/s, and 0 is none. */
#ifndef ZROCE_RECOVERY_PACER_H
#define ZROCE_RECOVERY_PACER_H

#include <linux/atomic.h>
#include <linux/sizes.h>

#define ZROCE_NS_KBPS_PER_BYTE	8000000ULL
#define ZROCE_MAX_SLICE		SZ_64K

struct zroce_pacer {
	atomic64_t free_at;
};

/* Bytes that a sender may send, from some time on. */
struct zroce_slice {
	s32 credit;
	u64 start;
};

void zroce_pacer_reset(struct zroce_pacer *pacer);
u32 zroce_slice_renew(struct zroce_slice *slice, u32 rate, u32 mtu, u64 now);
void zroce_slice_book(struct zroce_slice *slice, struct zroce_pacer *pacer, u32 bytes, u32 rate,
		      u64 now);
void zroce_slice_spend(struct zroce_slice *slice, u32 packets, u32 bytes);

#endif
