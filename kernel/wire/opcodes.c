// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Compile-time checks of packet.h, which also builds in user space, against the kernel's values. */
#include <rdma/ib_hdrs.h>
#include <rdma/ib_pack.h>

#include "wire/packet.h"

#define SAME_OPCODE(ours, theirs) static_assert((int)ZROCE_OP_##ours == (int)IB_OPCODE_##theirs)

/* Each of these ends a run of consecutive values, and so checks the whole run. */
SAME_OPCODE(WRITE_ONLY_IMM, RDMA_WRITE_ONLY_WITH_IMMEDIATE);
SAME_OPCODE(FETCH_ADD, FETCH_ADD);
SAME_OPCODE(SEND_ONLY_INV, SEND_ONLY_WITH_INVALIDATE);
SAME_OPCODE(UC, UC);
SAME_OPCODE(UD, UD);
static_assert(ZROCE_NAK_SEQUENCE == IB_NAK_PSN_ERROR);
static_assert(ZROCE_NAK_ACCESS == IB_NAK_REMOTE_ACCESS_ERROR);
static_assert(ZROCE_NAK_INVALID == IB_NAK_INVALID_REQUEST);
static_assert(ZROCE_NAK_OPERATION == IB_NAK_REMOTE_OPERATIONAL_ERROR);
