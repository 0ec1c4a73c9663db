// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Booking time to send. Slices are booked ahead, so those who share a pacer take turns. */
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/time64.h>

#include "transport/recovery/pacer.h"

#define SLICE_NS		(250 * NSEC_PER_USEC)
/* A sender that is late may catch up by this much. */
#define MIN_CATCH_UP_NS		(100 * NSEC_PER_USEC)
#define MAX_CATCH_UP_NS		(2 * NSEC_PER_MSEC)
/* From the IP header to the ICRC. */
#define PACKET_OVERHEAD		44

void zroce_pacer_reset(struct zroce_pacer *pacer)
{
	atomic64_set(&pacer->free_at, 0);
}

/* Refill a slice that is used up. Return: the bytes added, for the caller to book. */
u32 zroce_slice_renew(struct zroce_slice *slice, u32 rate, u32 mtu, u64 now)
{
	u32 bytes = clamp_t(u64, div_u64((u64)rate * SLICE_NS, ZROCE_NS_KBPS_PER_BYTE), mtu,
			    ZROCE_MAX_SLICE) - slice->credit;

	slice->credit += bytes;
	slice->start = now;
	return bytes;
}

/* Put the slice off until @pacer has time for @bytes. */
void zroce_slice_book(struct zroce_slice *slice, struct zroce_pacer *pacer, u32 bytes, u32 rate,
		      u64 now)
{
	s64 old = atomic64_read(&pacer->free_at), start;
	u64 catch_up, duration;

	if (!rate)
		return;
	duration = div_u64(bytes * ZROCE_NS_KBPS_PER_BYTE, rate);
	catch_up = clamp_t(u64, div_u64(ZROCE_MAX_SLICE * ZROCE_NS_KBPS_PER_BYTE, rate),
			   MIN_CATCH_UP_NS, MAX_CATCH_UP_NS);
	do {
		start = max_t(s64, old, now - catch_up);
	} while (!atomic64_try_cmpxchg(&pacer->free_at, &old, start + duration));
	slice->start = max_t(s64, slice->start, start);
}

void zroce_slice_spend(struct zroce_slice *slice, u32 packets, u32 bytes)
{
	slice->credit -= bytes + packets * PACKET_OVERHEAD;
}
