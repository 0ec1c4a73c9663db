// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Memory windows. The peer of each test's QP owns them. */
#include "../lib/test.h"

#define START (4 * KIB)
#define LENGTH (12 * KIB)
#define BIND_ID 99

static const struct {
	const char *name;
	enum ibv_mw_type type;
} types[] = {
	{ "type1", IBV_MW_TYPE_1 },
	{ "type2", IBV_MW_TYPE_2 },
};

static struct ibv_mw_bind_info usual_range(const struct qp *owner)
{
	return (struct ibv_mw_bind_info){
		owner->buf->mr, (uintptr_t)owner->buf->data + START, LENGTH, ACCESS_REMOTE
	};
}

static int post_bind(struct qp *owner, struct ibv_mw *mw, struct ibv_mw_bind_info range)
{
	struct ibv_mw_bind bind = { BIND_ID, IBV_SEND_SIGNALED, range };
	struct ibv_send_wr wr = {
		.wr_id = BIND_ID,
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { mw, ibv_inc_rkey(mw->rkey), range },
	};

	if (mw->type == IBV_MW_TYPE_1)
		return ibv_bind_mw(owner->qp, mw, &bind);
	return try_post_wr(owner, &wr);
}

static void bind_to(struct qp *owner, struct ibv_mw *mw, struct ibv_mw_bind_info range)
{
	ok(post_bind(owner, mw, range));
	expect_eq(expect_wc(owner->send_cq, BIND_ID, IBV_WC_SUCCESS).opcode, IBV_WC_BIND_MW);
	if (mw->type == IBV_MW_TYPE_2)
		mw->rkey = ibv_inc_rkey(mw->rkey);
}

static struct ibv_mw *open_window(struct qp *owner, enum ibv_mw_type type)
{
	struct ibv_mw *mw = must(ibv_alloc_mw(owner->ep->pd, type));

	bind_to(owner, mw, usual_range(owner));
	return mw;
}

static void invalidate(struct qp *owner, uint32_t key, enum ibv_wc_status status)
{
	struct ibv_wc wc;

	post(owner, .opcode = IBV_WR_LOCAL_INV, .imm = key);
	wc = expect_wc(owner->send_cq, 0, status);
	expect(status || wc.opcode == IBV_WC_LOCAL_INV);
}

static void expect_open(struct qp *qp, uint32_t rkey)
{
	expect_transfer(qp, .opcode = IBV_WR_RDMA_WRITE, .rkey = rkey, .remote_offset = START,
			.length = LENGTH);
}

/* By default, a WRITE of the window's first bytes. */
#define expect_denied(qp, ...)								\
	MARKED(denied(qp, REQUEST(.opcode = IBV_WR_RDMA_WRITE, .remote_offset = START,	\
				  .length = 8, .compare_add = 1, __VA_ARGS__)))

static void denied(struct qp *qp, const struct request *request)
{
	struct buffer *remote = request->remote ?: qp->peer->buf;

	pattern_fill(qp->buf->data, qp->buf->length, 1);
	pattern_fill(remote->data, remote->length, 2);
	ok(try_post(qp, request));
	expect_wc(qp->send_cq, 0, IBV_WC_REM_ACCESS_ERR);
	expect_event(qp->peer->ep, IBV_EVENT_QP_ACCESS_ERR, qp->peer->qp);
	expect_pattern(qp->buf->data, qp->buf->length, 1);
	expect_pattern(remote->data, remote->length, 2);
}

TEST_EACH(a_window_grants_what_its_region_does_not, types)
{
	struct qp *qp = qp_pair(a, b), *owner = qp->peer;
	struct ibv_mw *mw;

	owner->buf = buffer_create(b->pd, 32 * KIB, IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND);
	mw = open_window(owner, row->type);
	post(qp, .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .rkey = mw->rkey, .remote_offset = START,
	     .compare_add = 5);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	expect_eq(*(uint64_t *)(owner->buf->data + START), 5);
	expect_open(qp, mw->rkey);
	expect_transfer(qp, .opcode = IBV_WR_RDMA_READ, .rkey = mw->rkey, .remote_offset = START,
			.length = LENGTH);
	expect_denied(qp, .rkey = owner->buf->mr->rkey);
}

TEST_EACH(outside_the_window_but_inside_the_region, types)
{
	const struct { size_t offset, length; } misses[] = {
		{ START - 1, 8 }, { START + LENGTH - 7, 8 }, { START, LENGTH + 1 },
	};

	for (size_t i = 0; i < 2 * ARRAY_SIZE(misses); i++) {
		struct qp *qp = qp_pair(a, b);

		expect_denied(qp, .opcode = i % 2 ? IBV_WR_RDMA_READ : IBV_WR_RDMA_WRITE,
			      .rkey = open_window(qp->peer, row->type)->rkey,
			      .remote_offset = misses[i / 2].offset,
			      .length = misses[i / 2].length);
	}
}

