// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Work that never ends, or hardly, leaves the CPU to processes and to other QPs. */
#include "common/support.h"

TEST(endless_rnr_retry)
{
	struct qp *other = qp_pair(a, b), *stuck[16];
	uint64_t refused = counter(b, "out_of_buffer");
	size_t count = test_quick ? 2 : ARRAY_SIZE(stuck);

	for (size_t i = 0; i < count; i++) {
		/* The shortest wait there is: 10 us. */
		stuck[i] = qp_pair(a, b, .rnr_timer = 1);
		post(stuck[i], .opcode = IBV_WR_SEND, .length = 4 * KIB);
	}
	wait_until(counter(b, "out_of_buffer") > refused + 20 * count);
	expect_responsive(other);
	for (size_t i = 0; i < count; i++) {
		expect_no_wc(stuck[i]->send_cq);
		post_recv(stuck[i]->peer, .length = 4 * KIB);
		expect_wc(stuck[i]->send_cq, 0, IBV_WC_SUCCESS);
	}
}

TEST(read_of_2_gib)
{
	struct buffer *remote = repeating_buffer(b->pd, 2048 * MIB);
	struct buffer *local = repeating_buffer(a->pd, 2048 * MIB);
	struct qp *qp = qp_pair(a, b), *other = qp_pair(a, b);
	const char *progress = on_local_path(a, b) ? "local_bytes" : "rx_bytes";
	uint64_t start, moved;

	pattern_fill(remote->data, 2 * MIB, 1);
	start = now_ns();
	post(qp, .opcode = IBV_WR_RDMA_READ, .local = local, .remote = remote,
	     .length = local->length);
	expect_within(start, 100 * MS);
	expect_responsive(other);

	/* The READ was under way all that time, and is not starved either. */
	expect_no_wc(qp->send_cq);
	moved = counter(a, progress);
	wait_until(counter(a, progress) > moved + 4 * MIB);
	expect_pattern(local->data, 2 * MIB, 1);
	start = now_ns();
	qp_destroy(qp);
	expect_within(start, 2000 * MS);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
