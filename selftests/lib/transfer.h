/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One message, with all that it should do checked at both ends. */
#ifndef SELFTESTS_TRANSFER_H
#define SELFTESTS_TRANSFER_H

#include "work.h"

struct operation {
	const char *name;
	enum ibv_wr_opcode opcode;
};

/* The operations that move data. UD has the first two, and UC the first four. */
#define UD_OPERATIONS { "send", IBV_WR_SEND }, { "send_imm", IBV_WR_SEND_WITH_IMM }
#define UC_OPERATIONS UD_OPERATIONS, { "write", IBV_WR_RDMA_WRITE },			\
	{ "write_imm", IBV_WR_RDMA_WRITE_WITH_IMM }
#define RC_OPERATIONS UC_OPERATIONS, { "read", IBV_WR_RDMA_READ }

bool takes_receive(enum ibv_wr_opcode opcode);

/* Fills the source and clears the target, with a margin. A receive lands at remote_offset. */
void transfer_prepare(struct qp *qp, const struct request *request);

/* Waits for the completions, and checks them, the data and the margin. */
void transfer_check(struct qp *qp, const struct request *request);

/* Prepares, posts and checks, with an id and an immediate of its own choice. */
void transfer(struct qp *qp, struct request *request);
#define expect_transfer(qp, ...) MARKED(transfer(qp, REQUEST(__VA_ARGS__)))

/* Every length from 0 to 67 and within 3 of the MTU, then @largest, at odd addresses. */
void transfer_each_size(struct qp *qp, enum ibv_wr_opcode opcode, size_t largest);

#endif
