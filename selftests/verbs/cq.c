// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion queues: events, resizing, moderation, overflow and the extended interface. */
#include "../lib/test.h"

#define PERIOD_US 60000

static struct ibv_cq *create_cq(struct endpoint *ep, int entries)
{
	struct ibv_comp_channel *channel = must(ibv_create_comp_channel(ep->context));

	return must(ibv_create_cq(ep->context, entries, NULL, channel, 0));
}

/* A QP whose peer's receives complete on @cq. */
static struct qp *sender_to(struct endpoint *a, struct endpoint *b, struct ibv_cq *cq)
{
	return qp_connect(qp_create(a), qp_create(b, .recv_cq = cq));
}

static struct qp *datagram_sender_to(struct endpoint *a, struct endpoint *b, struct ibv_cq *cq)
{
	return qp_connect(qp_create(a, .type = IBV_QPT_UD),
			  qp_create(b, .type = IBV_QPT_UD, .recv_cq = cq));
}

/* When this returns, the peer has its completion. */
static void deliver(struct qp *qp, uint64_t id, unsigned int flags)
{
	post_recv(qp->peer, .id = id);
	post(qp, .opcode = IBV_WR_SEND, .flags = flags);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
}

/* Verbs does not promise that the receive completes before the send. */
static void deliver_to_cq(struct qp *qp, uint64_t id)
{
	ok(ibv_req_notify_cq(qp->peer->recv_cq, 0));
	deliver(qp, id, 0);
	expect_cq_event(qp->peer->recv_cq);
}

static bool has_event(struct ibv_cq *cq)
{
	return readable(cq->channel->fd);
}

static const struct operation solicitors[] = {
	UD_OPERATIONS,
	{ "write_imm", IBV_WR_RDMA_WRITE_WITH_IMM },
};

TEST_EACH(solicited_only, solicitors)
{
	struct ibv_cq *cq = create_cq(b, 16);
	struct qp *qp = sender_to(a, b, cq);

	for (size_t length = 0; length <= 9000; length += 9000) {
		ok(ibv_req_notify_cq(cq, 1));
		expect_transfer(qp, .opcode = row->opcode, .length = length);
		expect(!has_event(cq));
		expect_transfer(qp, .opcode = row->opcode, .length = length,
				.flags = IBV_SEND_SOLICITED);
		expect_cq_event(cq);
	}
}

TEST(a_datagram_can_solicit)
{
	struct ibv_cq *cq = create_cq(b, 16);
	struct qp *qp = datagram_sender_to(a, b, cq);

	ok(ibv_req_notify_cq(cq, 1));
	expect_transfer(qp, .opcode = IBV_WR_SEND);
	expect(!has_event(cq));
	expect_transfer(qp, .opcode = IBV_WR_SEND, .flags = IBV_SEND_SOLICITED);
	expect_cq_event(cq);
}

TEST(errors_wake_a_solicited_only_cq)
{
	struct ibv_cq *cq = create_cq(a, 16);
	struct qp *qp = qp_connect(qp_create(a, .send_cq = cq, .recv_cq = cq), qp_create(b));

	ok(ibv_req_notify_cq(cq, 1));
	expect_transfer(qp, .opcode = IBV_WR_SEND, .flags = IBV_SEND_SOLICITED);
	expect(!has_event(cq));
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 8, .remote_offset = MIB);
	expect_cq_event(cq);
	expect_wc(cq, 0, IBV_WC_REM_ACCESS_ERR);

	ok(ibv_req_notify_cq(cq, 1));
	post_recv(qp, .id = 1);
	expect_cq_event(cq);
	expect_wc(cq, 1, IBV_WC_WR_FLUSH_ERR);
}

TEST(asking_for_any_event_outranks_solicited_only)
{
	struct ibv_cq *cq = create_cq(b, 16);
	struct qp *qp = sender_to(a, b, cq);

	for (int first = 0; first < 2; first++) {
		ok(ibv_req_notify_cq(cq, first));
		ok(ibv_req_notify_cq(cq, !first));
		expect(!has_event(cq));
		deliver(qp, 1, 0);
		expect_cq_event(cq);
	}
}

TEST(every_completion_vector_works)
{
	struct ibv_comp_channel *channel = must(ibv_create_comp_channel(b->context));
	int vectors = b->context->num_comp_vectors;

	for (int vector = 0; vector < vectors; vector++) {
		struct ibv_cq *cq = must(ibv_create_cq(b->context, 1, NULL, channel, vector));

		ok(ibv_req_notify_cq(cq, 0));
		deliver(sender_to(a, b, cq), 1, 0);
		expect_cq_event(cq);
	}
	expect(!ibv_create_cq(b->context, 1, NULL, channel, vectors));
}

