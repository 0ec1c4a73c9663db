/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The slots of rxe's rings. This also builds in user space. */
#ifndef ZROCE_RXE_SLOT_H
#define ZROCE_RXE_SLOT_H

#include <linux/types.h>
#include <rdma/ib_user_verbs.h>
#include <rdma/rdma_user_rxe.h>

#include "zroce-abi.h"

const void *zroce_rxe_read_send(struct zroce_send_wqe *wqe, const void *slot, bool datagram);
const void *zroce_rxe_read_recv(struct zroce_recv_wqe *wqe, const void *slot);
void zroce_rxe_write_cqe(void *slot, const struct zroce_cqe *cqe);

#endif
