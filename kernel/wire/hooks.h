/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The netfilter hooks that speed our packets through the receiving stack. */
#ifndef ZROCE_WIRE_HOOKS_H
#define ZROCE_WIRE_HOOKS_H

#include "wire/netns.h"

int zroce_hooks_register(struct zroce_netns *netns);
void zroce_hooks_unregister(struct zroce_netns *netns);

#endif
