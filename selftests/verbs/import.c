// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Sharing a context and its objects by importing them. */
#include <sys/wait.h>
#include <infiniband/zrocedv.h>

#include "../lib/test.h"

static struct endpoint *import(const struct endpoint *ep)
{
	struct endpoint *copy = must(malloc(sizeof(*copy)));

	*copy = *ep;
	copy->context = must(ibv_import_device(dup(ep->context->cmd_fd)));
	copy->pd = must(ibv_import_pd(copy->context, ep->pd->handle));
	return copy;
}

/* The child's QP sends from the parent's memory. */
TEST(another_process_uses_the_pd_and_the_region)
{
	struct buffer *buf = buffer_create(a->pd, 32 * KIB, ACCESS_ALL);
	int status;

	pattern_fill(buf->data, buf->length, 1);
	if (!fork()) {
		struct endpoint *copy = import(a);
		struct qp *qp = qp_pair(copy, import(b));

		buf->mr = must(ibv_import_mr(copy->pd, buf->mr->handle));
		expect_eq(buf->mr->length, buf->length);
		post(qp, .opcode = IBV_WR_RDMA_WRITE, .local = buf, .length = buf->length);
		expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
		expect_pattern(qp->peer->buf->data, buf->length, 1);
		ibv_unimport_mr(buf->mr);
		_exit(0);
	}
	expect(wait(&status) > 0 && !status);
	ok(ibv_dereg_mr(buf->mr));
}

TEST(closing_the_import_leaves_the_original)
{
	struct qp *qp = qp_pair(a, b);
	struct endpoint *copy = import(a);

	ibv_unimport_pd(copy->pd);
	ok(ibv_close_device(copy->context));
	expect_send_works(qp, 100);
}

TEST(device_memory_is_the_same_memory)
{
	struct ibv_alloc_dm_attr attr = { .length = 16 };
	struct ibv_dm *dm = must(ibv_alloc_dm(a->context, &attr));
	struct ibv_dm *same = must(ibv_import_dm(import(a)->context, dm->handle));
	char text[20];

	ok(ibv_memcpy_to_dm(dm, 4, "shared!", 8));
	ok(ibv_memcpy_from_dm(text, same, 4, 8));
	expect_same(text, "shared!", 8);
	expect_eq(ibv_memcpy_from_dm(text, same, 0, 20), EINVAL);
	ibv_unimport_dm(same);
	ok(ibv_free_dm(dm));
}

TEST(wrong_handles_are_refused)
{
	struct endpoint *copy = import(a);

	expect(!ibv_import_mr(copy->pd, a->pd->handle));
	expect(!ibv_import_dm(copy->context, a->pd->handle));
	expect(!ibv_reg_mr(must(ibv_import_pd(copy->context, 9999)), copy, 8, 0));
}

/* Each would hand out the same counters. */
TEST(only_the_original_has_counters)
{
	expect(!zrocedv_create_counter(import(a)->context) && errno == EOPNOTSUPP);
	must(zrocedv_create_counter(a->context));
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
