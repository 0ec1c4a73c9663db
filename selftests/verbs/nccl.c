// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The verbs that NCCL's InfiniBand transport uses, in its order. The receiver
 * writes where it wants the data into the sender's FIFO; the sender polls the
 * last field of that record, writes the data, and adds a WRITE with immediate.
 * The receiver then reads a byte through a QP connected to itself.
 */
#include <pthread.h>

#include "../lib/test.h"

#define SLOTS 8
#define CHUNK (64 * KIB)
#define MESSAGES (test_quick ? 24 : 200)
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

struct record {
	uint64_t address;
	uint32_t size, rkey;
	uint64_t padding[5];
	uint64_t sequence;
};

struct side {
	struct qp *qp;			/* its buffer is the FIFO */
	struct buffer data;
};

static struct qp *create_qp(struct endpoint *ep, uint32_t receives, unsigned int access)
{
	struct ibv_cq *cq = must(ibv_create_cq(ep->context, 1024, NULL, NULL, 0));
	struct ibv_qp_init_attr init = {
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { 4 * SLOTS, receives, 1, 1, sizeof(struct record) },
		.qp_type = IBV_QPT_RC,
	};

	return qp_adopt(ep, must(ibv_create_qp(ep->pd, &init)),
			QP_OPTIONS(.access = access, .psn = 0, .rd_atomic = 1, .timeout = 20));
}

static struct side create_side(struct endpoint *ep, uint32_t receives)
{
	struct side side = { create_qp(ep, receives, IBV_ACCESS_REMOTE_WRITE),
			     { map_memory(SLOTS * CHUNK), SLOTS * CHUNK, NULL } };

	side.data.mr = must(ibv_reg_mr_iova2(ep->pd, side.data.data, side.data.length,
					     (uintptr_t)side.data.data,
					     ACCESS | IBV_ACCESS_RELAXED_ORDERING));
	return side;
}

static uint32_t size_of(uint64_t message)
{
	return message % 5 ? random_next(&message) % (CHUNK + 1) : 0;
}

static void send_message(struct side *side, uint64_t message)
{
	struct record *record = (struct record *)side->qp->buf->data + message % SLOTS;
	size_t offset = message % SLOTS * CHUNK;
	struct ibv_sge sge = buffer_sge(&side->data, offset, size_of(message));
	struct ibv_send_wr notice = {
		.wr_id = message,
		.opcode = IBV_WR_RDMA_WRITE_WITH_IMM,
		.send_flags = IBV_SEND_SIGNALED,
		.imm_data = htobe32(sge.length),
	}, write = { .next = &notice, .opcode = IBV_WR_RDMA_WRITE, .sg_list = &sge,
		     .num_sge = !!sge.length };

	pattern_fill(side->data.data + offset, sge.length, message);
	wait_until(__atomic_load_n(&record->sequence, __ATOMIC_ACQUIRE) == message + 1);
	expect_eq(record->size, sge.length);
	write.wr.rdma.remote_addr = record->address;
	write.wr.rdma.rkey = record->rkey;
	ok(try_post_wr(side->qp, &write));
	expect_wc(side->qp->send_cq, message, IBV_WC_SUCCESS);
}

static void *send_all(void *side)
{
	for (int message = 0; message < MESSAGES; message++)
		send_message(side, message);
	return NULL;
}

/* Only one record in each lap of the FIFO is signalled. */
static void offer_slot(struct side *side, uint64_t message)
{
	size_t slot = message % SLOTS, offset = slot * sizeof(struct record);

	((struct record *)side->qp->buf->data)[slot] = (struct record){
		.address = (uintptr_t)side->data.data + slot * CHUNK,
		.size = size_of(message),
		.rkey = side->data.mr->rkey,
		.sequence = message + 1,
	};
	post_recv(side->qp, .id = message);
	post(side->qp, .opcode = IBV_WR_RDMA_WRITE, .flags = IBV_SEND_INLINE, .quiet = slot,
	     .offset = offset, .remote_offset = offset, .length = sizeof(struct record));
}

static void receive_message(struct side *side, struct qp *flusher, uint64_t message)
{
	size_t offset = message % SLOTS * CHUNK;
	struct ibv_wc wc;

	do {
		wc = next_wc(side->qp->recv_cq);
		expect_eq(wc.status, IBV_WC_SUCCESS);
	} while (wc.opcode == IBV_WC_RDMA_WRITE);
	expect(wc.opcode == IBV_WC_RECV_RDMA_WITH_IMM && wc.wr_id == message);
	expect_eq(be32toh(wc.imm_data), size_of(message));
	expect_pattern(side->data.data + offset, size_of(message), message);

	post(flusher, .opcode = IBV_WR_RDMA_READ, .remote = &side->data, .remote_offset = offset,
	     .length = 1);
	expect_wc(flusher->send_cq, 0, IBV_WC_SUCCESS);
	expect_eq(flusher->buf->data[0], side->data.data[offset]);
}

/* Any other answer would be taken for support. */
TEST(probes)
{
	struct qp *qp = create_qp(a, 0, 0);
	struct ibv_ece ece = {};

	expect(!ibv_reg_dmabuf_mr(a->pd, 0, 0, 0, -1, 0) && errno == EOPNOTSUPP);
	expect_eq(ibv_query_ece(qp->qp, &ece), EOPNOTSUPP);
	ece.vendor_id = 0x15b3;
	expect_eq(ibv_set_ece(qp->qp, &ece), EOPNOTSUPP);
}

TEST(replay)
{
	struct side sender = create_side(a, 0), receiver = create_side(b, SLOTS);
	struct qp *flusher = create_qp(b, 0, IBV_ACCESS_REMOTE_READ);
	pthread_t thread;

	qp_connect(sender.qp, receiver.qp);
	qp_connect(flusher, flusher);
	ok(pthread_create(&thread, NULL, send_all, &sender));
	for (int message = 0; message < MESSAGES + SLOTS; message++) {
		if (message >= SLOTS)
			receive_message(&receiver, flusher, message - SLOTS);
		if (message < MESSAGES)
			offer_slot(&receiver, message);
	}
	ok(pthread_join(thread, NULL));
}

#define WATCHED 4001

/* Spins without sleeping, so that on two CPUs it looks while the driver copies. */
static void *watch_last_byte(void *argument)
{
	uint8_t *data = argument;

	for (int round = 1; round <= MESSAGES; round++) {
		while (__atomic_load_n(data + WATCHED - 1, __ATOMIC_ACQUIRE) != round)
			sched_yield();
		for (int i = WATCHED - 2; i >= 0; i--)
			expect_eq(data[i], round);
		__atomic_store_n(data + WATCHED, round, __ATOMIC_RELEASE);
	}
	return NULL;
}

TEST(the_last_byte_of_a_write_lands_last)
{
	struct qp *qp = qp_pair(a, b);
	uint8_t *target = qp->peer->buf->data;
	pthread_t thread;

	ok(pthread_create(&thread, NULL, watch_last_byte, target));
	for (int round = 1; round <= MESSAGES; round++) {
		memset(qp->buf->data, round, WATCHED);
		post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = WATCHED);
		expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
		wait_until(__atomic_load_n(target + WATCHED, __ATOMIC_ACQUIRE) == round);
	}
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
