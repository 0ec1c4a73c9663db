// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each mistake after which nothing moves, and the words for it. */
#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "causes.h"

#define WRITE	.opcode = IBV_WR_RDMA_WRITE
/* 67 ms, eight times over. */
#define HASTY	.timeout = 14

static void raise_to(struct qp *qp, enum ibv_qp_state last)
{
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= last; state++)
		qp_move(qp, state);
}

/* A requester in RTS, whose peer is still in RESET. */
static struct qp *lone_requester(struct endpoint *a, struct qp *peer)
{
	struct qp *qp = qp_create(a, HASTY);

	qp->peer = peer;
	peer->peer = qp;
	raise_to(qp, IBV_QPS_RTS);
	return qp;
}

static void expect_timeout(struct qp *qp, const char *name, const char *words)
{
	post(qp, WRITE);
	expect_failure(qp->send_cq, IBV_WC_RETRY_EXC_ERR, name, "%s", words);
}

TEST(no_receive)
{
	struct qp *qp = qp_pair(a, b), *hasty = qp_pair(a, b, .rnr_retries = 2);
	uint64_t start = now_ns();

	post(qp, .opcode = IBV_WR_SEND);
	expect_cause("no_receive", "has had no receive for a second, while QP %u waits to send",
		     qp->qp->qp_num);
	expect_that(now_ns() - start, >=, 1000000000);
	post(hasty, .opcode = IBV_WR_SEND);
	expect_failure(hasty->send_cq, IBV_WC_RNR_RETRY_EXC_ERR, "no_receive",
		       "* was still not ready after rnr_retry 2");
}

TEST(short_waits_for_a_receive_do_not_add_up)
{
	struct qp *qp = qp_pair(a, b);

	for (int life = 0; life < 2; life++) {
		uint64_t waits = counter(b, "out_of_buffer");

		post(qp, .opcode = IBV_WR_SEND);
		wait_until(counter(b, "out_of_buffer") > waits);
		post_recv(qp->peer);
		expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
		qp_move(qp, IBV_QPS_RESET);
		qp_move(qp->peer, IBV_QPS_RESET);
		usleep(life ? 0 : 1100000);
		qp_connect(qp, qp->peer);
	}
	expect_no_cause();
}

static struct qp *pair_with_psns(struct endpoint *a, struct endpoint *b, uint32_t expected)
{
	struct qp *qp = lone_requester(a, qp_create(b));

	qp->options.psn = expected;
	raise_to(qp->peer, IBV_QPS_RTS);
	return qp;
}

TEST(psn_high)
{
	expect_timeout(pair_with_psns(a, b, 0x123450), "psn_high",
		       "starts at PSN 0x123456, but its peer, QP *, expects 0x123450");
}

TEST(psn_low)
{
	post(pair_with_psns(a, b, 0x123460), WRITE);
	expect_cause("psn_low", "took PSN 0x123456 for a repeat, *: rq_psn is 0x123460");
	expect_cause("psn_low", "starts at PSN 0x123456, but its peer, QP *, expects 0x123460");
}

TEST(no_qp)
{
	struct qp *qp = lone_requester(a, qp_create(b));
	uint32_t gone = qp->peer->qp->qp_num;

	ok(ibv_destroy_qp(qp->peer->qp));
	expect_timeout(qp, "no_qp", "* on this host, does not exist");
	expect_device_cause("no_qp", "keeps dropping requests for QP %u, which does not exist",
			    gone);
}

TEST(not_ready)
{
	struct qp *qp = lone_requester(a, qp_create(b));

	raise_to(qp->peer, IBV_QPS_INIT);
	expect_timeout(qp, "not_ready", "* on this host, has not reached RTR");
	expect_cause("not_ready", "keeps dropping requests: it is in INIT");
}

TEST(peer_failed)
{
	struct qp *qp = qp_pair(a, b, HASTY);

	qp_move(qp->peer, IBV_QPS_ERR);
	expect_timeout(qp, "peer_failed", "* on this host, is in the error state");
}

TEST(wrong_peer)
{
	struct qp *qp = lone_requester(a, qp_create(b));

	qp->peer->peer = qp_create(b);
	raise_to(qp->peer, IBV_QPS_RTS);
	expect_timeout(qp, "wrong_peer", "* is connected to another address");
	expect_cause("wrong_peer", "keeps dropping requests from *.1 to *: dgid is *10.0.0.2, *");
}

TEST(wrong_type)
{
	struct qp *qp = qp_connect(qp_create(a, HASTY), qp_create(b, .type = IBV_QPT_UC));

	expect_timeout(qp, "wrong_type", "* is of another type");
}

TEST(no_answer)
{
	struct qp *qp = qp_pair(a, b, HASTY), *patient = qp_pair(a, b, .timeout = 0);

	shell("ip -n %s address del 10.0.0.2/24 dev eth0", b->netns);
	post(qp, WRITE);
	post(patient, WRITE);
	expect_failure(qp->send_cq, IBV_WC_RETRY_EXC_ERR, "no_answer",
		       "failed a WRITE *: QP %u at *10.0.0.2 does not answer",
		       qp->peer->qp->qp_num);
	expect_cause("no_answer", "has waited a second, and has no timeout: *");
	shell("ip -n %s address add 10.0.0.2/24 dev eth0", b->netns);
}

TEST(cannot_send)
{
	struct qp *qp = qp_pair(a, b, HASTY);

	shell("ip -n %s link set eth0 down", a->netns);
	expect_device_cause("port_down", "lost its link, eth0, while programs had QPs");
	expect_timeout(qp, "cannot_send", "* this host cannot send to *10.0.0.2");
	shell("ip -n %s link set eth0 up", a->netns);
}

TEST(slow_page)
{
	struct qp *qp = qp_pair(a, b, .on_demand = true);
	struct uffdio_register range = {
		.range = { (uintptr_t)qp->peer->buf->data, 4096 },
		.mode = UFFDIO_REGISTER_MODE_MISSING,
	};
	int fd = syscall(SYS_userfaultfd, O_NONBLOCK);

	ok(ioctl(fd, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	ok(ioctl(fd, UFFDIO_REGISTER, &range));
	post(qp, WRITE, .length = 8);
	expect_eq(expect_cause("slow_page", "has waited a second for a page fault").qp_num,
		  qp->peer->qp->qp_num);
	close(fd);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
}

/* B is the kernel's rxe, which keeps its reasons to itself. */
TEST(peer_refused)
{
	struct qp *qp = qp_pair(a, b);

	post(qp, WRITE, .length = 64, .rkey = 0x7777701);
	expect_failure(qp->send_cq, IBV_WC_REM_ACCESS_ERR, "peer_refused",
		       "failed a WRITE * of 64 bytes: QP * answered \"remote access error\"");
}

TEST(device_removed)
{
	shell("rdma link delete %s", b->device);
	expect_device_cause("device_removed", "was removed while a program had it open");
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