TEST_EACH(each_right_is_the_windows_own, types)
{
	const struct { int opcode, right; } needs[] = {
		{ IBV_WR_RDMA_WRITE, IBV_ACCESS_REMOTE_WRITE },
		{ IBV_WR_RDMA_READ, IBV_ACCESS_REMOTE_READ },
		{ IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_ACCESS_REMOTE_ATOMIC },
	};

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		struct ibv_mw *mw = must(ibv_alloc_mw(b->pd, row->type));
		struct qp *qp = qp_pair(a, b);
		struct ibv_mw_bind_info range = usual_range(qp->peer);

		range.mw_access_flags &= ~needs[i].right;
		bind_to(qp->peer, mw, range);
		expect_denied(qp, .opcode = needs[i].opcode, .rkey = mw->rkey);
	}
}

TEST_EACH(an_unbound_window_grants_nothing, types)
{
	expect_denied(qp_pair(a, b), .rkey = must(ibv_alloc_mw(b->pd, row->type))->rkey);
}

TEST_EACH(binding_again_ends_the_old_key, types)
{
	struct qp *qp = qp_pair(a, b);
	struct ibv_mw *mw = open_window(qp->peer, row->type);
	uint32_t old = mw->rkey;

	if (row->type == IBV_MW_TYPE_2)
		invalidate(qp->peer, old, IBV_WC_SUCCESS);
	bind_to(qp->peer, mw, usual_range(qp->peer));
	expect_open(qp, mw->rkey);
	expect_denied(qp, .rkey = old);
}

TEST_EACH(a_bound_window_holds_its_region_until_it_is_freed, types)
{
	struct qp *qp = qp_pair(a, b);
	struct ibv_mw *mw = open_window(qp->peer, row->type);
	uint32_t rkey = mw->rkey;

	expect_eq(ibv_dereg_mr(qp->peer->buf->mr), EBUSY);
	expect_open(qp, rkey);
	ok(ibv_dealloc_mw(mw));
	expect_denied(qp, .rkey = rkey);
	ok(ibv_dereg_mr(qp->peer->buf->mr));
}

TEST_EACH(a_window_is_no_local_key, types)
{
	struct qp *owner = qp_pair(a, b)->peer;

	post(owner, .opcode = IBV_WR_RDMA_WRITE, .offset = START, .length = 8,
	     .lkey = open_window(owner, row->type)->rkey);
	expect_wc(owner->send_cq, 0, IBV_WC_LOC_PROT_ERR);
}

TEST_EACH(uc_binds_too, types)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UC);

	expect_open(qp, open_window(qp->peer, row->type)->rkey);
}

TEST(type1_serves_the_whole_pd_until_bound_to_nothing)
{
	struct qp *owner = qp_pair(a, b)->peer, *other = qp_pair(a, b);
	struct ibv_mw *mw = open_window(owner, IBV_MW_TYPE_1);
	struct ibv_mw_bind_info nothing = usual_range(owner);

	expect_transfer(other, .opcode = IBV_WR_RDMA_WRITE, .remote = owner->buf, .rkey = mw->rkey,
			.remote_offset = START, .length = 8);
	nothing.length = 0;
	bind_to(owner, mw, nothing);
	expect_denied(other, .remote = owner->buf, .rkey = mw->rkey);
	ok(ibv_dereg_mr(owner->buf->mr));
}

TEST(type2_takes_only_the_low_byte_of_its_new_key)
{
	struct qp *qp = qp_pair(a, b), *owner = qp->peer;
	struct ibv_mw *mw = must(ibv_alloc_mw(b->pd, IBV_MW_TYPE_2));
	struct ibv_send_wr wr = {
		.opcode = IBV_WR_BIND_MW,
		.send_flags = IBV_SEND_SIGNALED,
		.bind_mw = { mw, (mw->rkey & ~0xff) + 1024 + 7, usual_range(owner) },
	};

	ok(try_post_wr(owner, &wr));
	expect_wc(owner->send_cq, 0, IBV_WC_SUCCESS);
	expect_open(qp, (mw->rkey & ~0xff) | 7);
	expect_denied(qp, .rkey = wr.bind_mw.rkey);
}

TEST(type1_cannot_be_invalidated)
{
	struct qp *qp = qp_pair(a, b);

	invalidate(qp->peer, open_window(qp->peer, IBV_MW_TYPE_1)->rkey, IBV_WC_MW_BIND_ERR);
}

TEST(type2_serves_only_the_qp_that_bound_it)
{
	struct qp *owner = qp_pair(a, b)->peer;

	expect(b->limits.device_cap_flags & IBV_DEVICE_MEM_WINDOW_TYPE_2B);
	expect_denied(qp_pair(a, b), .remote = owner->buf,
		      .rkey = open_window(owner, IBV_MW_TYPE_2)->rkey);
}

TEST(type2_can_start_at_zero)
{
	struct ibv_mw *mw = must(ibv_alloc_mw(b->pd, IBV_MW_TYPE_2));
	struct qp *qp = qp_pair(a, b), *owner = qp->peer;
	struct ibv_mw_bind_info range = usual_range(owner);
	size_t zero = -(uintptr_t)owner->buf->data;

	range.mw_access_flags |= IBV_ACCESS_ZERO_BASED;
	bind_to(owner, mw, range);
	pattern_fill(qp->buf->data, 100, 1);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .rkey = mw->rkey, .remote_offset = zero + 16,
	     .length = 100);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	expect_pattern(owner->buf->data + START + 16, 100, 1);
	expect_denied(qp, .rkey = mw->rkey, .remote_offset = zero + LENGTH - 7);
}

