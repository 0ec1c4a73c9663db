/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A ring allreduce, as an accelerator runs it: loads and stores alone. This file
 * is freestanding, and compiles as CUDA device code too.
 */
#ifndef EXAMPLES_ALLREDUCE_KERNEL_H
#define EXAMPLES_ALLREDUCE_KERNEL_H

#include <infiniband/zrocedv_accel.h>

/* Each host's memory is @size chunks to be summed, then @size - 1 for what arrives. */
struct allreduce {
	struct zrocedv_wq sq;		/* of a polled QP to the next host */
	struct zrocedv_cq cq;
	struct zroce_counter *arrivals;
	__u32 *memory;
	__u64 next_memory;
	__u32 lkey, next_rkey;
	__u32 chunk_words;
	__u32 rank, size;
};

/* WRITE our chunk @from to the next host's chunk @to, and wait until it is there. */
ZROCEDV_INLINE int allreduce_pass_on(const struct allreduce *job, __u32 from, __u32 to)
{
	__u32 index, bytes = job->chunk_words * sizeof(__u32);
	enum zrocedv_result result;
	struct zroce_sge sge;
	struct zroce_cqe cqe;

	sge.addr = (__u64)job->memory + (__u64)from * bytes;
	sge.length = bytes;
	sge.lkey = job->lkey;
	if (zrocedv_wq_reserve(&job->sq, 1, &index))
		return 1;
	zrocedv_prep_write(zrocedv_wq_slot(&job->sq, index), from, ZROCE_SEND_SIGNALED, &sge,
			   job->next_memory + (__u64)to * bytes, job->next_rkey);
	while (zrocedv_wq_ring(&job->sq, index, 1))
		;

	do
		result = zrocedv_cq_poll(&job->cq, &cqe);
	while (result == ZROCEDV_AGAIN);
	return result != ZROCEDV_OK || cqe.status;
}

ZROCEDV_INLINE int allreduce_await(const struct allreduce *job, __u64 arrivals)
{
	while (zrocedv_counter_successes(job->arrivals) < arrivals)
		if (zrocedv_counter_failures(job->arrivals))
			return 1;
	return 0;
}

/* Returns 0 once every host's first @size chunks hold the sum of them all. */
ZROCEDV_INLINE int allreduce_run(const struct allreduce *job)
{
	__u32 size = job->size, chunk = job->rank, words = job->chunk_words;

	/* Each partial sum goes round, and gains this host's part on the way. */
	for (__u32 step = 0; step < size - 1; step++) {
		const __u32 *arrived = job->memory + (size + step) * words;

		if (allreduce_pass_on(job, chunk, size + step) || allreduce_await(job, step + 1))
			return 1;
		chunk = (chunk + size - 1) % size;
		for (__u32 i = 0; i < words; i++)
			job->memory[chunk * words + i] += arrived[i];
	}

	/* Then each whole sum goes round, straight to its place. */
	for (__u32 step = 0; step < size - 1; step++) {
		if (allreduce_pass_on(job, chunk, chunk) || allreduce_await(job, size + step))
			return 1;
		chunk = (chunk + size - 1) % size;
	}
	return 0;
}

#endif
