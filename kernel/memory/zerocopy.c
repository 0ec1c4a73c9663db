// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Revoking zero-copy packets, so that none delivers what its buffer holds next.
 *
 * Such a packet may wait in a queue for any time, and nothing says when the stack
 * lets go of it. But its ICRC lies in a page of ours, which the skb only shares.
 * We keep that page until the ACK, and revoke the packet by overwriting its ICRC,
 * or the seal that stands in its place.
 * A NIC reads the ICRC after the payload, so it cannot send new bytes under the
 * old one. A receiver on this host may have checked the packet and still be
 * placing it, in softirq, so a grace period passes before the buffer is reused.
 */
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/slab.h>

#include "memory/zerocopy.h"
#include "unaligned.h"

#define SPAN_PACKETS	16
/* A packet may have been lost because the application keeps writing its pages. */
#define COPY_AFTER_LOSS	NSEC_PER_SEC

/* Consecutive packets from one region. */
struct span {
	struct list_head of_qp;
	struct list_head of_region;
	struct zroce_zerocopy_users *users;	/* NULL once the region has revoked it */
	u32 first_psn;
	u32 count;
	void *icrc[SPAN_PACKETS];
};

void zroce_zerocopy_users_init(struct zroce_zerocopy_users *users)
{
	spin_lock_init(&users->lock);
	INIT_LIST_HEAD(&users->spans);
}

void zroce_zerocopy_init(struct zroce_zerocopy *zerocopy)
{
	INIT_LIST_HEAD(&zerocopy->spans);
}

/* The value is random, so that no later contents can be chosen to match it. */
static void revoke_packets(const struct span *span, u32 count)
{
	while (count--)
		put_unaligned_le32(get_random_u32(), span->icrc[count]);
	/* Before the buffer's next contents, for a NIC too. */
	wmb();
}

/* The region is locked for writing. Return: whether the caller must wait a grace period. */
bool zroce_zerocopy_revoke_users(struct zroce_zerocopy_users *users)
{
	struct span *span, *next;
	bool any;

	spin_lock(&users->lock);
	any = !list_empty(&users->spans);
	list_for_each_entry_safe(span, next, &users->spans, of_region) {
		revoke_packets(span, span->count);
		list_del(&span->of_region);
		/* Our last use of the span. Pairs with the acquire in free_span(). */
		smp_store_release(&span->users, NULL);
	}
	spin_unlock(&users->lock);
	return any;
}

/*
 * Make room to record packet @psn. The caller holds the region for reading from
 * now until zroce_zerocopy_add(). Return: false if the packet must be copied.
 */
bool zroce_zerocopy_reserve(struct zroce_zerocopy *zerocopy, struct zroce_zerocopy_users *users,
			    u32 psn)
{
	struct span *span = list_last_entry(&zerocopy->spans, struct span, of_qp);

	if (unlikely(zerocopy->copy_until)) {
		if (!list_empty(&zerocopy->spans) || ktime_get_ns() < zerocopy->copy_until)
			return false;
		zerocopy->copy_until = 0;
	}
	if (!list_empty(&zerocopy->spans) && READ_ONCE(span->users) == users &&
	    span->first_psn + span->count == psn && span->count < SPAN_PACKETS)
		return true;
	span = kmalloc(sizeof(*span), GFP_NOWAIT | __GFP_NOWARN);
	if (!span)
		return false;
	span->users = users;
	span->first_psn = psn;
	span->count = 0;
	list_add_tail(&span->of_qp, &zerocopy->spans);
	spin_lock(&users->lock);
	list_add_tail(&span->of_region, &users->spans);
	spin_unlock(&users->lock);
	return true;
}

void zroce_zerocopy_add(struct zroce_zerocopy *zerocopy, void *icrc)
{
	struct span *span = list_last_entry(&zerocopy->spans, struct span, of_qp);

	get_page(virt_to_head_page(icrc));
	span->icrc[span->count++] = icrc;
}

/* Under RCU, which keeps the region's lock in being. */
static void free_span(struct span *span)
{
	/* Pairs with the release in zroce_zerocopy_revoke_users(). */
	struct zroce_zerocopy_users *users = smp_load_acquire(&span->users);

	if (users) {
		spin_lock(&users->lock);
		if (span->users)
			list_del(&span->of_region);
		spin_unlock(&users->lock);
	}
	while (span->count)
		put_page(virt_to_head_page(span->icrc[--span->count]));
	list_del(&span->of_qp);
	kfree(span);
}

/* The QP has sent something again. */
void zroce_zerocopy_resent(struct zroce_zerocopy *zerocopy, u64 now)
{
	if (!list_empty(&zerocopy->spans))
		zerocopy->copy_until = now + COPY_AFTER_LOSS;
}

/* All before @psn have arrived. Call this before their requests complete. */
noinline void zroce_zerocopy_acked(struct zroce_zerocopy *zerocopy, u32 psn)
{
	struct span *span, *next;

	list_for_each_entry_safe(span, next, &zerocopy->spans, of_qp) {
		s32 acked = psn - span->first_psn;

		if (acked < 0 || zerocopy->revoked)
			return;
		/* It may be the copy that has arrived, with the original still queued. */
		if (unlikely(zerocopy->copy_until))
			revoke_packets(span, min_t(u32, acked, span->count));
		if (acked < span->count)
			return;
		free_span(span);
	}
}

/*
 * Requests are to end without their ACK. Return: whether their buffers may be
 * reused. If not, their packets are now revoked, and the caller must ask again.
 */
bool zroce_zerocopy_reclaim(struct zroce_zerocopy *zerocopy)
{
	struct span *span, *next;

	if (list_empty(&zerocopy->spans))
		return true;
	if (!zerocopy->revoked) {
		list_for_each_entry(span, &zerocopy->spans, of_qp)
			revoke_packets(span, span->count);
		WRITE_ONCE(zerocopy->grace_period, start_poll_synchronize_rcu());
		WRITE_ONCE(zerocopy->revoked, true);
	}
	if (!poll_state_synchronize_rcu(zerocopy->grace_period))
		return false;
	list_for_each_entry_safe(span, next, &zerocopy->spans, of_qp)
		free_span(span);
	WRITE_ONCE(zerocopy->revoked, false);
	return true;
}

/* Sleep, unlocked, until zroce_zerocopy_reclaim() will succeed. Return: whether to call it. */
bool zroce_zerocopy_wait(const struct zroce_zerocopy *zerocopy)
{
	if (!READ_ONCE(zerocopy->revoked))
		return false;
	while (!poll_state_synchronize_rcu(READ_ONCE(zerocopy->grace_period)))
		synchronize_rcu_expedited();
	return true;
}
