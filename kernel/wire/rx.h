/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The one gate in. */
#ifndef ZROCE_WIRE_RX_H
#define ZROCE_WIRE_RX_H

struct sk_buff;
struct sock;

int zroce_rx_init(void);
void zroce_rx_exit(void);
int zroce_rx(struct sock *sk, struct sk_buff *skb);

#endif
