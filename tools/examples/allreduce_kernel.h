/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A ring allreduce, as an accelerator runs it: loads and stores alone. This file
 * is freestanding. In CUDA a block runs it, and elsewhere one thread.
 */
#ifndef EXAMPLES_ALLREDUCE_KERNEL_H
#define EXAMPLES_ALLREDUCE_KERNEL_H

#include <infiniband/zrocedv_accel.h>

#ifdef __CUDACC__
#define ALLREDUCE_INLINE	static inline __device__
#define ALLREDUCE_THREAD	threadIdx.x
#define ALLREDUCE_THREADS	blockDim.x
/* Also a barrier, which orders every thread's loads and stores around it. */
#define allreduce_any(failed)	__syncthreads_or(failed)
#define allreduce_pause()	__nanosleep(100)
#else
#define ALLREDUCE_INLINE	static inline
#define ALLREDUCE_THREAD	0
#define ALLREDUCE_THREADS	1
#define allreduce_any(failed)	(failed)
#define allreduce_pause()	((void)0)
#endif

/* Each host's memory is @size chunks to be summed, then @size - 1 for what arrives. */
struct allreduce {
	struct zrocedv_wq sq;		/* of a polled QP to the next host */
	struct zrocedv_cq cq;
	const struct zroce_counter *arrivals;
	__u32 *memory;
	__u64 address, next_address;	/* as registered, which a GPU's pointer may not be */
	__u32 lkey, next_rkey;
	__u32 chunk_words;
	__u32 rank, size;
};

/* WRITE our chunk @from to the next host's chunk @to, and wait until it is there. */
ALLREDUCE_INLINE int allreduce_pass_on(const struct allreduce *job, __u32 from, __u32 to)
{
	__u32 index, bytes = job->chunk_words * sizeof(__u32);
	enum zrocedv_result result;
	struct zroce_sge sge;
	struct zroce_cqe cqe;

	sge.addr = job->address + (__u64)from * bytes;
	sge.length = bytes;
	sge.lkey = job->lkey;
	if (zrocedv_wq_reserve(&job->sq, 1, &index))
		return 1;
	zrocedv_prep_write(zrocedv_wq_slot(&job->sq, index), from, ZROCE_SEND_SIGNALED, &sge,
			   job->next_address + (__u64)to * bytes, job->next_rkey);
	while (zrocedv_wq_ring(&job->sq, index, 1))
		allreduce_pause();

	while ((result = zrocedv_cq_poll(&job->cq, &cqe)) == ZROCEDV_AGAIN)
		allreduce_pause();
	return result != ZROCEDV_OK || cqe.status;
}

ALLREDUCE_INLINE int allreduce_await(const struct allreduce *job, __u64 arrivals)
{
	while (zrocedv_counter_successes(job->arrivals) < arrivals) {
		if (zrocedv_counter_failures(job->arrivals))
			return 1;
		allreduce_pause();
	}
	return 0;
}

/* When every thread has done its sums, the first passes a chunk on and waits for another. */
ALLREDUCE_INLINE int allreduce_step(const struct allreduce *job, __u32 from, __u32 to, __u64 nth)
{
	(void)allreduce_any(0);
	return allreduce_any(!ALLREDUCE_THREAD &&
			     (allreduce_pass_on(job, from, to) || allreduce_await(job, nth)));
}

/* Returns 0 once every host's first @size chunks hold the sum of them all. */
ALLREDUCE_INLINE int allreduce_run(const struct allreduce *job)
{
	__u32 size = job->size, chunk = job->rank, words = job->chunk_words;

	/* Each partial sum goes round, and gains this host's part on the way. */
	for (__u32 step = 0; step < size - 1; step++) {
		const __u32 *arrived = job->memory + (size + step) * words;

		if (allreduce_step(job, chunk, size + step, step + 1))
			return 1;
		chunk = (chunk + size - 1) % size;
		for (__u32 i = ALLREDUCE_THREAD; i < words; i += ALLREDUCE_THREADS)
			job->memory[chunk * words + i] += arrived[i];
	}

	/* Then each whole sum goes round, straight to its place. */
	for (__u32 step = 0; step < size - 1; step++) {
		if (allreduce_step(job, chunk, chunk, size + step))
			return 1;
		chunk = (chunk + size - 1) % size;
	}
	return 0;
}

ZROCEDV_INLINE __u32 allreduce_term(__u32 rank, __u32 index)
{
	return (index * 0x9e3779b1) ^ (rank + 1) * 0x85ebca6b;
}

ZROCEDV_INLINE __u32 allreduce_sum(__u32 size, __u32 index)
{
	__u32 sum = 0;

	while (size--)
		sum += allreduce_term(size, index);
	return sum;
}

enum allreduce_outcome { ALLREDUCE_RIGHT, ALLREDUCE_FAILED, ALLREDUCE_WRONG };

/* The whole example: make this host's terms, sum all the hosts', and check each sum. */
ALLREDUCE_INLINE enum allreduce_outcome allreduce_demonstrate(const struct allreduce *job)
{
	__u32 words = job->size * job->chunk_words;
	int wrong = 0;

	for (__u32 i = ALLREDUCE_THREAD; i < words; i += ALLREDUCE_THREADS)
		job->memory[i] = allreduce_term(job->rank, i);
	if (allreduce_run(job))
		return ALLREDUCE_FAILED;
	for (__u32 i = ALLREDUCE_THREAD; i < words; i += ALLREDUCE_THREADS)
		wrong |= job->memory[i] != allreduce_sum(job->size, i);
	return allreduce_any(wrong) ? ALLREDUCE_WRONG : ALLREDUCE_RIGHT;
}

/* Runs @count hosts' jobs at once, given the CPU's addresses. Returns the worst outcome. */
#ifdef __cplusplus
extern "C"
#endif
enum allreduce_outcome allreduce_launch(const struct allreduce *jobs, int count);

#endif
