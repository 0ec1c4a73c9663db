// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ibv_wr_*() way of posting, and thread and parent domains. */
#include <pthread.h>

#include "../lib/test.h"

#define UD_OPS (IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM)
#define UC_OPS (UD_OPS | IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM)
#define RC_OPS (UC_OPS | IBV_QP_EX_WITH_RDMA_READ | IBV_QP_EX_WITH_ATOMIC_CMP_AND_SWP |	\
		IBV_QP_EX_WITH_ATOMIC_FETCH_AND_ADD | IBV_QP_EX_WITH_BIND_MW |			\
		IBV_QP_EX_WITH_LOCAL_INV | IBV_QP_EX_WITH_SEND_WITH_INV)

static const struct operation operations[] = { RC_OPERATIONS };

static const struct {
	const char *name;
	enum ibv_qp_type type;
	uint64_t ops;
	size_t operations;
} types[] = {
	{ "rc", IBV_QPT_RC, RC_OPS, 5 },
	{ "uc", IBV_QPT_UC, UC_OPS, 4 },
	{ "ud", IBV_QPT_UD, UD_OPS, 2 },
};

enum setter { SGE, SGE_LIST, INLINE, INLINE_LIST };

static struct ibv_qp_ex *start(struct qp *qp)
{
	struct ibv_qp_ex *qpx = must(ibv_qp_to_qp_ex(qp->qp));

	ibv_wr_start(qpx);
	qpx->wr_id = 0;
	qpx->wr_flags = IBV_SEND_SIGNALED;
	return qpx;
}

static void set_data(struct qp *qp, const struct request *request, enum setter setter)
{
	struct ibv_qp_ex *qpx = ibv_qp_to_qp_ex(qp->qp);
	uint8_t *data = qp->buf->data + request->offset;
	size_t length = request->length, cut = length / 3;
	struct ibv_data_buf parts[] = { { data, cut }, { data + cut, length - cut } };
	struct ibv_sge sges[] = { buffer_sge(qp->buf, request->offset, cut),
				  buffer_sge(qp->buf, request->offset + cut, length - cut) };

	if (setter == SGE)
		ibv_wr_set_sge(qpx, qp->buf->mr->lkey, (uintptr_t)data, length);
	else if (setter == SGE_LIST)
		ibv_wr_set_sge_list(qpx, 2, sges);
	else if (setter == INLINE)
		ibv_wr_set_inline_data(qpx, data, length);
	else
		ibv_wr_set_inline_data_list(qpx, 2, parts);
}

