// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RC's rules of order, waiting and resending, between two zroce ends. */
#include "../lib/test.h"

static const struct operation reliable[] = { RC_OPERATIONS };

static const struct operation receiving[] = {
	{ "send", IBV_WR_SEND },
	{ "write_imm", IBV_WR_RDMA_WRITE_WITH_IMM },
};

TEST(every_path_mtu)
{
	for (enum ibv_mtu mtu = IBV_MTU_256; mtu <= a->mtu; mtu++) {
		struct qp *qp = qp_pair(a, b, .mtu = mtu);

		for (size_t i = 0; i < ARRAY_SIZE(reliable); i++)
			for (size_t extra = 0; extra < 2; extra++)
				expect_transfer(qp, .opcode = reliable[i].opcode,
						.length = 3 * mtu_bytes(mtu) + extra);
	}
}

TEST(more_reads_than_the_responder_takes_wait_their_turn)
{
	struct qp *qp = qp_pair(a, b, .rd_atomic = 1, .buffer = 64 * KIB);
	struct ibv_send_wr wrs[16];
	struct ibv_sge sges[16];

	pattern_fill(qp->peer->buf->data, 64 * KIB, 1);
	for (int i = 0; i < 16; i++) {
		build_send(qp, REQUEST(.opcode = IBV_WR_RDMA_READ, .id = i, .length = 4 * KIB,
				       .offset = 4 * KIB * i, .remote_offset = 4 * KIB * i),
			   &wrs[i], &sges[i]);
		wrs[i].next = i < 15 ? &wrs[i + 1] : NULL;
	}
	ok(try_post_wr(qp, wrs));
	for (int i = 0; i < 16; i++)
		expect_wc(qp->send_cq, i, IBV_WC_SUCCESS);
	expect_pattern(qp->buf->data, 64 * KIB, 1);
}

TEST(signal_all)
{
	struct qp *qp = qp_pair(a, b, .signal_all = true);

	post(qp, .opcode = IBV_WR_RDMA_WRITE, .id = 1, .length = 8, .quiet = true);
	expect_wc(qp->send_cq, 1, IBV_WC_SUCCESS);
}

TEST(rings_wrap)
{
	struct qp *qp = qp_pair(a, b, .depth = 2);

	for (int i = 0; i < 40; i++)
		expect_transfer(qp, .opcode = IBV_WR_SEND_WITH_IMM, .length = i);
}

/* More often than a finite count of retries would allow. */
TEST_EACH(rnr_waits_for_a_receive, receiving)
{
	uint64_t refusals = counter(b, "out_of_buffer");
	struct qp *qp = qp_pair(a, b);

	pattern_fill(qp->buf->data, 9000, 1);
	post(qp, .opcode = row->opcode, .id = 1, .length = 9000);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .id = 2, .length = 8, .remote_offset = 9000);
	wait_until(counter(b, "out_of_buffer") > refusals + 8);
	expect_no_wc(qp->send_cq);
	expect_zero(qp->peer->buf->data + 9000, 8);

	post_recv(qp->peer, .id = 3, .length = 9000);
	expect_wc(qp->send_cq, 1, IBV_WC_SUCCESS);
	expect_wc(qp->send_cq, 2, IBV_WC_SUCCESS);
	expect_eq(expect_wc(qp->peer->recv_cq, 3, IBV_WC_SUCCESS).byte_len, 9000);
	expect_pattern(qp->peer->buf->data, 9000, 1);
	expect_pattern(qp->peer->buf->data + 9000, 8, 1);
}

