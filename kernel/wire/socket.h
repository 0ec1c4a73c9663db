/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* UDP port 4791, bound in a namespace from its first user to its last. */
#ifndef ZROCE_WIRE_SOCKET_H
#define ZROCE_WIRE_SOCKET_H

#include "wire/netns.h"

int zroce_socket_open(struct zroce_netns *netns);
void zroce_socket_close(struct zroce_netns *netns);

#endif
