// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What the data path costs in system calls, as the kernel's own tracepoint counts them. */
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include "../lib/test.h"

#define CHAIN 16

static int meter;

/* Since the last call, whose own read() is left out. */
static uint64_t system_calls(void)
{
	static uint64_t last;
	uint64_t before = last;

	expect_eq(read(meter, &last, sizeof(last)), sizeof(last));
	return last - before - 1;
}

static void start_meter(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = atoi(shell("cat /sys/kernel/tracing/events/raw_syscalls/sys_enter/id")),
	};

	meter = syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
	expect_that(meter, >=, 0);
	system_calls();
	getppid();
	expect_eq(system_calls(), 1);
}

/* Return: whether the CQ has yielded the whole chain. */
static bool poll_without_calls(struct ibv_cq *cq, int *seen)
{
	struct ibv_wc wcs[CHAIN];
	int polled;

	system_calls();
	polled = ibv_poll_cq(cq, CHAIN, wcs);
	expect_eq(system_calls(), 0);
	expect_that(polled, >=, 0);
	for (int i = 0; i < polled; i++) {
		expect_eq(wcs[i].status, IBV_WC_SUCCESS);
		expect_eq(wcs[i].wr_id, (*seen)++);
	}
	return *seen == CHAIN;
}

static void send_chain(struct qp *qp)
{
	struct ibv_send_wr wrs[CHAIN];
	struct ibv_sge sges[CHAIN];
	int sent = 0, received = 0;

	expect(!poll_without_calls(qp->send_cq, &sent));
	for (int i = 0; i < CHAIN; i++) {
		post_recv(qp->peer, .id = i, .length = 128);
		build_send(qp, REQUEST(.opcode = IBV_WR_SEND, .id = i, .length = 64), &wrs[i],
			   &sges[i]);
		wrs[i].next = i < CHAIN - 1 ? &wrs[i + 1] : NULL;
	}
	expect_eq(system_calls(), 0);

	ok(try_post_wr(qp, wrs));
	expect_that(system_calls(), <=, 1);
	wait_until(poll_without_calls(qp->send_cq, &sent));
	wait_until(poll_without_calls(qp->peer->recv_cq, &received));
}

static const struct {
	const char *name;
	enum ibv_qp_type type;
	bool shared;
} receivers[] = {
	{ "rc", IBV_QPT_RC, false },
	{ "ud", IBV_QPT_UD, false },
	{ "srq", IBV_QPT_RC, true },
};

TEST_EACH(one_call_for_a_chain_and_none_to_receive_or_poll, receivers)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = CHAIN, .max_sge = 1 } };
	struct ibv_srq *srq = row->shared ? must(ibv_create_srq(b->pd, &init)) : NULL;
	struct qp *qp = qp_connect(qp_create(a, .type = row->type),
				   qp_create(b, .type = row->type, .srq = srq));

	start_meter();
	for (int round = 0; round < 8; round++)
		send_chain(qp);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