static void add(struct qp *qp, const struct request *request, enum setter setter)
{
	uint64_t address = (uintptr_t)qp->peer->buf->data + request->remote_offset;
	struct ibv_qp_ex *qpx = ibv_qp_to_qp_ex(qp->qp);
	uint32_t rkey = request->rkey ?: qp->peer->buf->mr->rkey;

	qpx->wr_id = request->id;
	qpx->wr_flags = request->quiet ? 0 : IBV_SEND_SIGNALED;
	if (request->opcode == IBV_WR_SEND)
		ibv_wr_send(qpx);
	else if (request->opcode == IBV_WR_SEND_WITH_IMM)
		ibv_wr_send_imm(qpx, htobe32(request->imm));
	else if (request->opcode == IBV_WR_SEND_WITH_INV)
		ibv_wr_send_inv(qpx, request->imm);
	else if (request->opcode == IBV_WR_RDMA_WRITE)
		ibv_wr_rdma_write(qpx, rkey, address);
	else if (request->opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		ibv_wr_rdma_write_imm(qpx, rkey, address, htobe32(request->imm));
	else
		ibv_wr_rdma_read(qpx, rkey, address);
	if (qp->ah)
		ibv_wr_set_ud_addr(qpx, qp->ah, qp->peer->qp->qp_num, TEST_QKEY);
	set_data(qp, request, setter);
}

/* One batch that holds each operation with each way of giving its data. */
TEST_EACH(every_builder, types)
{
	struct qp *qp = qp_pair(a, b, .type = row->type, .send_ops = row->ops, .sges = 2,
				.max_inline = 512);
	struct ibv_qp_ex *qpx = start(qp);
	struct request requests[20];
	size_t count = 0;

	for (size_t i = 0; i < row->operations; i++) {
		enum ibv_wr_opcode opcode = operations[i].opcode;
		enum setter last = opcode == IBV_WR_RDMA_READ ? SGE_LIST : INLINE_LIST;

		for (enum setter setter = SGE; setter <= last; setter++) {
			requests[count] = (struct request){
				.opcode = opcode, .id = count, .imm = 0x1000 + count,
				.length = 1 + random_below(512), .offset = count * KIB,
				.remote_offset = count * KIB, .quiet = setter == SGE,
			};
			transfer_prepare(qp, &requests[count]);
			add(qp, &requests[count++], setter);
		}
	}
	ok(ibv_wr_complete(qpx));
	for (size_t i = 0; i < count; i++)
		transfer_check(qp, &requests[i]);
}

TEST(atomics)
{
	struct qp *qp = qp_pair(a, b, .send_ops = RC_OPS);
	uint64_t *results = (uint64_t *)qp->buf->data, *cell = (uint64_t *)qp->peer->buf->data;
	uint32_t rkey = qp->peer->buf->mr->rkey, lkey = qp->buf->mr->lkey;
	struct ibv_qp_ex *qpx = start(qp);

	*cell = 40;
	ibv_wr_atomic_fetch_add(qpx, rkey, (uintptr_t)cell, 2);
	ibv_wr_set_sge(qpx, lkey, (uintptr_t)&results[0], 8);
	ibv_wr_atomic_cmp_swp(qpx, rkey, (uintptr_t)cell, 42, 7);
	ibv_wr_set_sge(qpx, lkey, (uintptr_t)&results[1], 8);
	ok(ibv_wr_complete(qpx));
	expect_eq(expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS).opcode, IBV_WC_FETCH_ADD);
	expect_eq(expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS).opcode, IBV_WC_COMP_SWAP);
	expect(results[0] == 40 && results[1] == 42 && *cell == 7);
}

/* The second bind can succeed only if the local invalidate before it did. */
TEST(windows)
{
	struct qp *qp = qp_pair(a, b, .send_ops = RC_OPS), *owner = qp->peer;
	struct ibv_mw_bind_info range = {
		owner->buf->mr, (uintptr_t)owner->buf->data, KIB, IBV_ACCESS_REMOTE_WRITE
	};
	struct ibv_mw *mw = must(ibv_alloc_mw(b->pd, IBV_MW_TYPE_2));
	uint32_t first = ibv_inc_rkey(mw->rkey), second = ibv_inc_rkey(first);
	struct request send = { .opcode = IBV_WR_SEND_WITH_INV, .imm = second, .length = 8 };
	struct ibv_qp_ex *qpx = start(owner);

	ibv_wr_bind_mw(qpx, mw, first, &range);
	ibv_wr_local_inv(qpx, first);
	ibv_wr_bind_mw(qpx, mw, second, &range);
	ok(ibv_wr_complete(qpx));
	for (int i = 0; i < 3; i++)
		expect_wc(owner->send_cq, 0, IBV_WC_SUCCESS);
	expect_transfer(qp, .opcode = IBV_WR_RDMA_WRITE, .rkey = second, .length = KIB);

	transfer_prepare(qp, &send);
	qpx = start(qp);
	add(qp, &send, SGE);
	ok(ibv_wr_complete(qpx));
	transfer_check(qp, &send);
}

