// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What an administrator can see: counters, resources and tracepoints. Needs two devices. */
#include "../lib/test.h"

/* A trace buffer named after the device, which leaves the machine's own alone. */
#define TRACING "/sys/kernel/tracing/instances/%s"
#define MESSAGES 10

struct expected {
	struct endpoint *ep;
	const char *name;
	uint64_t rise, before;
};

static uint64_t either_counter(const struct expected *count)
{
	bool standard = !strncmp(count->name, "port_", 5) || strstr(count->name, "cast_");

	return (standard ? port_counter : counter)(count->ep, count->name);
}

static void note_counts(struct expected *counts)
{
	for (; counts->name; counts++)
		counts->before = either_counter(counts);
}

static void expect_counts(const struct expected *counts)
{
	for (; counts->name; counts++) {
		test_context("%s of %s", counts->name, counts->ep->device);
		expect_eq(either_counter(counts) - counts->before, counts->rise);
	}
}

/* The data counters are in units of four bytes, and run from the IP header to the ICRC. */
TEST(port_counters)
{
	const size_t packet = (a->ipv4 ? 20 : 40) + 8 + 12 + 8 + 1000 + 4;
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UD);
	struct expected counts[] = {
		{ a, "port_xmit_packets", .rise = MESSAGES },
		{ a, "port_xmit_data", .rise = MESSAGES * packet / 4 },
		{ a, "unicast_xmit_packets", .rise = MESSAGES },
		{ a, "port_rcv_packets", .rise = 0 },
		{ b, "port_rcv_packets", .rise = MESSAGES },
		{ b, "port_rcv_data", .rise = MESSAGES * packet / 4 },
		{ b, "unicast_rcv_packets", .rise = MESSAGES },
		{ b, "multicast_rcv_packets", .rise = 0 },
		{ b, "port_xmit_data", .rise = 0 },
		{}
	};

	note_counts(counts);
	for (int i = 0; i < MESSAGES; i++)
		expect_send_works(qp, 1000);
	expect_counts(counts);
}

TEST(port_error_counters)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UD);
	struct expected counts[] = {
		{ a, "port_xmit_discards", .rise = 1 },
		{ a, "tx_drop_too_big", .rise = 1 },
		{ b, "port_rcv_errors", .rise = 1 },
		{ b, "rx_drop_bad_icrc", .rise = 1 },
		{}
	};

	note_counts(counts);
	inject(a, "corrupt_packet", 1);
	post(qp, .opcode = IBV_WR_SEND, .length = 8, .offset = 8, .quiet = true);
	post(qp, .opcode = IBV_WR_SEND, .length = mtu_bytes(a->mtu) + 1, .offset = 8,
	     .quiet = true);
	expect_send_works(qp, 8);
	expect_counts(counts);
}

TEST(request_counters)
{
	struct qp *qp = qp_pair(a, b);
	struct expected counts[] = {
		{ b, "rx_write_requests", .rise = 3 },
		{ b, "rx_read_requests", .rise = 2 },
		{ b, "rx_atomic_requests", .rise = 1 },
		{ b, "rx_refused_requests", .rise = 1 },
		{ b, "resp_cqe_error", .rise = 1 },
		{ a, "req_cqe_error", .rise = 1 },
		{}
	};

	note_counts(counts);
	for (int i = 0; i < 5; i++)
		expect_transfer(qp, .opcode = i < 3 ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ,
				.length = 9000);
	post(qp, .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .quiet = true);
	post_recv(qp->peer);
	post(qp, .opcode = IBV_WR_SEND, .length = 8);
	expect_wc(qp->send_cq, 0, IBV_WC_REM_INV_REQ_ERR);
	expect_counts(counts);
}

static void expect_text(const char *text, const char *format, unsigned long value)
{
	char wanted[128];

	snprintf(wanted, sizeof(wanted), format, value);
	if (!strstr(text, wanted))
		fail("no \"%s\" in: %s", wanted, text);
}

static const char *describe(const struct qp *qp)
{
	return shell("rdma -dd resource show qp link %s/1 lqpn %u", qp->ep->device, qp->qp->qp_num);
}

TEST(rdma_resource_shows_a_qp)
{
	struct qp *qp = qp_pair(a, b, .psn = 1000);
	const char *text;

	expect_send_works(qp, 8);
	post(qp, .opcode = IBV_WR_SEND);
	text = describe(qp);
	expect_text(text, "rqpn %lu type RC state RTS", qp->peer->qp->qp_num);
	expect_text(text, "pid %lu ", getpid());
	expect_text(text, "drv_unacked_psn %lu ", 1001);
	expect_text(text, "drv_expected_psn %lu ", 1000);

	qp_move(qp, IBV_QPS_ERR);
	expect_text(describe(qp), "state ERR", 0);
}

TEST(tracepoints)
{
	struct request send = { .opcode = IBV_WR_SEND, .id = 42, .length = 777 };
	struct qp *qp = qp_pair(a, b, .psn = 1000);
	uint32_t near = qp->qp->qp_num, far = qp->peer->qp->qp_num;
	const char *text;

	expect_send_works(qp, 8);
	shell("mkdir " TRACING " && echo 1 >" TRACING "/events/zroce/enable", a->device, a->device);
	inject(a, "drop_packet", 1);
	transfer_prepare(qp, &send);
	ok(try_post(qp, &send));
	transfer_check(qp, &send);
	text = shell("grep -o 'zroce_.*' " TRACING "/trace && rmdir " TRACING, a->device,
		     a->device);

	expect_text(text, "zroce_post: qpn=%lu wr_id=42 opcode=2 length=777 psn=1001", near);
	expect_text(text, "zroce_packet: tx dest_qpn=%lu opcode=0x04 psn=1001 length=777", far);
	expect_text(text, "zroce_resend: qpn=%lu psn=1001 count=1", near);
	expect_text(text, "zroce_packet: rx dest_qpn=%lu opcode=0x04 psn=1001 length=777", far);
	expect_text(text, "zroce_completion: qpn=%lu wr_id=42 opcode=128 status=0 length=777", far);
	expect_text(text, "zroce_completion: qpn=%lu wr_id=42 opcode=0 status=0", near);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
