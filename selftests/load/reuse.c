// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Buffers that change while zero-copy packets refer to them. The link must delay packets. */
#include "../lib/test.h"

#define PAGE	(4 * KIB)
#define PAGES	16
#define LENGTH	(PAGES * PAGE)

/* XORing in the CRC's polynomial gives other bytes with the same ICRC. */
static void change_pages(uint8_t *data)
{
	static const uint8_t polynomial[] = { 0x41, 0x06, 0x71, 0xdb, 0x01 };

	for (size_t page = 0; page < LENGTH; page += PAGE)
		for (size_t i = 0; i < sizeof(polynomial); i++)
			data[page + i] ^= polynomial[i];
}

static void by_error(struct qp *qp)
{
	qp_move(qp, IBV_QPS_ERR);
	expect_wc(qp->send_cq, 1, IBV_WC_WR_FLUSH_ERR);
}

static void by_timeout(struct qp *qp)
{
	expect_wc(qp->send_cq, 1, IBV_WC_RETRY_EXC_ERR);
}

static void by_reset(struct qp *qp)
{
	qp_move(qp, IBV_QPS_RESET);
}

static void by_destroy(struct qp *qp)
{
	ok(ibv_destroy_qp(qp->qp));
}

static void by_dereg(struct qp *qp)
{
	ok(ibv_dereg_mr(qp->buf->mr));
}

static const struct {
	const char *name;
	enum ibv_wr_opcode opcode;
	void (*take_back)(struct qp *qp);
	uint8_t timeout;
} endings[] = {
	{ "error", IBV_WR_RDMA_WRITE, by_error, 20 },
	{ "timeout", IBV_WR_SEND, by_timeout, 12 },
	{ "reset", IBV_WR_RDMA_WRITE, by_reset, 20 },
	{ "destroy", IBV_WR_RDMA_WRITE, by_destroy, 20 },
	{ "dereg", IBV_WR_RDMA_WRITE, by_dereg, 20 },
};

/* The message is still in netem's queue when its buffer is taken back and changed. */
static void expect_no_new_bytes(struct qp *qp, enum ibv_wr_opcode opcode,
				void (*take_back)(struct qp *qp), uint64_t sealed)
{
	struct endpoint *a = qp->ep, *b = qp->peer->ep;
	uint64_t attached = counter(a, "tx_zerocopy_bytes"), arrived = counter(b, "rx_bytes");

	sealed += counter(a, "tx_sealed_packets");
	pattern_fill(qp->buf->data, LENGTH, 1);
	post_recv(qp->peer, .length = LENGTH);
	post(qp, .opcode = opcode, .length = LENGTH, .id = 1);
	expect_eq(counter(a, "tx_zerocopy_bytes") - attached, LENGTH);
	expect_eq(counter(a, "tx_sealed_packets"), sealed);
	take_back(qp);
	change_pages(qp->buf->data);
	expect_that(counter(b, "rx_bytes") - arrived, <, PAGE);

	wait_until(counter(b, "rx_bytes") - arrived > LENGTH);
	/* This waits for the responder to finish with them. */
	qp_state(qp->peer);
	expect_zero(qp->peer->buf->data, LENGTH);
	expect_no_wc(qp->peer->recv_cq);
}

/* A QP's first message has an ICRC. */
TEST_EACH(new_bytes_never_arrive, endings)
{
	expect_no_new_bytes(qp_pair(a, b, .buffer = LENGTH, .timeout = row->timeout, .retries = 0),
			    row->opcode, row->take_back, 0);
}

TEST_EACH(new_bytes_never_arrive_sealed, endings)
{
	struct qp *qp = qp_pair(a, b, .buffer = LENGTH, .timeout = 20, .retries = 0);
	struct ibv_qp_attr attr = { .qp_state = IBV_QPS_SQD, .timeout = row->timeout };

	/* The ends agree during a first message, which needs the long timeout. */
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 1);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	qp_move(qp, IBV_QPS_SQD);
	ok(ibv_modify_qp(qp->qp, &attr, IBV_QP_STATE | IBV_QP_TIMEOUT));
	attr.qp_state = IBV_QPS_RTS;
	ok(ibv_modify_qp(qp->qp, &attr, IBV_QP_STATE));
	expect_no_new_bytes(qp, row->opcode, row->take_back, PAGES);
}

/* As in live migration. Each change spoils the ICRCs under way, so the QP must copy. */
TEST(memory_that_keeps_changing_is_copied)
{
	struct qp *qp = qp_pair(a, b, .buffer = LENGTH);
	uint64_t resent = counter(a, "tx_resent_packets");
	const int rounds = 100;

	for (int round = 0; round < rounds; round++) {
		post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = LENGTH, .id = round);
		pattern_fill(qp->buf->data, LENGTH, round + 1);
		expect_wc(qp->send_cq, round, IBV_WC_SUCCESS);
	}
	resent = counter(a, "tx_resent_packets") - resent;
	note("%lu of %d packets were resent", resent, rounds * PAGES);
	expect_that(resent, >, 0);
	expect_that(resent, <, rounds * PAGES / 10);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
