/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The local path: between two QPs of one device, one copy and no packet. */
#ifndef ZROCE_TRANSPORT_LOCAL_H
#define ZROCE_TRANSPORT_LOCAL_H

#include "transport/qp.h"

/* The requester's lock is held. Return: the bytes moved, or -1 if packets must be sent. */
int zroce_local_connected(struct zroce_qp *qp, struct zroce_request *request, u64 now);
void zroce_local_datagram(struct zroce_qp *qp, struct zroce_request *request,
			  const struct zroce_path *path);

#endif
