// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The allreduce example, and a triggered broadcast, with one block for each host. */
#include "gpu.h"
#include "../../../tools/examples/allreduce_kernel.h"

#define SUM_WORDS	(16 * 1024)
#define CHUNKS		BLOCK
#define CHUNK_WORDS	4096

void test_allreduce(const char *unused __attribute__((unused)))
{
	struct allreduce jobs[HOSTS];

	nic_start(hosts, HOSTS, 2 * HOSTS * SUM_WORDS * sizeof(__u32), 1);
	for (__u32 rank = 0; rank < HOSTS; rank++) {
		const struct nic_host *host = &hosts[rank], *next = &hosts[(rank + 1) % HOSTS];
		struct allreduce job = {
			host->sq, host->cq, &host->counters[NIC_ARRIVED], (__u32 *)host->memory,
			(uintptr_t)host->memory, (uintptr_t)next->memory, host->key, next->key,
			SUM_WORDS, rank, HOSTS,
		};

		jobs[rank] = job;
	}
	require(allreduce_launch(jobs, HOSTS) == ALLREDUCE_RIGHT);
	for (__u32 rank = 0; rank < HOSTS; rank++)
		for (__u32 i = 0; i < HOSTS * SUM_WORDS; i++)
			require(jobs[rank].memory[i] == allreduce_sum(HOSTS, i));
}

struct broadcast {
	struct gpu_host hosts[HOSTS];
	__u32 failed;
	__u32 right[HOSTS];
};

/* Each thread posts one chunk's WRITE. The first host's wait for its gate, and not for arrivals. */
static __global__ void post_ahead(struct broadcast *job)
{
	const struct gpu_host *host = &job->hosts[blockIdx.x];
	__u32 index;

	if (zrocedv_block_reserve(host->qp.poster, &index)) {
		job->failed = 1;
		return;
	}
	zrocedv_wqe_set_trigger(prep_words(host, index, threadIdx.x * CHUNK_WORDS, CHUNK_WORDS, 0),
				blockIdx.x ? NIC_ARRIVED : NIC_GATE, threadIdx.x + 1);
	zrocedv_block_publish(host->qp.poster, index);
}

static __device__ void make_chunk(const struct gpu_host *host, __u32 first)
{
	for (__u32 i = first + threadIdx.x; i < first + CHUNK_WORDS; i += blockDim.x)
		host->words[i] = word_at(0, i);
	__syncthreads();
	if (!threadIdx.x)
		zrocedv_counter_add(host->gate, 1);
}

static __device__ int check_chunk(const struct gpu_host *host, __u32 first)
{
	int wrong = 0;

	while (!threadIdx.x && zrocedv_counter_successes(host->arrived) <= first / CHUNK_WORDS)
		__nanosleep(200);
	__syncthreads();
	for (__u32 i = first + threadIdx.x; i < first + CHUNK_WORDS; i += blockDim.x)
		wrong |= host->words[i] != word_at(0, i);
	return __syncthreads_or(wrong);
}

/* This posts nothing. The first host makes the data, and the others check it as it comes. */
static __global__ void make_and_check(struct broadcast *job)
{
	const struct gpu_host *host = &job->hosts[blockIdx.x];

	for (__u32 chunk = 0; chunk < CHUNKS; chunk++) {
		if (!blockIdx.x)
			make_chunk(host, chunk * CHUNK_WORDS);
		else if (!check_chunk(host, chunk * CHUNK_WORDS) && !threadIdx.x)
			job->right[blockIdx.x]++;
	}
}

void test_broadcast(const char *unused __attribute__((unused)))
{
	struct broadcast job;

	start_hosts(HOSTS, CHUNKS * CHUNK_WORDS, CHUNKS);
	memset(&job, 0, sizeof(job));
	memcpy(job.hosts, gpu_hosts, sizeof(job.hosts));
	run_kernel(post_ahead, (HOSTS - 1) * CHUNKS, &job);
	require(!job.failed);
	run_kernel(make_and_check, HOSTS * BLOCK, &job);
	for (int rank = 1; rank < HOSTS; rank++) {
		require(job.right[rank] == CHUNKS);
		await(&hosts[rank - 1].counters[NIC_SENT], CHUNKS);
	}
}
