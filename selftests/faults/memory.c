// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a process can make the kernel allocate or pin is charged, limited and bounded. */
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "common/support.h"

#define CGROUPS	"/sys/fs/cgroup"
#define NOBODY	65534

static char cgroup[64];

static void enter_new_cgroup(void)
{
	snprintf(cgroup, sizeof(cgroup), CGROUPS "/test%d", getpid());
	shell("echo +memory +rdma >" CGROUPS "/cgroup.subtree_control");
	shell("mkdir %s && echo %d >%s/cgroup.procs", cgroup, getpid(), cgroup);
}

static uint64_t charged(void)
{
	char path[PATH_MAX];
	uint64_t bytes;
	FILE *file;

	snprintf(path, sizeof(path), "%s/memory.current", cgroup);
	file = must(fopen(path, "r"));
	expect_eq(fscanf(file, "%lu", &bytes), 1);
	fclose(file);
	return bytes;
}

static struct ibv_qp *try_qp(struct ibv_pd *pd, struct ibv_cq *cq, struct ibv_qp_cap cap)
{
	return ibv_create_qp(pd, &(struct ibv_qp_init_attr){
		.send_cq = cq, .recv_cq = cq, .cap = cap, .qp_type = IBV_QPT_RC });
}

static struct ibv_srq *try_srq(struct ibv_pd *pd, uint32_t depth, uint32_t sges)
{
	return ibv_create_srq(pd, &(struct ibv_srq_init_attr){ .attr = { depth, sges } });
}

static struct ibv_qp *largest_qp(struct endpoint *ep, struct ibv_cq *cq)
{
	uint32_t depth = ep->limits.max_qp_wr, sges = ep->limits.max_sge;

	return try_qp(ep->pd, cq, (struct ibv_qp_cap){ depth, depth, sges, sges, 512 });
}

static struct ibv_cq *small_cq(struct endpoint *ep)
{
	return must(ibv_create_cq(ep->context, 1, NULL, NULL, 0));
}

TEST(queues_are_charged)
{
	struct ibv_cq *cq = small_cq(a);
	uint64_t before, taken;
	struct ibv_qp *qp;

	enter_new_cgroup();
	before = charged();
	qp = must(largest_qp(a, cq));
	taken = charged() - before;
	note("the largest QP takes %.1f MiB", (double)taken / MIB);
	/* Its SGEs alone are this much. */
	expect_that(taken, >,
		    2L * a->limits.max_qp_wr * a->limits.max_sge * sizeof(struct ibv_sge));
	expect_that(taken, <, 64 * MIB);
	ok(ibv_destroy_qp(qp));
	wait_until(charged() < before + MIB);

	ok(ibv_resize_cq(cq, 256 * 1024));
	expect_that(charged(), >, before + 15 * MIB);
	must(ibv_create_cq(a->context, 256 * 1024, NULL, NULL, 0));
	expect_that(charged(), >, before + 31 * MIB);
	must(try_srq(a->pd, a->limits.max_srq_wr, a->limits.max_srq_sge));
	expect_that(charged(), >, before + 46 * MIB);
}

/* The process is refused or killed. Either way the host does not pay. */
TEST(memory_cgroup_limit)
{
	int status;

	if (!fork()) {
		struct endpoint *ep = endpoint_open(a->device);

		enter_new_cgroup();
		shell("echo 16M >%s/memory.max", cgroup);
		exit(largest_qp(ep, small_cq(ep)) ? EXIT_FAILURE : EXIT_SUCCESS);
	}
	expect(wait(&status) > 0);
	expect(!status || (WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL));
}

TEST(rdma_cgroup_limit)
{
	struct ibv_cq *cq, *last = NULL;
	struct endpoint *ep;
	int created = 0;

	enter_new_cgroup();
	shell("echo %s hca_handle=1 hca_object=5 >%s/rdma.max", a->device, cgroup);
	ep = endpoint_open(a->device);
	for (; created < 10 && (cq = ibv_create_cq(ep->context, 1, NULL, NULL, 0)); created++)
		last = cq;
	/* The fifth is the PD. */
	expect_eq(created, 4);
	expect(!try_qp(ep->pd, last, (struct ibv_qp_cap){ 1, 1, 1, 1, 0 }));
	expect(!ibv_open_device(a->context->device));
	ok(ibv_destroy_cq(last));
	small_cq(ep);
}

TEST(memlock_limit)
{
	void *data = map_memory(2 * MIB);
	struct ibv_mr *mr;

	ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ MIB, MIB }));
	ok(setuid(NOBODY));
	expect(!ibv_reg_mr(a->pd, data, 2 * MIB, ACCESS_ALL) && errno == ENOMEM);
	mr = must(ibv_reg_mr(a->pd, data, 768 * KIB, ACCESS_ALL));
	expect(!ibv_reg_mr(a->pd, data, 768 * KIB, ACCESS_ALL) && errno == ENOMEM);
	expect(ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, data, 2 * MIB, 0));
	ok(ibv_dereg_mr(mr));
	must(ibv_reg_mr(a->pd, data, 768 * KIB, ACCESS_ALL));
}

TEST(absurd_sizes)
{
	static const uint32_t sizes[] = { 1U << 28, INT_MAX, 1U << 31, UINT32_MAX };
	struct ibv_srq *srq = must(try_srq(a->pd, 1, 1));
	struct ibv_cq *cq = small_cq(a);
	void *data = map_memory(4 * KIB);
	uint64_t start = now_ns();

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		uint32_t n = sizes[i];

		test_context("%#x", n);
		expect(!ibv_create_cq(a->context, n, NULL, NULL, 0));
		expect(ibv_resize_cq(cq, n));
		expect(!try_srq(a->pd, n, 1) && !try_srq(a->pd, 1, n));
		expect(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = n }, IBV_SRQ_MAX_WR));
		expect(!try_qp(a->pd, cq, (struct ibv_qp_cap){ n, 1, 1, 1, 0 }));
		expect(!try_qp(a->pd, cq, (struct ibv_qp_cap){ 1, n, 1, 1, 0 }));
		expect(!try_qp(a->pd, cq, (struct ibv_qp_cap){ 1, 1, n, 1, 0 }));
		expect(!try_qp(a->pd, cq, (struct ibv_qp_cap){ 1, 1, 1, n, 0 }));
		expect(!try_qp(a->pd, cq, (struct ibv_qp_cap){ 1, 1, 1, 1, n }));
		expect(!ibv_reg_mr(a->pd, data, (size_t)n << 16, ACCESS_ALL));
		expect(!ibv_reg_mr(a->pd, data, (size_t)n << 32 | n, ACCESS_ALL));
	}
	expect(!ibv_reg_mr_iova(a->pd, map_memory(8 * KIB), 8 * KIB, -4 * KIB, 0));
	expect_within(start, 1000 * MS);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
