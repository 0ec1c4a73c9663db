// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A ring allreduce driven by an accelerator. This process only sets up and checks
 * the sums. It is linked with allreduce_cuda.cu or with allreduce_stand_in.c.
 *
 *	allreduce RANK ADDRESS...
 *
 * Each device needs its polled_doorbell setting on.
 */
#include <stdio.h>

#include "allreduce_kernel.h"
#include "ring.h"

#define CHUNK_WORDS	(16 * 1024)
#define MEMORY		(2 * RING_MAX_HOSTS * CHUNK_WORDS * sizeof(uint32_t))

static struct allreduce describe_job(const struct ring *ring)
{
	struct allreduce job = {
		.arrivals = ring->arrivals->values,
		.memory = ring->host.mr->addr,
		.address = (uintptr_t)ring->host.mr->addr,
		.next_address = ring->next.address,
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
	enum allreduce_outcome outcome;
	struct allreduce job;
	struct ring ring;
	uint32_t words;

	ring_join(&ring, argc - 1, argv + 1, MEMORY, 1, ZROCE_QP_POLLED);
	job = describe_job(&ring);
	words = job.size * CHUNK_WORDS;

	ring_barrier(&ring);
	outcome = allreduce_launch(&job, 1);
	if (outcome)
		errx(1, "rank %d: the accelerator %s", ring.rank,
		     outcome == ALLREDUCE_WRONG ? "found a wrong sum" : "failed");
	for (uint32_t i = 0; i < words; i++)
		if (job.memory[i] != allreduce_sum(job.size, i))
			errx(1, "rank %d: sum %u is wrong", ring.rank, i);
	printf("rank %d: all %u sums are right\n", ring.rank, words);
	ring_barrier(&ring);
	return 0;
}
