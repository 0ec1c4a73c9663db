/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The one gate in. */
#ifndef ZROCE_WIRE_RX_H
#define ZROCE_WIRE_RX_H

struct sk_buff;
struct zroce_netns;

int zroce_rx_init(void);
void zroce_rx_exit(void);
void zroce_rx(struct zroce_netns *netns, struct sk_buff *skb);

#endif
