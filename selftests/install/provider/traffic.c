// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Built against each rdma-core, with RELEASE as its number. A wrong private
 * layout calls the wrong function, so this calls every verb that the provider sets.
 */
#include <infiniband/zrocedv.h>

#include "../../lib/test.h"

#define LENGTH 10000

static void expect_write_works(struct qp *qp, struct buffer *remote, uint32_t rkey)
{
	uint64_t seed = random_below(UINT64_MAX);

	pattern_fill(qp->buf->data, LENGTH, seed);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = LENGTH, .remote = remote, .rkey = rkey);
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	expect_pattern(remote->data, LENGTH, seed);
}

static void use_queries(struct endpoint *ep)
{
	struct ibv_values_ex values = { .comp_mask = IBV_VALUES_MASK_RAW_CLOCK };
	struct ibv_device_attr_ex attr;
	uint64_t before = now_ns();

	expect(zrocedv_is_supported(ep->context->device));
	ok(ibv_query_device_ex(ep->context, NULL, &attr));
	expect_eq(attr.packet_pacing_caps.qp_rate_limit_max, UINT32_MAX);
	ok(ibv_query_rt_values_ex(ep->context, &values));
	expect_that(values.raw_clock.tv_nsec, >=, before);
	expect(!ibv_reg_dmabuf_mr(ep->pd, 0, 0, 0, -1, 0) && errno == EOPNOTSUPP);
}

static void use_memory(struct qp *qp)
{
	struct qp *peer = qp->peer;
	struct buffer *buf = buffer_create(peer->ep->pd, LENGTH, IBV_ACCESS_LOCAL_WRITE);
	struct ibv_mw *mw = must(ibv_alloc_mw(peer->ep->pd, IBV_MW_TYPE_1));
	struct ibv_mw_bind bind = {
		.send_flags = IBV_SEND_SIGNALED,
		.bind_info = { buf->mr, (uintptr_t)buf->data, LENGTH, IBV_ACCESS_REMOTE_WRITE },
	};

	ok(ibv_rereg_mr(buf->mr, IBV_REREG_MR_CHANGE_ACCESS, NULL, NULL, 0, ACCESS_ALL));
	expect_write_works(qp, buf, 0);
	ok(ibv_bind_mw(peer->qp, mw, &bind));
	expect_wc(peer->send_cq, 0, IBV_WC_SUCCESS);
	expect_write_works(qp, buf, mw->rkey);
	ok(ibv_dealloc_mw(mw));
#if RELEASE >= 59
	ok(ibv_dereg_mr(buf->mr));
	buf->mr = must(ibv_reg_mr_ex(peer->ep->pd, &(struct ibv_mr_init_attr){
		.comp_mask = IBV_REG_MR_MASK_ADDR, .addr = buf->data, .length = LENGTH,
		.access = ACCESS_ALL }));
	expect_write_works(qp, buf, 0);
#endif
	buffer_destroy(buf);
}

TEST(connected)
{
	struct ibv_qp_rate_limit_attr limit = { .rate_limit = 10000000 };
	struct qp *qp = qp_pair(a, b);

	use_queries(a);
	ok(ibv_modify_qp_rate_limit(qp->qp, &limit));
	ok(ibv_resize_cq(qp->send_cq, 1000));
	ok(ibv_modify_cq(qp->send_cq,
			 &(struct ibv_modify_cq_attr){ IBV_CQ_ATTR_MODERATE, { 1, 1 } }));
	expect_eq(ibv_query_qp_data_in_order(qp->qp, IBV_WR_RDMA_WRITE, 0), 0);
	expect_send_works(qp, LENGTH);
	use_memory(qp);
	expect_eq(qp_state(qp), IBV_QPS_RTS);
	qp_destroy(qp);
	ok(ibv_dealloc_pd(a->pd));
	ok(ibv_close_device(a->context));
}

TEST(datagrams_to_an_srq)
{
	const union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 239, 1, 1, 1 } };
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ibv_srq *srq = must(ibv_create_srq(b->pd, &init));
	struct qp *qp = qp_connect(qp_create(a, .type = IBV_QPT_UD),
				   qp_create(b, .type = IBV_QPT_UD, .srq = srq));

	ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = 64 }, IBV_SRQ_MAX_WR));
	ok(ibv_query_srq(srq, &init.attr));
	expect_eq(init.attr.max_wr, 64);
	expect_send_works(qp, 1000);
	ok(ibv_attach_mcast(qp->qp, &group, 0));
	ok(ibv_detach_mcast(qp->qp, &group, 0));
	qp_destroy(qp->peer);
	qp_destroy(qp);
	ok(ibv_destroy_srq(srq));
}

static void expect_ex_completion(struct ibv_cq_ex *cq, enum ibv_wc_opcode opcode)
{
	wait_until(!ibv_start_poll(cq, &(struct ibv_poll_cq_attr){}));
	expect_eq(cq->status, IBV_WC_SUCCESS);
	expect_eq(ibv_wc_read_opcode(cq), opcode);
	expect_that(now_ns() - ibv_wc_read_completion_ts(cq), <, test_patience * 1000000000LL);
	ibv_end_poll(cq);
}

