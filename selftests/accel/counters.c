// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Completion counters in mapped memory. */
#include "accel.h"

static const struct counted {
	const char *name;
	enum ibv_wr_opcode opcode;
	uint32_t here, there;
} operations[] = {
	{ "send", IBV_WR_SEND, ZROCE_COUNT_SEND, ZROCE_COUNT_RECV },
	{ "write", IBV_WR_RDMA_WRITE, ZROCE_COUNT_WRITE, ZROCE_COUNT_REMOTE_WRITE },
	{ "write_imm", IBV_WR_RDMA_WRITE_WITH_IMM, ZROCE_COUNT_WRITE,
	  ZROCE_COUNT_REMOTE_WRITE | ZROCE_COUNT_RECV },
	{ "read", IBV_WR_RDMA_READ, ZROCE_COUNT_READ, 0 },
	{ "atomic", IBV_WR_ATOMIC_FETCH_AND_ADD, ZROCE_COUNT_READ, 0 },
};

static const uint32_t events[] = {
	ZROCE_COUNT_SEND, ZROCE_COUNT_RECV, ZROCE_COUNT_READ, ZROCE_COUNT_WRITE,
	ZROCE_COUNT_REMOTE_WRITE,
};

TEST_EACH(only_its_own_events_count, operations)
{
	struct zrocedv_counter *here[ARRAY_SIZE(events)], *there[ARRAY_SIZE(events)];
	size_t length = row->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD ? 8 : 20000;
	struct qp *qp = dv_pair(a, b, 0);

	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		here[i] = counter_on(qp, events[i]);
		there[i] = counter_on(qp->peer, events[i]);
	}
	for (int id = 0; id < 3; id++) {
		post_recv(qp->peer, .length = length);
		post(qp, .opcode = row->opcode, .id = id, .length = length, .quiet = id < 2);
	}
	expect_wc(qp->send_cq, 2, IBV_WC_SUCCESS);
	settle(qp);
	for (size_t i = 0; i < ARRAY_SIZE(events); i++) {
		/* settle() is one READ by the peer. */
		uint64_t extra = events[i] == ZROCE_COUNT_READ;

		test_context("event %#x", events[i]);
		wait_until(successes(here[i]) == (row->here & events[i] ? 3 : 0));
		wait_until(successes(there[i]) == (row->there & events[i] ? 3 : extra));
		expect_eq(failures(here[i]) + failures(there[i]), 0);
	}
}

/* With no completion at all, the counters alone free slots and announce data. */
TEST_EACH(counters_replace_completions, doorbells)
{
	struct qp *qp = dv_pair(a, b, row->flags);
	struct zrocedv_counter *sent = counter_on(qp, ZROCE_COUNT_WRITE);
	struct zrocedv_counter *arrived = counter_on(qp->peer, ZROCE_COUNT_REMOTE_WRITE);

	for (uint64_t round = 1; round <= 3 * DEPTH; round++) {
		pattern_fill(qp->buf->data, 9000, round);
		post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 9000, .quiet = true);
		wait_until(successes(arrived) == round);
		expect_pattern(qp->peer->buf->data, 9000, round);
		wait_until(successes(sent) == round);
	}
	expect_no_wc(qp->send_cq);
}

TEST(failures_count_apart)
{
	struct qp *qp = dv_pair(a, b, 0);
	struct zrocedv_counter *local = counter_on(qp, ZROCE_COUNT_WRITE | ZROCE_COUNT_RECV);
	struct zrocedv_counter *remote = counter_on(qp->peer, ZROCE_COUNT_REMOTE_WRITE);

	post_recv(qp, .length = 8);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 8);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 8, .remote_offset = SHARED_SIZE);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 8, .quiet = true);
	wait_until(failures(local) == 3);
	wait_until(failures(remote) == 1);
	expect(successes(local) == 1 && successes(remote) == 1);
}

TEST(a_resent_write_counts_once)
{
	struct qp *qp = dv_pair(a, b, 0, .timeout = 14);
	struct zrocedv_counter *arrived = counter_on(qp->peer, ZROCE_COUNT_REMOTE_WRITE);

	if (on_local_path(a, b))
		skip("no packets");
	expect_send_works(qp, 8);
	inject(b, "drop_packet", 1);
	inject(a, "duplicate_packet", 1);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 8);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	settle(qp);
	expect_eq(injection_left(a, "duplicate_packet") + injection_left(b, "drop_packet"), 0);
	expect_eq(successes(arrived), 1);
}

