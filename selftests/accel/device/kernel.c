// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Uses all of the accelerator's header, to be compiled as C, C++ and CUDA. */
#include "../../../tools/examples/allreduce_kernel.h"

#ifdef __CUDACC__
#define KERNEL __global__
#else
#define KERNEL
#endif

KERNEL void kernel(struct allreduce *job, struct zroce_sge *sge, struct zrocedv_poster *poster,
		   struct zroce_counter *counter)
{
	struct zroce_send_wqe *wqe;
	__u32 index;

	if (allreduce_demonstrate(job))
		return;
	zrocedv_prep_recv(zrocedv_wq_slot(&job->sq, 0), 0, sge);
	zrocedv_prep_read(zrocedv_wq_slot(&job->sq, 1), 1, 0, sge, 0, 0);
	zrocedv_prep_fetch_add(zrocedv_wq_slot(&job->sq, 2), 2, 0, sge, 0, 0, 1);
	zrocedv_prep_cmp_swap(zrocedv_wq_slot(&job->sq, 3), 3, 0, sge, 0, 0, 1, 2);
	wqe = zrocedv_prep_send(zrocedv_wq_slot(&job->sq, 4), 4, 0, sge);
	zrocedv_wqe_set_imm(wqe, 1);
	zrocedv_wqe_set_ud_addr(wqe, 1, 2, 3);
	zrocedv_wqe_set_trigger(wqe, 0, 2);
	zrocedv_poster_init(poster, &job->sq);
	if (!zrocedv_poster_reserve(poster, zrocedv_poster_size(&job->sq), &index) &&
	    !zrocedv_poster_room(poster, index, 1))
		zrocedv_poster_publish(poster, index, 1);
	zrocedv_counter_set(counter, 1);
	zrocedv_counter_add(counter, 1);
}
