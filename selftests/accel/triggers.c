// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Requests that wait for a counter. */
#include "accel.h"

/* A polled QP needs no call. */
static void add(const struct doorbell *doorbell, struct zrocedv_counter *counter, uint64_t amount)
{
	zrocedv_counter_add(counter->values, amount);
	if (!doorbell->flags)
		ok(zrocedv_notify_counter(counter));
}

static void expect_waiting(struct qp *qp, uint64_t id)
{
	settle(qp);
	expect_no_wc(qp->send_cq);
	expect_zero(qp->peer->buf->data + id * PIECE, PIECE);
}

TEST_EACH(the_buffer_is_read_at_the_threshold, doorbells)
{
	struct zrocedv_counter *counter = new_counter(a);
	struct qp *qp = dv_pair(a, b, row->flags);
	const uint64_t threshold = (1ULL << 40) + 3;

	pattern_fill(qp->buf->data, PIECE, 1);
	post_triggered(qp, 0, counter, threshold);
	expect_waiting(qp, 0);
	add(row, counter, threshold - 1);
	expect_waiting(qp, 0);

	pattern_fill(qp->buf->data, PIECE, 2);
	add(row, counter, 1);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	expect_pattern(qp->peer->buf->data, PIECE, 2);
}

/* The model: a request starts once it and all before it have their thresholds. */
TEST_EACH(requests_start_in_order, doorbells)
{
	struct zrocedv_counter *counters[] = { new_counter(a), new_counter(a) };
	struct qp *qp = dv_pair(a, b, row->flags);
	uint64_t thresholds[DEPTH], done = 0;
	int which[DEPTH];

	pattern_fill(qp->buf->data, DEPTH * PIECE, 1);
	for (int id = 0; id < DEPTH; id++) {
		which[id] = random_below(2);
		thresholds[id] = random_below(id + 2);
		post_triggered(qp, id, counters[which[id]], thresholds[id]);
	}
	for (;;) {
		while (done < DEPTH && successes(counters[which[done]]) >= thresholds[done])
			expect_wc(qp->send_cq, done++, IBV_WC_SUCCESS);
		if (done == DEPTH)
			break;
		expect_waiting(qp, done);
		add(row, counters[random_below(2)], 1 + random_below(3));
	}
	expect_pattern(qp->peer->buf->data, DEPTH * PIECE, 1);
}

struct release {
	struct zroce_counter *counter;
	uint8_t *data;
};

static int fill_and_store(void *arg)
{
	struct release *release = arg;

	pattern_fill(release->data, PIECE, 3);
	zrocedv_counter_set(release->counter, 7);
	return 0;
}

TEST(a_stand_in_releases_with_one_store)
{
	struct zrocedv_counter *counter = new_counter(a);
	struct qp *qp = dv_pair(a, b, ZROCE_QP_POLLED);
	struct release release = { counter->values, qp->buf->data };

	post_triggered(qp, 0, counter, 7);
	expect_waiting(qp, 0);
	expect_eq(stand_in_wait(stand_in_start(fill_and_store, &release)), 0);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	expect_pattern(qp->peer->buf->data, PIECE, 3);
}

/* Data goes from a to b, and on from the same memory back to a. */
TEST_EACH(an_incoming_write_releases_the_next, doorbells)
{
	struct qp *first = dv_pair(a, b, 0), *second = dv_pair(b, a, row->flags);
	struct zrocedv_counter *arrived = counter_on(first->peer, ZROCE_COUNT_REMOTE_WRITE);

	second->buf = first->peer->buf;
	pattern_fill(first->buf->data, 4 * PIECE, 1);
	for (int id = 0; id < 4; id++)
		post_triggered(second, id, arrived, id + 1);
	for (int id = 0; id < 4; id++) {
		expect_waiting(second, id);
		post(first, .opcode = IBV_WR_RDMA_WRITE, .length = PIECE, .offset = id * PIECE,
		     .remote_offset = id * PIECE);
		expect_wc(second->send_cq, id, IBV_WC_SUCCESS);
	}
	expect_pattern(second->peer->buf->data, 4 * PIECE, 1);
}