/* Timer code 22 is 20.48 ms. A slow machine can only make the wait longer. */
TEST_EACH(rnr_retries_run_out, receiving)
{
	struct qp *qp = qp_pair(a, b, .rnr_retries = 2, .rnr_timer = 22);
	uint64_t refusals = counter(b, "out_of_buffer"), start = now_ns();

	post(qp, .opcode = row->opcode, .id = 1, .length = 8);
	expect_wc(qp->send_cq, 1, IBV_WC_RNR_RETRY_EXC_ERR);
	expect_that(now_ns() - start, >=, 2 * 20480000);
	expect_that(counter(b, "out_of_buffer") - refusals, >=, 3);
	expect_eq(qp_state(qp), IBV_QPS_ERR);
	expect_eq(qp_state(qp->peer), IBV_QPS_RTS);
}

/* Timeout code 12 is 16.8 ms. */
TEST(retries_run_out)
{
	struct qp *qp = qp_pair(a, b, .retries = 2, .timeout = 12);
	uint64_t timeouts = counter(a, "local_ack_timeout_err"), start;

	qp_move(qp->peer, IBV_QPS_RESET);
	start = now_ns();
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .id = 1, .length = 8);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .id = 2, .length = 8);
	expect_wc(qp->send_cq, 1, IBV_WC_RETRY_EXC_ERR);
	expect_that(now_ns() - start, >=, 3 * (4096 << 12));
	expect_wc(qp->send_cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_eq(counter(a, "local_ack_timeout_err") - timeouts, 3);
	expect_eq(qp_state(qp), IBV_QPS_ERR);
}

TEST(a_late_responder_is_reached_by_resending)
{
	struct qp *qp = qp_pair(a, b, .timeout = 16);
	uint64_t drops = counter(b, "rx_drop_qp_state");
	struct request request = { .opcode = IBV_WR_SEND, .id = 1, .length = 9000 };

	qp_move(qp->peer, IBV_QPS_RESET);
	qp_move(qp->peer, IBV_QPS_INIT);
	transfer_prepare(qp, &request);
	ok(try_post(qp, &request));
	wait_until(counter(b, "rx_drop_qp_state") > drops);
	qp_move(qp->peer, IBV_QPS_RTR);
	transfer_check(qp, &request);
}

/* With no timeout, only a NAK or a SACK can bring the lost packet back. */
TEST(a_gap_is_repaired_without_a_timeout)
{
	struct qp *qp = qp_pair(a, b, .timeout = 0);
	uint64_t resent = counter(a, "tx_resent_packets"), naks = counter(a, "packet_seq_err");

	expect_transfer(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 8);
	inject(a, "drop_packet", 3);
	expect_transfer(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 30 * KIB);
	expect_eq(injection_left(a, "drop_packet"), 0);
	expect_that(counter(a, "tx_resent_packets"), >, resent);
	if (!setting(a, "extension"))
		expect_eq(counter(a, "packet_seq_err") - naks, 1);
}

TEST(a_nak_fails_the_request_and_tells_the_responder)
{
	struct qp *qp = qp_pair(a, b);

	post(qp, .opcode = IBV_WR_RDMA_READ, .id = 1, .length = 8, .remote_offset = MIB);
	expect_wc(qp->send_cq, 1, IBV_WC_REM_ACCESS_ERR);
	expect_event(b, IBV_EVENT_QP_ACCESS_ERR, qp->peer->qp);
}

static struct qp *create_with_channel(struct endpoint *ep)
{
	return qp_create(ep, .channel = must(ibv_create_comp_channel(ep->context)));
}

TEST(completion_channels)
{
	struct qp *qp = qp_connect(create_with_channel(a), create_with_channel(b));

	for (int i = 0; i < 4; i++) {
		ok(ibv_req_notify_cq(qp->send_cq, 0));
		ok(ibv_req_notify_cq(qp->peer->recv_cq, 0));
		expect(!readable(qp->send_cq->channel->fd));
		expect_send_works(qp, 64);
		expect_cq_event(qp->send_cq);
		expect_cq_event(qp->peer->recv_cq);

		/* One event for each arming. */
		expect_send_works(qp, 64);
		expect(!readable(qp->send_cq->channel->fd));
		expect(!readable(qp->peer->recv_cq->channel->fd));
	}
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