TEST(qps_and_the_application_share_all_64_bits)
{
	struct qp *first = dv_pair(a, b, 0), *second = dv_pair(a, b, 0);
	struct zrocedv_counter *counter = counter_on(first, ZROCE_COUNT_WRITE);

	ok(zrocedv_attach_counter(second->qp, counter, ZROCE_COUNT_WRITE));
	zrocedv_counter_set(counter->values, UINT32_MAX);
	post(first, .opcode = IBV_WR_RDMA_WRITE);
	zrocedv_counter_add(counter->values, 10);
	post(second, .opcode = IBV_WR_RDMA_WRITE);
	wait_until(successes(counter) == UINT32_MAX + 12ULL);
}

/* A GPU's add across PCIe is a load and then a store. A WRITE is counted between them. */
static void add_around_a_write(struct zroce_counter *values, struct qp *qp)
{
	uint64_t loaded = zrocedv_counter_successes(values);

	post(qp, .opcode = IBV_WR_RDMA_WRITE);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	zrocedv_counter_set(values, loaded + 1);
}

TEST(adds_that_are_not_atomic_lose_nothing_after_a_hand_over)
{
	struct qp *careless = dv_pair(a, b, 0), *qp = dv_pair(a, b, 0);
	struct zrocedv_counter *both = counter_on(careless, ZROCE_COUNT_WRITE);
	struct zrocedv_counter *done = counter_on(qp, ZROCE_COUNT_WRITE), *gate = new_counter(a);
	struct zroce_counter *values = must(zrocedv_hand_over_counter(gate));

	for (int i = 0; i < 10; i++) {
		add_around_a_write(both->values, careless);
		add_around_a_write(values, qp);
	}
	/* Two writers lose half of their counts, so the interface refuses to make two. */
	expect_eq(successes(both), 10);
	expect(!zrocedv_hand_over_counter(both) && errno == EBUSY);
	expect_eq(zrocedv_attach_counter(qp->qp, gate, ZROCE_COUNT_SEND), EBUSY);
	ok(zrocedv_attach_counter(qp->qp, both, ZROCE_COUNT_SEND));
	expect(successes(done) == 10 && successes(gate) == 10);
}

TEST(attaching_and_destroying_are_checked)
{
	struct qp *qp = qp_create(a);
	struct zrocedv_counter *counter = counter_on(qp, ZROCE_COUNT_SEND), *other = new_counter(a);

	expect_eq(zrocedv_attach_counter(qp->qp, other, ZROCE_COUNT_ALL), EBUSY);
	expect_eq(zrocedv_attach_counter(qp->qp, other, 0), EINVAL);
	expect_eq(zrocedv_attach_counter(qp->qp, other, 1 << 3), EOPNOTSUPP);
	expect_eq(zrocedv_attach_counter(qp->qp, new_counter(b), ZROCE_COUNT_RECV), EINVAL);
	ok(zrocedv_destroy_counter(other));

	ok(zrocedv_attach_counter(qp->qp, counter, ZROCE_COUNT_RECV));
	expect_eq(zrocedv_destroy_counter(counter), EBUSY);
	qp_destroy(qp);
	ok(zrocedv_destroy_counter(counter));
}

TEST(a_context_has_so_many_and_each_starts_at_zero)
{
	struct zrocedv_counter *counter = NULL;

	for (int i = 0; i < ZROCE_MAX_COUNTERS; i++) {
		counter = new_counter(a);
		expect_eq(successes(counter), 0);
		zrocedv_counter_add(counter->values, 1);
	}
	expect(!zrocedv_create_counter(a->context) && errno == ENOMEM);
	must(zrocedv_hand_over_counter(counter));
	ok(zrocedv_destroy_counter(counter));
	expect_eq(successes(counter_on(qp_create(a), ZROCE_COUNT_SEND)), 0);
	expect_eq(successes(new_counter(b)), 0);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