TEST(extended_under_a_thread_domain)
{
	struct ibv_td *td = must(ibv_alloc_td(a->context, &(struct ibv_td_init_attr){}));
	struct ibv_parent_domain_init_attr domain = { .pd = a->pd, .td = td };
	struct ibv_pd *pd = must(ibv_alloc_parent_domain(a->context, &domain));
	struct ibv_cq_init_attr_ex attr = {
		.cqe = 8,
		.wc_flags = IBV_WC_EX_WITH_COMPLETION_TIMESTAMP,
		.comp_mask = IBV_CQ_INIT_ATTR_MASK_PD,
		.parent_domain = pd,
	};
	struct ibv_cq_ex *cq = must(ibv_create_cq_ex(a->context, &attr));
	struct qp *qp = qp_connect(qp_create(a, .pd = pd, .send_cq = ibv_cq_ex_to_cq(cq),
					     .send_ops = IBV_QP_EX_WITH_RDMA_WRITE), qp_create(b));
	struct ibv_qp_ex *ex = must(ibv_qp_to_qp_ex(qp->qp));
	struct buffer *remote = qp->peer->buf;

	pattern_fill(qp->buf->data, LENGTH, 1);
	ibv_wr_start(ex);
	ex->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_rdma_write(ex, remote->mr->rkey, (uintptr_t)remote->data);
	ibv_wr_set_sge(ex, qp->buf->mr->lkey, (uintptr_t)qp->buf->data, LENGTH);
	ok(ibv_wr_complete(ex));
	expect_ex_completion(cq, IBV_WC_RDMA_WRITE);
	expect_pattern(remote->data, LENGTH, 1);

	qp_destroy(qp);
	ok(ibv_destroy_cq(ibv_cq_ex_to_cq(cq)));
	ok(ibv_dealloc_pd(pd));
	ok(ibv_dealloc_td(td));
}

#if RELEASE >= 45
TEST(atomic_write_and_flush)
{
	const uint64_t ops = IBV_QP_EX_WITH_ATOMIC_WRITE | IBV_QP_EX_WITH_FLUSH, value = 0x1234;
	struct qp *qp = qp_pair(a, b, .send_ops = ops,
				.access = ACCESS_REMOTE | IBV_ACCESS_FLUSH_GLOBAL);
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp->qp);
	uint64_t *target = map_memory(4096);
	struct ibv_mr *mr = ibv_reg_mr(b->pd, target, 4096, ACCESS_ALL | IBV_ACCESS_FLUSH_GLOBAL);

	if (!mr && errno == EINVAL)
		skip("this kernel's RDMA core has no FLUSH");
	expect(mr);
	ibv_wr_start(ex);
	ex->wr_flags = IBV_SEND_SIGNALED;
	ibv_wr_atomic_write(ex, mr->rkey, (uintptr_t)target, &value);
	ibv_wr_flush(ex, mr->rkey, (uintptr_t)target, 4096, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
	ibv_wr_flush(ex, mr->rkey, (uintptr_t)target, 4097, IBV_FLUSH_GLOBAL, IBV_FLUSH_RANGE);
	ok(ibv_wr_complete(ex));
	expect_eq(expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS).opcode, IBV_WC_ATOMIC_WRITE);
	expect_eq(expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS).opcode, IBV_WC_FLUSH);
	expect_wc(qp->send_cq, 0, IBV_WC_REM_ACCESS_ERR);
	expect_eq(*target, value);
}
#endif

#if RELEASE >= 65
static bool counts(struct ibv_comp_cntr *cntr, uint64_t successes, uint64_t failures)
{
	uint64_t value, errors;

	ok(ibv_read_comp_cntr(cntr, &value));
	ok(ibv_read_err_comp_cntr(cntr, &errors));
	return value == successes && errors == failures;
}

TEST(completion_counters)
{
	struct ibv_qp_attach_comp_cntr_attr writes = { 0, IBV_QP_ATTACH_COMP_CNTR_OP_RDMA_WRITE };
	struct ibv_comp_cntr_init_attr init = { .type = IBV_COMP_CNTR_TYPE_WRS };
	struct ibv_comp_cntr *cntr = must(ibv_create_comp_cntr(a->context, &init));
	struct qp *qp = qp_create(a, .send_ops = IBV_QP_EX_WITH_RDMA_WRITE);
	struct ibv_qp_ex *ex = ibv_qp_to_qp_ex(qp->qp);
	struct ibv_comp_cntr_caps caps;

	ok(ibv_query_comp_cntr_caps(a->context, &caps));
	expect(caps.max_value == UINT64_MAX && caps.supported_qp_attach_ops & writes.op_mask);
	init.type = IBV_COMP_CNTR_TYPE_BYTES;
	expect(!ibv_create_comp_cntr(a->context, &init) && errno == EOPNOTSUPP);
	ok(ibv_qp_attach_comp_cntr(qp->qp, cntr, &writes));
	expect_eq(ibv_qp_attach_comp_cntr(qp->qp, cntr, &writes), EBUSY);
	qp_connect(qp, qp_create(b));
	expect_eq(ibv_qp_attach_comp_cntr(qp->peer->qp, cntr, &writes), EINVAL);
	expect_eq(ibv_qp_attach_comp_cntr(qp->qp, cntr, &writes), EINVAL);

	ok(ibv_set_comp_cntr(cntr, 100));
	ok(ibv_set_err_comp_cntr(cntr, 10));
	ok(ibv_inc_err_comp_cntr(cntr, 2));
	expect_write_works(qp, qp->peer->buf, 0);
	wait_until(counts(cntr, 101, 12));

	ibv_wr_start(ex);
	ibv_wr_rdma_write(ex, 0, 0);
	zrocedv_wr_set_trigger(ex, must(zrocedv_counter_of(cntr)), 118);
	ok(ibv_wr_complete(ex));
	expect_send_works(qp->peer, 8);
	expect(counts(cntr, 101, 12));
	ok(ibv_inc_comp_cntr(cntr, 5));
	wait_until(counts(cntr, 107, 12));

	expect_eq(ibv_destroy_comp_cntr(cntr), EBUSY);
	qp_destroy(qp);
	ok(ibv_destroy_comp_cntr(cntr));
}
#endif

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
