// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Keeping packets while a page is fetched, and deciding when to stop waiting.
 *
 * Most faults take microseconds, so the packets just wait, and the peer sees
 * nothing but a late answer. The responder's lock is held.
 */
#include <linux/slab.h>

#include "transport/qp.h"

#define MIN_WAIT_NS		(4 * NSEC_PER_MSEC)
#define MAX_WAIT_NS		(32 * NSEC_PER_MSEC)
/* UC and UD have no way to ask for a packet again. */
#define UNRELIABLE_WAIT_NS	NSEC_PER_SEC

/* Begin or go on waiting for packet @psn. Return: whether it is time to give up. */
bool zroce_page_wait_over(struct zroce_qp *qp, struct zroce_page_wait *wait, u32 psn)
{
	u64 now = ktime_get_ns();

	if (wait->psn != psn)
		*wait = (struct zroce_page_wait) { .psn = psn };
	/* The peer's timeout is unknown, but is usually the same as ours. */
	if (!wait->ends_at)
		wait->ends_at = now + (!qp->reliable ? UNRELIABLE_WAIT_NS :
				       clamp_t(u64, qp->timeout / 2, MIN_WAIT_NS, MAX_WAIT_NS));
	if (now >= wait->ends_at)
		return true;
	zroce_timer_set_fine(&qp->resp.timer, wait->ends_at);
	return false;
}

/*
 * Return: the RNR NAK with which to give up on @psn for now. A zroce peer does
 * not count it. Any other may have only six retries, so each gets a longer time.
 */
u8 zroce_page_wait_nak(const struct zroce_qp *qp, struct zroce_page_wait *wait, u32 psn)
{
	/* 1.28, 10, 41, 164 and 655 ms. */
	static const u8 timer_codes[] = { 14, 20, 24, 28, 0 };
	u8 naks = wait->psn == psn && !zroce_extended(qp) ? wait->naks : 0;

	*wait = (struct zroce_page_wait) {
		.psn = psn,
		.naks = min_t(u8, naks + 1, ARRAY_SIZE(timer_codes) - 1),
	};
	return ZROCE_AETH_RNR | timer_codes[naks];
}

static size_t charge_of(const struct zroce_packet *pkt)
{
	return kmalloc_size_roundup(sizeof(struct zroce_parked) + pkt->length);
}

/* Keep copies of @count packets, within hold_limit_kb. Return: false if any is lost. */
bool zroce_park(struct zroce_qp *qp, const struct zroce_origin *origin,
		const struct zroce_packet *pkt, u32 count)
{
	long limit = (long)zroce_setting(&qp->nic->port, hold_limit_kb) * SZ_1K;

	for (; count; count--, pkt++) {
		struct zroce_parked *parked = NULL;

		if (atomic_long_add_return(charge_of(pkt), &qp->nic->held_bytes) <= limit)
			parked = kmalloc(struct_size(parked, data, pkt->length),
					 GFP_NOWAIT | __GFP_NOWARN);
		if (!parked) {
			atomic_long_sub(charge_of(pkt), &qp->nic->held_bytes);
			zroce_stat_add(&qp->nic->port, rx_drop_page_fault, count);
			return false;
		}
		if (origin)
			parked->origin = *origin;
		parked->packet = *pkt;
		parked->packet.payload = &parked->payload;
		parked->payload = (struct kvec) { parked->data, pkt->length };
		zroce_packet_read_payload(pkt, parked->data);
		list_add_tail(&parked->node, &qp->resp.parking.packets);
	}
	return true;
}

/* @parked is on no list. */
void zroce_unpark(struct zroce_qp *qp, struct zroce_parked *parked)
{
	atomic_long_sub(charge_of(&parked->packet), &qp->nic->held_bytes);
	kfree(parked);
}

/* Return: how many packets that dropped. */
u32 zroce_parking_purge(struct zroce_qp *qp)
{
	struct zroce_parked *parked, *next;
	u32 count = 0;

	list_for_each_entry_safe(parked, next, &qp->resp.parking.packets, node) {
		zroce_unpark(qp, parked);
		count++;
	}
	INIT_LIST_HEAD(&qp->resp.parking.packets);
	return count;
}
