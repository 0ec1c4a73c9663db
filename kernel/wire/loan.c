// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Nothing says when the stack lets go of a page, so a recall lasts longer than sane queues. */
#include <linux/mutex.h>

#include "wire/loan.h"

#define RECALL_JIFFIES (2 * HZ)

unsigned long zroce_recalled_until __read_mostly;

void zroce_loans_recall(void)
{
	WRITE_ONCE(zroce_recalled_until, jiffies + RECALL_JIFFIES);
}

/* Wait for receivers that began before a recall, unless an earlier wait still holds. */
void zroce_loans_settle(void)
{
	unsigned long until = READ_ONCE(zroce_recalled_until);
	static unsigned long settled_until;
	static DEFINE_MUTEX(lock);

	if (!time_before(jiffies, until))
		return;
	guard(mutex)(&lock);
	if (!time_before(jiffies, settled_until))
		synchronize_rcu_expedited();
	settled_until = until;
}
