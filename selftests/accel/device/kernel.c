// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Uses all of the accelerator's header, to be compiled as C, C++ and CUDA. */
#include "../../../tools/examples/allreduce_kernel.h"

#ifdef __CUDACC__
#define KERNEL __global__
#else
#define KERNEL
#endif

KERNEL void kernel(struct allreduce *job, struct zroce_sge *sge)
{
	struct zroce_send_wqe *wqe;

	if (allreduce_run(job))
		return;
	zrocedv_prep_recv(zrocedv_wq_slot(&job->sq, 0), 0, sge);
	zrocedv_prep_read(zrocedv_wq_slot(&job->sq, 1), 1, 0, sge, 0, 0);
	zrocedv_prep_fetch_add(zrocedv_wq_slot(&job->sq, 2), 2, 0, sge, 0, 0, 1);
	zrocedv_prep_cmp_swap(zrocedv_wq_slot(&job->sq, 3), 3, 0, sge, 0, 0, 1, 2);
	wqe = zrocedv_prep_send(zrocedv_wq_slot(&job->sq, 4), 4, 0, sge);
	zrocedv_wqe_set_imm(wqe, 1);
	zrocedv_wqe_set_ud_addr(wqe, 1, 2, 3);
	zrocedv_wqe_set_trigger(wqe, 0, 2);
	zrocedv_counter_set(job->arrivals, 1);
	zrocedv_counter_add(job->arrivals, 1);
}
