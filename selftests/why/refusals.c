// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Each mistake for which a verb is refused, and the words for it. */
#include <arpa/inet.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "causes.h"

#define NOBODY 65534

/* A QP in INIT, and what would take it to RTR. */
struct step {
	struct qp *qp;
	struct ibv_qp_attr attr;
	int mask;
};

static struct step before_rtr(struct endpoint *a, struct endpoint *b)
{
	struct step step = { .qp = qp_create(a) };

	step.qp->peer = qp_create(b);
	qp_move(step.qp, IBV_QPS_INIT);
	step.mask = qp_transition(step.qp, IBV_QPS_RTR, &step.attr);
	return step;
}

static void expect_refused(struct step *step, const char *name, const char *words)
{
	expect(ibv_modify_qp(step->qp->qp, &step->attr, step->mask));
	expect_eq(expect_cause(name, "refused ibv_modify_qp: %s", words).qp_num,
		  step->qp->qp->qp_num);
}

TEST(mask_missing)
{
	struct step step = before_rtr(a, b);
	struct cause cause;

	step.mask &= ~IBV_QP_MIN_RNR_TIMER;
	expect_refused(&step, "mask_missing",
		       "INIT to RTR needs min_rnr_timer (IBV_QP_MIN_RNR_TIMER)");
	/* The provider adds no vaguer record of its own. */
	expect_eq(count_causes(getpid(), "*", "*", &cause), 1);
}

TEST(mask_extra)
{
	struct step step = before_rtr(a, b);

	step.mask |= IBV_QP_SQ_PSN;
	expect_refused(&step, "mask_extra", "INIT to RTR cannot take sq_psn (IBV_QP_SQ_PSN)");
}

TEST(transition)
{
	struct step step = before_rtr(a, b);

	step.mask = qp_transition(step.qp, IBV_QPS_RTS, &step.attr);
	expect_refused(&step, "transition", "INIT to RTS is no transition");
}

TEST(bad_value)
{
	struct step step = before_rtr(a, b);

	step.attr.path_mtu = 0;
	expect_refused(&step, "bad_value", "path_mtu is 0, which is none of IBV_MTU_[*]");
}

TEST(over_limit)
{
	struct step step = before_rtr(a, b);

	step.attr.path_mtu = IBV_MTU_4096;
	expect_refused(&step, "over_limit", "path_mtu is 4096, and the limit is 1024");
	expect(!ibv_create_cq(a->context, a->limits.max_cqe + 1, NULL, NULL, 0));
	expect_cause("over_limit", "refused ibv_create_cq: * is %d, and the limit is %d",
		     a->limits.max_cqe + 1, a->limits.max_cqe);
}

TEST(a_probe_for_a_limit_is_forgotten)
{
	expect(!ibv_create_cq(a->context, a->limits.max_cqe + 1, NULL, NULL, 0));
	must(ibv_create_cq(a->context, 1, NULL, NULL, 0));
	expect_no_cause();
}

TEST(unsupported)
{
	struct step step = before_rtr(a, b);

	step.mask |= IBV_QP_CAP;
	expect_refused(&step, "unsupported", "a QP cannot be resized");
}

TEST(too_many)
{
	struct ibv_alloc_dm_attr attr = { .length = setting(a, "max_dm_size") };

	must(ibv_alloc_dm(a->context, &attr));
	expect(!ibv_alloc_dm(a->context, &attr));
	expect_cause("too_many", "refused ibv_alloc_dm: the device's memory is in use");
}

TEST(memlock)
{
	ok(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 64 * KIB, 64 * KIB }));
	ok(setuid(NOBODY));
	expect(!ibv_reg_mr(a->pd, map_memory(MIB), MIB, 0));
	expect_cause("memlock", "refused ibv_reg_mr: it would pin 1024 KiB beside 0, * allows 64");
}

TEST(bad_memory)
{
	void *page = map_memory(4096);

	ok(mprotect(page, 4096, PROT_READ));
	expect(!ibv_reg_mr(a->pd, page, 4096, IBV_ACCESS_LOCAL_WRITE));
	expect_cause("bad_memory", "* 4096 bytes at %p cannot be pinned for writing", page);
}

/* The rest are refused by libzroce or by ib_core, so only libzroce can report them. */
TEST(provider_in_use)
{
	buffer_create(a->pd, 4096, 0);
	expect_eq(ibv_dealloc_pd(a->pd), EBUSY);
	expect_cause("in_use", "refused ibv_dealloc_pd: other objects still use it");
}

TEST(provider_not_global)
{
	struct step step = before_rtr(a, b);

	step.attr.ah_attr.is_global = 0;
	expect_refused(&step, "not_global", "is_global is 0");
	expect(!ibv_create_ah(a->pd, &step.attr.ah_attr));
	expect_cause("not_global", "refused ibv_create_ah: is_global is 0");
}

TEST(provider_gid_family)
{
	struct step step = before_rtr(a, b);

	inet_pton(AF_INET6, "fd00::2", &step.attr.ah_attr.grh.dgid);
	expect_refused(&step, "gid_family", "sgid_index * is ::ffff:10.0.0.1, and dgid is fd00::2");
}

TEST(provider_gid_index)
{
	struct step step = before_rtr(a, b);

	step.attr.ah_attr.grh.sgid_index = 99;
	expect_refused(&step, "gid_index", "there is no GID at sgid_index 99");
}

TEST(provider_unreachable)
{
	struct step step = before_rtr(a, b);

	inet_pton(AF_INET6, "::ffff:10.0.0.77", &step.attr.ah_attr.grh.dgid);
	expect_refused(&step, "unreachable", "::ffff:10.0.0.1 cannot reach ::ffff:10.0.0.77");
}

TEST(provider_needs_local_write)
{
	expect(!ibv_reg_mr(a->pd, map_memory(4096), 4096, IBV_ACCESS_REMOTE_WRITE));
	expect_cause("needs_local_write", "refused ibv_reg_mr: access is 0x2, *");
}

TEST(provider_post_state)
{
	struct qp *qp = qp_create(a);

	expect(try_post(qp, REQUEST(.opcode = IBV_WR_SEND)));
	expect_cause("post_state", "refused ibv_post_send: the QP has not reached RTS");
	expect(try_post_recv(qp, REQUEST()));
	expect_cause("post_state", "refused ibv_post_recv: the QP is in RESET");
}

TEST(provider_queue_full)
{
	struct qp *qp = qp_pair(a, b);

	while (!try_post_recv(qp, REQUEST()))
		;
	expect_cause("queue_full", "* the receive queue holds %u requests", qp->cap.max_recv_wr);
	while (!try_post(qp, REQUEST(.opcode = IBV_WR_SEND)))
		;
	expect_cause("queue_full", "* the send queue holds %u requests", qp->cap.max_send_wr);
}

TEST(provider_unsignalled)
{
	struct qp *qp = qp_pair(a, b);

	while (!try_post(qp, REQUEST(.opcode = IBV_WR_RDMA_WRITE, .quiet = true)))
		;
	expect_cause("unsignalled", "* all %u requests in the send queue are unsignalled",
		     qp->cap.max_send_wr);
}

TEST(provider_bad_request)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UC);

	expect(try_post(qp, REQUEST(.opcode = IBV_WR_RDMA_READ, .length = 8)));
	expect_cause("bad_request", "refused ibv_post_send: this QP cannot do opcode 4, *");
}

TEST(provider_verb_failed)
{
	expect(!ibv_create_cq(a->context, 1, NULL, NULL, a->context->num_comp_vectors));
	expect_cause("verb_failed", "refused ibv_create_cq: Invalid argument");
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
