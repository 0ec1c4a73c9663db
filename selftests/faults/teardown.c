// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Taking things away under traffic. The tests named removal.* leave no device A behind. */
#include <stdatomic.h>
#include <signal.h>
#include <sys/wait.h>

#include "common/mix.h"
#include "common/support.h"

#define LIMIT	(2000 * MS)
#define LENGTH	(256 * KIB)
#define MARK	0xfe			/* in no pattern: their bytes are odd */

static struct endpoint *reopen(const struct endpoint *ep)
{
	return endpoint_open(ep->device);
}

TEST(kill_9)
{
	int ready[2], status;
	uint64_t start;
	pid_t child;
	char byte;

	ok(pipe(ready));
	child = fork();
	if (!child) {
		mix_start(mix_create(reopen(a), reopen(b), 17));
		expect_eq(write(ready[1], "", 1), 1);
		pause();
	}
	close(ready[1]);
	expect_eq(read(ready[0], &byte, 1), 1);
	start = now_ns();
	ok(kill(child, SIGKILL));
	expect_eq(waitpid(child, &status, 0), child);
	expect_within(start, LIMIT);
	expect(WIFSIGNALED(status));
	expect(!strstr(shell("rdma resource show qp"), "type RC"));
	expect_send_works(qp_pair(a, b), 100);
}

/* Requests of one kind from a thread, until one fails. */
struct flow {
	struct qp *qp;
	enum ibv_wr_opcode opcode;
	atomic_uint completed;
	enum ibv_wc_status status;
	pthread_t thread;
};

static void *run_flow(void *argument)
{
	struct flow *flow = argument;
	struct qp *qp = flow->qp;
	struct request request = {
		.opcode = flow->opcode,
		.length = LENGTH,
		.lkey = qp->buf->mr->lkey,
		.rkey = qp->peer->buf->mr->rkey,
	};
	struct ibv_sge sge, receive_sge = buffer_sge(qp->peer->buf, 0, LENGTH);
	struct ibv_recv_wr *bad, receive = { .sg_list = &receive_sge, .num_sge = 1 };
	struct ibv_send_wr wr;

	build_send(qp, &request, &wr, &sge);
	for (unsigned int posted = 0; !flow->status; flow->completed++) {
		for (; posted < flow->completed + 4; posted++) {
			if (flow->opcode == IBV_WR_SEND)
				ok(ibv_post_recv(qp->peer->qp, &receive, &bad));
			ok(try_post_wr(qp, &wr));
		}
		flow->status = next_wc(qp->send_cq).status;
		if (flow->opcode == IBV_WR_SEND && !flow->status)
			next_wc(qp->peer->recv_cq);
	}
	return NULL;
}

static struct flow *start_flow(struct endpoint *a, struct endpoint *b, enum ibv_wr_opcode opcode)
{
	struct flow *flow = must(calloc(1, sizeof(*flow)));

	flow->qp = qp_pair(a, b, .buffer = LENGTH, .timeout = test_quick ? 16 : 14);
	flow->opcode = opcode;
	pattern_fill(flow->qp->buf->data, LENGTH, 1);
	pattern_fill(flow->qp->peer->buf->data, LENGTH, 1);
	ok(pthread_create(&flow->thread, NULL, run_flow, flow));
	wait_until(flow->completed);
	return flow;
}

static const struct {
	const char *name;
	enum ibv_wr_opcode opcode;
	bool remote;
	enum ibv_wc_status status;
} regions[] = {
	{ "write_source", IBV_WR_RDMA_WRITE, false, IBV_WC_LOC_PROT_ERR },
	{ "write_target", IBV_WR_RDMA_WRITE, true, IBV_WC_REM_ACCESS_ERR },
	{ "read_source", IBV_WR_RDMA_READ, true, IBV_WC_REM_ACCESS_ERR },
	{ "read_target", IBV_WR_RDMA_READ, false, IBV_WC_LOC_PROT_ERR },
	{ "receive_buffer", IBV_WR_SEND, true, IBV_WC_REM_OP_ERR },
};

/* The mark is not overwritten afterwards, nor does it reach the other side. */
TEST_EACH(deregister, regions)
{
	struct flow *flow = start_flow(a, b, row->opcode);
	struct qp *owner = row->remote ? flow->qp->peer : flow->qp;
	uint8_t *marks = memset(map_memory(LENGTH), MARK, LENGTH);
	uint64_t start = now_ns();

	ok(ibv_dereg_mr(owner->buf->mr));
	expect_within(start, LIMIT);
	memset(owner->buf->data, MARK, LENGTH);
	ok(pthread_join(flow->thread, NULL));
	expect_eq(flow->status, row->status);
	expect_same(owner->buf->data, marks, LENGTH);
	expect_pattern(owner->peer->buf->data, LENGTH, 1);
}