TEST(a_completion_releases_the_next_on_its_own_qp)
{
	struct qp *qp = dv_pair(a, b, 0);
	struct zrocedv_counter *done = counter_on(qp, ZROCE_COUNT_WRITE);

	for (int id = 0; id < DEPTH; id++)
		post_triggered(qp, id, done, id + 1);
	expect_waiting(qp, 0);
	add(doorbells, done, 1);
	for (int id = 0; id < DEPTH; id++)
		expect_wc(qp->send_cq, id, IBV_WC_SUCCESS);
}

TEST(a_failure_counts_towards_the_threshold)
{
	struct qp *failing = dv_pair(a, b, 0), *qp = dv_pair(a, b, 0);
	struct zrocedv_counter *counter = counter_on(failing, ZROCE_COUNT_WRITE);

	post_triggered(qp, 0, counter, 2);
	post(failing, .opcode = IBV_WR_RDMA_WRITE, .length = 8);
	post(failing, .opcode = IBV_WR_RDMA_WRITE, .length = 8, .remote_offset = SHARED_SIZE);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	expect(successes(counter) == 1 && failures(counter) == 1);
}

TEST_EACH(cancelling_spares_the_rest, doorbells)
{
	struct zrocedv_counter *counter = new_counter(a);
	struct qp *qp = dv_pair(a, b, row->flags);

	pattern_fill(qp->buf->data, 4 * PIECE, 1);
	post_triggered(qp, 0, counter, 1);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .id = 1);
	post_triggered(qp, 2, counter, 1);
	ok(zrocedv_cancel_triggered(qp->qp));
	expect_wc(qp->send_cq, 0, IBV_WC_WR_FLUSH_ERR);
	expect_wc(qp->send_cq, 1, IBV_WC_SUCCESS);
	expect_wc(qp->send_cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_eq(qp_state(qp), IBV_QPS_RTS);

	post_triggered(qp, 3, counter, 1);
	expect_waiting(qp, 3);
	add(row, counter, 1);
	expect_wc(qp->send_cq, 3, IBV_WC_SUCCESS);
	expect_zero(qp->peer->buf->data, 3 * PIECE);
	expect_same(qp->peer->buf->data + 3 * PIECE, qp->buf->data + 3 * PIECE, PIECE);
}

TEST_EACH(waiting_requests_flush_with_the_qp, doorbells)
{
	struct qp *qp = dv_pair(a, b, row->flags);
	struct zrocedv_counter *counter = new_counter(a), *done = counter_on(qp, ZROCE_COUNT_WRITE);

	pattern_fill(qp->buf->data, 3 * PIECE, 1);
	post_triggered(qp, 0, counter, 1);
	post_triggered(qp, 1, counter, 1);
	expect_waiting(qp, 0);
	qp_move(qp, IBV_QPS_ERR);
	post_triggered(qp, 2, counter, 1);
	post_recv(qp, .id = 3);
	for (int id = 0; id < 3; id++)
		expect_wc(qp->send_cq, id, IBV_WC_WR_FLUSH_ERR);
	expect_wc(qp->recv_cq, 3, IBV_WC_WR_FLUSH_ERR);
	wait_until(failures(done) == 3);
	expect_zero(qp->peer->buf->data, 3 * PIECE);
}

TEST(a_trigger_that_cannot_work_posts_nothing)
{
	struct zrocedv_counter *counter = new_counter(a);
	struct qp *qp = dv_pair(a, b, 0);
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp->qp);

	ex->wr_flags = IBV_SEND_SIGNALED;
	for (int inline_first = 0; inline_first < 2; inline_first++) {
		ibv_wr_start(ex);
		ibv_wr_send(ex);
		if (inline_first)
			ibv_wr_set_inline_data(ex, qp->buf->data, 8);
		zrocedv_wr_set_trigger(ex, counter, 0);
		if (!inline_first)
			ibv_wr_set_inline_data(ex, qp->buf->data, 8);
		expect_eq(ibv_wr_complete(ex), EINVAL);
	}
	ibv_wr_start(ex);
	ibv_wr_send(ex);
	zrocedv_wr_set_trigger(ex, new_counter(b), 0);
	expect_eq(ibv_wr_complete(ex), EINVAL);
	expect_send_works(qp, 100);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