/* Against a model that is two counts: completions made and completions polled. */
TEST(resizing_keeps_every_completion)
{
	struct ibv_cq *cq = create_cq(b, 4);
	struct qp *qp = sender_to(a, b, cq);
	uint64_t made = 0, polled = 0;

	for (int round = 0; round < (test_quick ? 8 : 40); round++) {
		int old = cq->cqe, wanted = 1 + random_below(2 << random_below(6));

		while (made - polled < (uint64_t)old)
			deliver_to_cq(qp, made++);
		for (uint64_t n = random_below(old + 1); n; n--)
			expect_wc(cq, polled++, IBV_WC_SUCCESS);

		/* Sizes round up, so one a little too small may do. */
		if (ibv_resize_cq(cq, wanted)) {
			expect_that(wanted, <, made - polled);
			expect_eq(cq->cqe, old);
		} else {
			expect_that(cq->cqe, >=, wanted);
			expect_that(cq->cqe, >=, made - polled);
		}
	}
	while (polled < made)
		expect_wc(cq, polled++, IBV_WC_SUCCESS);
	expect_no_wc(cq);
	expect_no_event(b);
}

TEST(resizing_keeps_the_cq_armed)
{
	struct ibv_cq *cq = create_cq(b, 4);

	ok(ibv_req_notify_cq(cq, 0));
	ok(ibv_resize_cq(cq, 1000));
	expect_eq(ibv_resize_cq(cq, b->limits.max_cqe + 1), EINVAL);
	expect(!has_event(cq));
	deliver(sender_to(a, b, cq), 1, 0);
	expect_cq_event(cq);
}

static void moderate(struct ibv_cq *cq, uint16_t count, uint16_t period)
{
	struct ibv_modify_cq_attr attr = { IBV_CQ_ATTR_MODERATE, { count, period } };

	ok(ibv_modify_cq(cq, &attr));
}

/* Return: whether the event came before the period was over. */
static bool event_is_early(struct qp *qp, int completions)
{
	struct ibv_cq *cq = qp->peer->recv_cq;
	uint64_t start = now_ns();

	ok(ibv_req_notify_cq(cq, 0));
	for (int i = 0; i < completions; i++)
		deliver(qp, i, 0);
	expect_cq_event(cq);
	for (int i = 0; i < completions; i++)
		expect_wc(cq, i, IBV_WC_SUCCESS);
	return now_ns() - start < PERIOD_US * 1000;
}

/* A slow machine can make an event late, never early, so lateness is tried again. */
TEST(moderation_waits_for_the_count_or_the_period)
{
	struct qp *qp = sender_to(a, b, create_cq(b, 16));
	struct ibv_device_attr_ex device;

	ok(ibv_query_device_ex(b->context, NULL, &device));
	expect_that(device.cq_mod_caps.max_cq_count, >=, 4);
	expect_that(device.cq_mod_caps.max_cq_period, >=, PERIOD_US);

	moderate(qp->peer->recv_cq, 4, PERIOD_US);
	expect(!event_is_early(qp, 1));
	expect(!event_is_early(qp, 3));
	wait_until(event_is_early(qp, 4));
	expect(!event_is_early(qp, 3));
	moderate(qp->peer->recv_cq, 0, 0);
	wait_until(event_is_early(qp, 1));
}

TEST(overflow_fails_the_cq_and_its_qp)
{
	struct ibv_cq *cq = create_cq(b, 4);
	struct qp *qp = sender_to(a, b, cq), *bystander = qp_pair(a, b);

	for (int i = 0; i < cq->cqe; i++)
		deliver(qp, i, 0);
	expect_no_event(b);
	post_recv(qp->peer);
	post(qp, .opcode = IBV_WR_SEND);
	expect_event(b, IBV_EVENT_CQ_ERR, cq);
	expect_event(b, IBV_EVENT_QP_FATAL, qp->peer->qp);
	expect_eq(qp_state(qp->peer), IBV_QPS_ERR);
	expect_send_works(bystander, 100);
}

