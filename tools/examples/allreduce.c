// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A ring allreduce driven by a stand-in for an accelerator, which can make no
 * system call. This process only sets up and checks the sums.
 *
 *	allreduce RANK ADDRESS...
 *
 * Each device needs its polled_doorbell setting on.
 */
#include <stdio.h>

#include "allreduce_kernel.h"
#include "ring.h"
#include "stand_in.h"

#define CHUNK_WORDS	(16 * 1024)
#define MEMORY		(2 * RING_MAX_HOSTS * CHUNK_WORDS * sizeof(uint32_t))

static uint32_t term(uint32_t rank, uint32_t index)
{
	return (index * 0x9e3779b1) ^ (rank + 1) * 0x85ebca6b;
}

static int kernel(void *job)
{
	return allreduce_run(job);
}

static struct allreduce describe_job(const struct ring *ring)
{
	struct allreduce job = {
		.arrivals = ring->arrivals->values,
		.memory = ring->host.mr->addr,
		.next_memory = ring->next.address,
		.lkey = ring->host.mr->lkey,
		.next_rkey = ring->next.rkey,
		.chunk_words = CHUNK_WORDS,
		.rank = ring->rank,
		.size = ring->size,
	};

	check(zrocedv_query_qp(ring->out, &job.sq, NULL), "find the send ring");
	check(zrocedv_query_cq(ring->out->send_cq, &job.cq), "find the completion ring");
	return job;
}

int main(int argc, char **argv)
{
	struct allreduce job;
	struct ring ring;
	uint32_t words;

	ring_join(&ring, argc - 1, argv + 1, MEMORY, 1, ZROCE_QP_POLLED);
	job = describe_job(&ring);
	words = job.size * CHUNK_WORDS;
	for (uint32_t i = 0; i < words; i++)
		job.memory[i] = term(job.rank, i);

	ring_barrier(&ring);
	if (stand_in_wait(stand_in_start(kernel, &job)))
		errx(1, "rank %d: the stand-in failed", ring.rank);

	for (uint32_t i = 0; i < words; i++) {
		uint32_t sum = 0;

		for (uint32_t rank = 0; rank < job.size; rank++)
			sum += term(rank, i);
		if (job.memory[i] != sum)
			errx(1, "rank %d: sum %u is wrong", ring.rank, i);
	}
	printf("rank %d: all %u sums are right\n", ring.rank, words);
	ring_barrier(&ring);
	return 0;
}
