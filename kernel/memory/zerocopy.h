/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Taking back the pages that an RC QP's unacknowledged packets refer to. */
#ifndef ZROCE_MEMORY_ZEROCOPY_H
#define ZROCE_MEMORY_ZEROCOPY_H

#include <linux/list.h>
#include <linux/spinlock.h>

/* What a region keeps: the spans that refer to it, of any QP. */
struct zroce_zerocopy_users {
	spinlock_t lock;		/* innermost */
	struct list_head spans;
};

/* What a QP keeps, under its requester's lock. */
struct zroce_zerocopy {
	struct list_head spans;		/* in order of PSN */
	u64 copy_until;			/* set by a resend: copy instead, until this time */
	bool revoked;			/* and waiting for a grace period */
	unsigned long grace_period;
};

void zroce_zerocopy_users_init(struct zroce_zerocopy_users *users);
bool zroce_zerocopy_revoke_users(struct zroce_zerocopy_users *users);

void zroce_zerocopy_init(struct zroce_zerocopy *zerocopy);
bool zroce_zerocopy_reserve(struct zroce_zerocopy *zerocopy, struct zroce_zerocopy_users *users,
			    u32 psn);
void zroce_zerocopy_add(struct zroce_zerocopy *zerocopy, void *icrc);
void zroce_zerocopy_resent(struct zroce_zerocopy *zerocopy, u64 now);
void zroce_zerocopy_acked(struct zroce_zerocopy *zerocopy, u32 psn);
bool zroce_zerocopy_reclaim(struct zroce_zerocopy *zerocopy);
bool zroce_zerocopy_wait(const struct zroce_zerocopy *zerocopy);

#endif