TEST(an_aborted_or_failed_batch_posts_nothing)
{
	struct request write = { .opcode = IBV_WR_RDMA_WRITE, .length = 8, .remote_offset = KIB };
	struct qp *qp = qp_pair(a, b, .send_ops = RC_OPS, .depth = 4);
	struct ibv_qp_ex *qpx = start(qp);

	pattern_fill(qp->buf->data, 8, 1);
	add(qp, &write, SGE);
	ibv_wr_abort(qpx);

	start(qp);
	for (uint32_t i = 0; i <= qp->cap.max_send_wr; i++)
		add(qp, &write, SGE);
	expect_eq(ibv_wr_complete(qpx), ENOMEM);

	start(qp);
	add(qp, &write, SGE);
	write.length = qp->cap.max_inline_data + 1;
	add(qp, &write, INLINE);
	expect_eq(ibv_wr_complete(qpx), EINVAL);

	expect_send_works(qp, 8);
	expect_zero(qp->peer->buf->data + KIB, KIB);
}

static struct ibv_pd *parent_domain(struct endpoint *ep, bool threaded)
{
	struct ibv_parent_domain_init_attr attr = { .pd = ep->pd };

	if (threaded)
		attr.td = must(ibv_alloc_td(ep->context, &(struct ibv_td_init_attr){}));
	return must(ibv_alloc_parent_domain(ep->context, &attr));
}

TEST(a_parent_domain_shares_its_pds_keys)
{
	struct ibv_pd *parent = parent_domain(a, false);
	struct qp *qp = qp_connect(qp_create(a, .pd = parent), qp_create(b));

	expect_transfer(qp, .opcode = IBV_WR_RDMA_READ, .length = KIB);
	expect_transfer(qp, .opcode = IBV_WR_RDMA_READ, .length = KIB,
			.local = buffer_create(a->pd, KIB, ACCESS_ALL));
	expect_eq(ibv_dealloc_pd(parent), EBUSY);
	qp_destroy(qp);
	ok(ibv_dealloc_pd(parent));
}

struct intruder {
	struct qp *qp;
	bool polls, began, ended;
};

/* Calls that do nothing, but for taking the queue's lock if it has one. */
static void *intrude(void *argument)
{
	struct intruder *intruder = argument;
	struct ibv_wc wc;

	__atomic_store_n(&intruder->began, true, __ATOMIC_RELEASE);
	if (intruder->polls)
		ibv_poll_cq(intruder->qp->send_cq, 1, &wc);
	else
		try_post_wr(intruder->qp, NULL);
	__atomic_store_n(&intruder->ended, true, __ATOMIC_RELEASE);
	return NULL;
}

static void expect_intrusion(struct intruder *intruder, bool gets_through)
{
	pthread_t thread;

	ok(pthread_create(&thread, NULL, intrude, intruder));
	wait_until(__atomic_load_n(gets_through ? &intruder->ended : &intruder->began,
				   __ATOMIC_ACQUIRE));
	sched_yield();
	expect_eq(__atomic_load_n(&intruder->ended, __ATOMIC_ACQUIRE), gets_through);
}

static const struct {
	const char *name;
	bool threaded;
} domains[] = {
	{ "are_taken_by_default", false },
	{ "are_not_under_a_thread_domain", true },
};

TEST_EACH(locks, domains)
{
	struct ibv_pd *parent = parent_domain(a, row->threaded);
	struct ibv_cq_ex *cq = must(ibv_create_cq_ex(a->context, &(struct ibv_cq_init_attr_ex){
		.cqe = 8,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = parent,
	}));
	struct qp *qp = qp_connect(qp_create(a, .pd = parent, .send_cq = ibv_cq_ex_to_cq(cq),
					     .send_ops = RC_OPS), qp_create(b));
	static struct intruder poster, poller = { .polls = true };

	expect_send_works(qp, 100);
	post(qp, .opcode = IBV_WR_RDMA_WRITE);
	wait_until(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}));
	start(qp);
	poster.qp = qp;
	poller.qp = qp;
	expect_intrusion(&poster, row->threaded);
	expect_intrusion(&poller, row->threaded);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
