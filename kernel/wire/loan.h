/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Over veth a receiver reads the sender's own pages twice: for the ICRC, then to
 * place them. That is sound while the sender has lent them, which is until its
 * request completes. If it takes them back sooner, they may change in between.
 * So for a while after such a recall, receivers work from a copy.
 */
#ifndef ZROCE_WIRE_LOAN_H
#define ZROCE_WIRE_LOAN_H

#include <linux/jiffies.h>
#include <linux/skbuff.h>

extern unsigned long zroce_recalled_until;

void zroce_loans_recall(void);
void zroce_loans_settle(void);

static inline bool zroce_may_be_recalled(const struct sk_buff *skb)
{
	return skb_is_nonlinear(skb) && time_before(jiffies, READ_ONCE(zroce_recalled_until)) &&
	       (skb_has_shared_frag(skb) || skb_has_frag_list(skb));
}

#endif
