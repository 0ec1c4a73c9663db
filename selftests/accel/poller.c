// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The thread that watches polled doorbells. The guest's clock counts instructions. */
#include <sched.h>

#include "accel.h"

#define BULK		1024
/* Its longest sleep is 1 ms. The rest is for the request's own journey. */
#define MAX_DELAY_NS	1300000

/* 0 if there is none. */
static int poller_pid(void)
{
	return atoi(shell("grep -l '^zroce.poll' /proc/[0-9]*/comm 2>/dev/null | cut -d/ -f3"));
}

static uint64_t cpu_time_ns(int pid)
{
	return strtoull(shell("cat /proc/%d/schedstat", pid), NULL, 10);
}

TEST(the_setting_must_allow_it)
{
	expect_eq(setting(a, "polled_doorbell"), 0);
	expect(!try_dv_create(a, ZROCE_QP_POLLED, QP_OPTIONS()) && errno == EPERM);
	set_setting(a, "polled_doorbell", 1);
	dv_create(a, ZROCE_QP_POLLED);
	expect(!try_dv_create(b, ZROCE_QP_POLLED, QP_OPTIONS()) && errno == EPERM);
}

TEST(the_thread_lives_only_while_polled_qps_do)
{
	set_setting(a, "polled_doorbell", 1);
	dv_pair(a, b, 0);
	for (int round = 0; round < 2; round++) {
		struct qp *first, *second;

		wait_until(!poller_pid());
		first = dv_pair(a, b, ZROCE_QP_POLLED);
		second = dv_pair(a, b, ZROCE_QP_POLLED);
		expect(poller_pid());
		ok(ibv_destroy_qp(first->qp));
		expect_send_works(second, 100);
		ok(ibv_destroy_qp(second->qp));
	}
	wait_until(!poller_pid());
}

TEST(idle_it_sleeps_but_not_for_long)
{
	uint64_t spent, longest = 0;
	struct qp *qp;

	set_setting(a, "polled_doorbell", 1);
	qp = dv_pair(a, b, ZROCE_QP_POLLED);
	expect_send_works(qp, 100);
	post_triggered(dv_pair(a, b, ZROCE_QP_POLLED), 0, new_counter(a), 1);

	spent = cpu_time_ns(poller_pid());
	usleep(500000);
	spent = cpu_time_ns(poller_pid()) - spent;
	note("in half an idle second it ran for %lu us", spent / 1000);
	expect_that(spent, <, 25000000);

	/* There is one CPU, and the thread spins on it after each request. */
	ok(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
	for (int round = 0; round < 20; round++) {
		struct ibv_wc wc;
		uint64_t delay;

		usleep(20000 + random_below(1000));
		delay = now_ns();
		post(qp, .opcode = IBV_WR_RDMA_WRITE);
		while (!ibv_poll_cq(qp->send_cq, 1, &wc))
			usleep(20);
		delay = now_ns() - delay;
		longest = delay > longest ? delay : longest;
	}
	note("from idle, the slowest WRITE took %lu us", longest / 1000);
	expect_that(longest, <, MAX_DELAY_NS);
}

/* Two QPs have a backlog at once, and neither may finish long before the other. */
TEST(busy_qps_take_turns)
{
	struct ibv_cq *cq = must(ibv_create_cq(a->context, 2 * BULK, NULL, NULL, 0));
	unsigned int done[2] = {};
	struct rings rings[2];

	set_setting(a, "polled_doorbell", 1);
	for (int i = 0; i < 2; i++) {
		struct qp *qp = qp_connect(dv_create(a, ZROCE_QP_POLLED, .depth = BULK,
						     .send_cq = cq), dv_create(b, 0));

		rings[i] = rings_of(qp);
		for (int id = 0; id < BULK; id++)
			zrocedv_prep_write(next_slot(&rings[i].sq), i, ZROCE_SEND_SIGNALED,
					   &rings[i].memory, (uintptr_t)qp->peer->buf->data,
					   qp->peer->buf->mr->rkey);
	}
	ring_all(&rings[0].sq);
	ring_all(&rings[1].sq);

	while (done[0] < BULK && done[1] < BULK) {
		struct ibv_wc wc = next_wc(cq);

		expect_eq(wc.status, IBV_WC_SUCCESS);
		done[wc.wr_id]++;
	}
	note("they had finished %u and %u", done[0], done[1]);
	expect(done[0] > BULK * 3 / 4 && done[1] > BULK * 3 / 4);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