/*
 * On two CPUs the peer may be checking packets that refer to the pages while they
 * are overwritten. Going backwards, the marks cross the receiver's position.
 */
TEST(a_source_overwritten_as_it_arrives)
{
	for (int round = 0; round < 40; round++) {
		struct flow *flow = start_flow(a, b, IBV_WR_RDMA_WRITE);
		struct qp *qp = flow->qp;

		ok(ibv_dereg_mr(qp->buf->mr));
		for (size_t i = LENGTH; i; i -= KIB)
			qp->buf->data[i - KIB] ^= 0xff;
		ok(pthread_join(flow->thread, NULL));
		expect_pattern(qp->peer->buf->data, LENGTH, 1);
	}
}

static const struct {
	const char *name;
	enum ibv_wr_opcode opcode;
} responders[] = {
	{ "being_written", IBV_WR_RDMA_WRITE },
	{ "being_read", IBV_WR_RDMA_READ },
};

TEST_EACH(destroy_responder, responders)
{
	struct flow *flow = start_flow(a, b, row->opcode);
	struct qp *responder = flow->qp->peer;
	uint64_t start = now_ns();

	ok(ibv_destroy_qp(responder->qp));
	expect_within(start, LIMIT);
	memset(responder->buf->data, 0, LENGTH);
	ok(pthread_join(flow->thread, NULL));
	expect_eq(flow->status, IBV_WC_RETRY_EXC_ERR);
	expect_zero(responder->buf->data, LENGTH);
	expect_pattern(flow->qp->buf->data, LENGTH, 1);
}

/* With requests outstanding both ways, and beside traffic that must not notice. */
TEST(destroy_busy_qps)
{
	struct mix *bystander = mix_create(a, b, 17), *doomed = mix_create(a, b, 17);
	uint64_t start;

	mix_start(bystander);
	mix_run(doomed, MIX_DEPTH);
	start = now_ns();
	for (size_t i = 0; i < ARRAY_SIZE(doomed->streams); i++)
		ok(ibv_destroy_qp(doomed->streams[i].qp->qp));
	expect_within(start, LIMIT);
	mix_stop(bystander);
	mix_finish(bystander);
}

static void *wait_for_event(void *channel)
{
	struct ibv_cq *cq;
	void *context;

	while (!ibv_get_cq_event(channel, &cq, &context))
		ibv_ack_cq_events(cq, 1);
	return NULL;
}

static bool exists(const struct endpoint *ep)
{
	char path[128];

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s", ep->device);
	return !access(path, F_OK);
}

static void expect_dead(struct qp *idle)
{
	struct ibv_wc wc;
	int polled;

	await_event(idle->ep, IBV_EVENT_DEVICE_FATAL);
	wait_until((polled = ibv_poll_cq(idle->recv_cq, 1, &wc)) < 0 || (polled && !wc.status));
	expect_eq(polled, -EIO);
	expect_eq(try_post(idle, REQUEST(.opcode = IBV_WR_SEND)), EIO);
	expect_eq(try_post_recv(idle, REQUEST(.length = 1)), EIO);
	expect(!ibv_alloc_pd(idle->ep->context));
}

static const struct {
	const char *name, *command;
} removals[] = {
	{ "rdma_link", "rdma link delete zr0" },
	{ "netdev", "ip -n a link delete eth0" },
	{ "namespace", "ip netns delete a" },
};

/* The application neither closes anything nor reads its events until all is over. */
TEST_EACH(removal, removals)
{
	struct ibv_comp_channel *channel = must(ibv_create_comp_channel(a->context));
	struct qp *idle = qp_connect(qp_create(a, .channel = channel), qp_create(b));
	struct mix *wire = mix_create(a, b, 14), *local = mix_create(a, a, 14);
	pthread_t sleeper;
	uint64_t start;

	post_recv(idle, .length = 1);
	ok(ibv_req_notify_cq(idle->recv_cq, 0));
	ok(pthread_create(&sleeper, NULL, wait_for_event, channel));
	mix_start(wire);
	mix_start(local);

	start = now_ns();
	shell("%s", row->command);
	wait_until(!exists(a) && wire->ended && local->ended);
	ok(pthread_join(sleeper, NULL));
	expect_within(start, LIMIT);
	expect_dead(idle);
	ok(ibv_close_device(a->context));
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
