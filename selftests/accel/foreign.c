// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Given an endpoint of another driver and one of zroce. */
#include "accel.h"

TEST(another_drivers_objects_are_refused)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct qp *qp = qp_pair(a, a, .type = IBV_QPT_UD);
	struct zrocedv_wq wq;
	struct zrocedv_cq cq;
	uint32_t number;

	expect(!zrocedv_is_supported(a->context->device));
	expect(!try_dv_create(a, 0, QP_OPTIONS()) && errno == EOPNOTSUPP);
	expect(!zrocedv_create_counter(a->context) && errno == EOPNOTSUPP);
	expect_eq(zrocedv_query_qp(qp->qp, &wq, NULL), EOPNOTSUPP);
	expect_eq(zrocedv_query_srq(must(ibv_create_srq(a->pd, &attr)), &wq), EOPNOTSUPP);
	expect_eq(zrocedv_query_cq(qp->send_cq, &cq), EOPNOTSUPP);
	expect_eq(zrocedv_query_ah(qp->ah, &number), EOPNOTSUPP);
	expect_eq(zrocedv_notify_qp(qp->qp), EOPNOTSUPP);
	expect_eq(zrocedv_cancel_triggered(qp->qp), EOPNOTSUPP);
	expect_eq(zrocedv_attach_counter(qp->qp, new_counter(b), ZROCE_COUNT_SEND), EOPNOTSUPP);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