TEST(overrun_is_ignored_on_request)
{
	struct ibv_cq *cq = ibv_cq_ex_to_cq(must(ibv_create_cq_ex(b->context,
		&(struct ibv_cq_init_attr_ex){
			.cqe = 4,
			.comp_mask = IBV_CQ_INIT_ATTR_MASK_FLAGS,
			.flags = IBV_CREATE_CQ_ATTR_IGNORE_OVERRUN,
		})));
	struct qp *qp = sender_to(a, b, cq);

	/* After two more laps the ring looks right to a consumer that has not moved. */
	for (int i = 0; i < 3 * cq->cqe; i++)
		deliver(qp, i, 0);
	expect_no_event(b);
	expect_eq(qp_state(qp->peer), IBV_QPS_RTS);
	for (int i = 2 * cq->cqe; i < 3 * cq->cqe; i++)
		expect_wc(cq, i, IBV_WC_SUCCESS);
}

TEST(destroying_a_qp_discards_only_its_own_completions)
{
	struct ibv_cq *cq = create_cq(b, 16);
	struct qp *qps[] = { sender_to(a, b, cq), sender_to(a, b, cq) };

	for (int i = 0; i < 8; i++)
		deliver(qps[i % 2], i, 0);
	qp_destroy(qps[0]->peer);
	for (int i = 1; i < 8; i += 2)
		expect_wc(cq, i, IBV_WC_SUCCESS);
	expect_no_wc(cq);
}

static struct ibv_cq_ex *create_cq_ex(struct endpoint *ep, uint64_t fields)
{
	return must(ibv_create_cq_ex(ep->context, &(struct ibv_cq_init_attr_ex){
		.cqe = 16,
		.channel = must(ibv_create_comp_channel(ep->context)),
		.wc_flags = fields,
	}));
}

static int start_poll(struct ibv_cq_ex *cq)
{
	return ibv_start_poll(cq, &(struct ibv_poll_cq_attr){});
}

TEST(extended_polling_reads_each_field)
{
	struct ibv_cq_ex *cq = create_cq_ex(b, IBV_WC_STANDARD_FLAGS);
	struct qp *qp = datagram_sender_to(a, b, ibv_cq_ex_to_cq(cq));

	expect_eq(start_poll(cq), ENOENT);
	post_recv(qp->peer, .id = 1, .length = KIB);
	post(qp, .opcode = IBV_WR_SEND_WITH_IMM, .length = 77, .imm = 0x01020304);
	wait_until(!start_poll(cq));
	expect(cq->wr_id == 1 && cq->status == IBV_WC_SUCCESS);
	expect_eq(ibv_wc_read_opcode(cq), IBV_WC_RECV);
	expect_eq(ibv_wc_read_byte_len(cq), GRH_SIZE + 77);
	expect_eq(ibv_wc_read_wc_flags(cq), IBV_WC_GRH | IBV_WC_WITH_IMM);
	expect_eq(be32toh(ibv_wc_read_imm_data(cq)), 0x01020304);
	expect_eq(ibv_wc_read_qp_num(cq), qp->peer->qp->qp_num);
	expect_eq(ibv_wc_read_src_qp(cq), qp->qp->qp_num);
	expect_eq(ibv_wc_read_sl(cq), a->ipv4 ? 2 : 1);
	expect_eq(ibv_wc_read_slid(cq) | ibv_wc_read_dlid_path_bits(cq), 0);
	expect_eq(ibv_next_poll(cq), ENOENT);
	ibv_end_poll(cq);

	post_recv(qp->peer, .id = 2);
	qp_move(qp->peer, IBV_QPS_ERR);
	wait_until(!start_poll(cq));
	expect(cq->wr_id == 2 && cq->status == IBV_WC_WR_FLUSH_ERR);
	ibv_end_poll(cq);
}

TEST(timestamps_say_when_each_request_completed)
{
	struct ibv_cq_ex *cq = create_cq_ex(b, IBV_WC_EX_WITH_COMPLETION_TIMESTAMP);
	struct qp *qp = sender_to(a, b, ibv_cq_ex_to_cq(cq));
	struct ibv_device_attr_ex device;
	uint64_t times[5] = { now_ns() };

	ok(ibv_query_device_ex(b->context, NULL, &device));
	expect_eq(device.hca_core_clock, 1000000);
	expect_eq(device.completion_timestamp_mask, UINT64_MAX);
	for (int i = 0; i < 4; i++) {
		deliver_to_cq(qp, i);
		times[i + 1] = now_ns();
	}
	for (uint64_t i = 0; i < 4; i++) {
		ok(i ? ibv_next_poll(cq) : start_poll(cq));
		expect_eq(cq->wr_id, i);
		expect_that(ibv_wc_read_completion_ts(cq), >=, times[i]);
		expect_that(ibv_wc_read_completion_ts(cq), <=, times[i + 1]);
	}
	ibv_end_poll(cq);
	expect_eq(start_poll(cq), ENOENT);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
