// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Mapping the module's own rings and counters with CUDA's helper, whose runtime is a stand-in. */
#include <cuda_runtime.h>

#include "accel.h"

#include <infiniband/zrocedv_cuda.h>

static struct zrocedv_cuda_maps *maps;

TEST(a_qps_rings_share_a_page_and_both_work)
{
	struct qp *qp = dv_pair(a, b, ZROCE_QP_POLLED);
	struct rings rings = rings_of(qp);
	struct zrocedv_cuda_qp on_gpu;
	struct zrocedv_cq recv_cq = {};
	struct zroce_cqe cqe;
	uint32_t index;

	ok(zrocedv_cuda_map_qp(&maps, &rings.sq, &rings.rq, &on_gpu));
	ok(zrocedv_cuda_map_cq(&maps, &rings.recv_cq, &recv_cq));

	for (uint64_t id = 0; id < 2 * DEPTH; id++) {
		ok(zrocedv_thread_reserve(on_gpu.poster, 1, &index));
		zrocedv_prep_write(zrocedv_wq_slot(&on_gpu.sq, index), id, ZROCE_SEND_SIGNALED,
				   NULL, 0, 0);
		zrocedv_poster_publish(on_gpu.poster, index, 1);
		expect_wc(qp->send_cq, id, IBV_WC_SUCCESS);

		zrocedv_prep_recv(must(next_slot(&on_gpu.rq)), id, &rings.memory);
		ring_all(&on_gpu.rq);
		post(qp->peer, .opcode = IBV_WR_SEND, .id = id, .length = 8);
		expect_wc(qp->peer->send_cq, id, IBV_WC_SUCCESS);
		wait_until(!zrocedv_cq_poll(&recv_cq, &cqe));
		expect(cqe.wr_id == id && !cqe.status);
	}
	ok(zrocedv_cuda_unmap(&maps));
	expect(!maps);
	expect_eq(cudaHostUnregister(rings.sq.control), cudaErrorHostMemoryNotRegistered);
}

TEST(counters_share_a_page_and_the_gpu_writes_only_its_own)
{
	struct qp *qp = dv_pair(a, b, ZROCE_QP_POLLED);
	struct zrocedv_counter *done = counter_on(qp, ZROCE_COUNT_WRITE), *gate = new_counter(a);
	const struct zroce_counter *watched = NULL;
	struct zroce_counter *taken = NULL;

	expect_eq(zrocedv_cuda_take_counter(&maps, done, &taken), cudaErrorNotPermitted);
	ok(zrocedv_cuda_map_counter(&maps, done->values, &watched));
	ok(zrocedv_cuda_take_counter(&maps, gate, &taken));
	expect_eq(zrocedv_attach_counter(qp->qp, gate, ZROCE_COUNT_SEND), EBUSY);

	post_triggered(qp, 0, gate, 1);
	settle(qp);
	expect_eq(zrocedv_counter_successes(watched), 0);
	zrocedv_counter_add(taken, 1);
	wait_until(zrocedv_counter_successes(watched) == 1);
	ok(zrocedv_cuda_unmap(&maps));
}

/* A GPU's driver has to pin what it maps. Registering a region pins pages for writing too. */
TEST(rings_and_counters_can_be_pinned)
{
	struct rings rings = rings_of(dv_create(a, 0));
	void *objects[] = { rings.sq.control, rings.send_cq.control, new_counter(a)->values };

	for (size_t i = 0; i < ARRAY_SIZE(objects); i++)
		must(ibv_reg_mr(a->pd, objects[i], 64, IBV_ACCESS_LOCAL_WRITE));
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