TEST(type2_local_invalidate)
{
	struct qp *qp = qp_pair(a, b);
	uint32_t rkey = open_window(qp->peer, IBV_MW_TYPE_2)->rkey;

	invalidate(qp->peer, rkey, IBV_WC_SUCCESS);
	expect_denied(qp, .rkey = rkey);
}

TEST(send_with_invalidate)
{
	struct qp *qp = qp_pair(a, b);
	struct ibv_mw *mw = must(ibv_alloc_mw(b->pd, IBV_MW_TYPE_2));

	for (size_t length = 0; length <= 9000; length += 4500) {
		bind_to(qp->peer, mw, usual_range(qp->peer));
		expect_open(qp, mw->rkey);
		expect_transfer(qp, .opcode = IBV_WR_SEND_WITH_INV, .imm = mw->rkey,
				.length = length);
	}
	if (is_zroce(b))
		expect_denied(qp, .rkey = mw->rkey);
}

TEST(send_cannot_invalidate_the_window_of_another_qp)
{
	struct qp *qp = qp_pair(a, b), *other = qp_pair(a, b);
	uint32_t rkey = open_window(qp->peer, IBV_MW_TYPE_2)->rkey;

	post_recv(other->peer, .id = 1);
	post(other, .opcode = IBV_WR_SEND_WITH_INV, .imm = rkey);
	expect_wc(other->send_cq, 0, IBV_WC_REM_ACCESS_ERR);
	expect_wc(other->peer->recv_cq, 1, IBV_WC_LOC_ACCESS_ERR);
	expect_open(qp, rkey);
}

TEST(only_the_qp_that_bound_it_invalidates_locally)
{
	struct qp *qp = qp_pair(a, b);
	uint32_t rkey = open_window(qp->peer, IBV_MW_TYPE_2)->rkey;

	invalidate(qp_pair(a, b)->peer, rkey, IBV_WC_MW_BIND_ERR);
	expect_open(qp, rkey);
}

TEST(local_invalidate_refuses_other_keys)
{
	struct qp *owner = qp_pair(a, b)->peer;

	invalidate(owner, owner->buf->mr->rkey, IBV_WC_MW_BIND_ERR);
	owner = qp_pair(a, b)->peer;
	invalidate(owner, ibv_inc_rkey(open_window(owner, IBV_MW_TYPE_2)->rkey),
		   IBV_WC_MW_BIND_ERR);
}

static const struct {
	const char *name;
	unsigned int region_lacks, extra_access;
	long shift, growth;
	bool foreign_window, foreign_region, type1, already_bound;
} bad_binds[] = {
	{ "region_forbids_binding", .region_lacks = IBV_ACCESS_MW_BIND },
	{ "region_is_read_only", .region_lacks = IBV_ACCESS_LOCAL_WRITE },
	{ "starts_before_region", .shift = -START - 1 },
	{ "ends_after_region", .growth = 32 * KIB - START - LENGTH + 1 },
	{ "length_wraps", .growth = -LENGTH - 1 },
	{ "window_of_another_pd", .foreign_window = true },
	{ "region_of_another_pd", .foreign_region = true },
	{ "type1_from_zero", .type1 = true, .extra_access = IBV_ACCESS_ZERO_BASED },
	{ "type1_after_region", .type1 = true, .growth = 32 * KIB },
	{ "type2_already_bound", .already_bound = true },
};

TEST_EACH(bad_bind, bad_binds)
{
	unsigned int access = (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_MW_BIND) & ~row->region_lacks;
	struct ibv_pd *foreign = must(ibv_alloc_pd(b->context));
	struct ibv_mw *mw = must(ibv_alloc_mw(row->foreign_window ? foreign : b->pd,
					      row->type1 ? IBV_MW_TYPE_1 : IBV_MW_TYPE_2));
	struct qp *owner = qp_pair(a, b)->peer;
	struct ibv_mw_bind_info range;

	owner->buf = buffer_create(row->foreign_region ? foreign : b->pd, 32 * KIB, access);
	range = usual_range(owner);
	if (row->already_bound)
		bind_to(owner, mw, range);
	range.addr += row->shift;
	range.length += row->growth;
	range.mw_access_flags |= row->extra_access;

	/* The specification lets the post itself refuse a type 1 bind. */
	if (post_bind(owner, mw, range)) {
		expect(row->type1);
		return;
	}
	post(owner, .opcode = IBV_WR_RDMA_WRITE, .id = 1);
	expect_wc(owner->send_cq, BIND_ID, IBV_WC_MW_BIND_ERR);
	expect_wc(owner->send_cq, 1, IBV_WC_WR_FLUSH_ERR);
	expect_eq(ibv_dereg_mr(range.mr), row->already_bound ? EBUSY : 0);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
