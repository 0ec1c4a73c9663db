/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Receiving datagrams. */
#ifndef ZROCE_TRANSPORT_DATAGRAM_H
#define ZROCE_TRANSPORT_DATAGRAM_H

#include "memory/cursor.h"
#include "transport/qp.h"

/* The caller holds the responder's lock. Return: false if the local path's @from was bad. */
bool zroce_datagram_receive(struct zroce_qp *qp, const struct zroce_origin *origin,
			    const struct zroce_packet *pkt, struct zroce_cursor *from);

#endif
