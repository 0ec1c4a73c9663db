// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Running the allreduce on a GPU: map a host's rings, counter and memory, and launch a block. */
#include <infiniband/zrocedv_cuda.h>

#include "allreduce_kernel.h"
#include "launch.h"

#define THREADS 256

struct task {
	struct allreduce job;
	enum allreduce_outcome outcome;
};

static __global__ void allreduce(struct task *tasks)
{
	struct task *task = &tasks[blockIdx.x];
	enum allreduce_outcome outcome = allreduce_demonstrate(&task->job);

	if (!threadIdx.x)
		task->outcome = outcome;
}

static struct allreduce map_job(struct zrocedv_cuda_maps **maps, const struct allreduce *job)
{
	size_t size = (2 * job->size - 1) * (size_t)job->chunk_words * sizeof(*job->memory);
	struct allreduce on_gpu = *job;
	struct zrocedv_cuda_qp qp;

	cuda_check(zrocedv_cuda_map_qp(maps, &job->sq, NULL, &qp), "map the send ring");
	cuda_check(zrocedv_cuda_map_cq(maps, &job->cq, &on_gpu.cq), "map the completion ring");
	cuda_check(zrocedv_cuda_map_counter(maps, job->arrivals, &on_gpu.arrivals),
		   "map the counter");
	cuda_check(zrocedv_cuda_map(maps, job->memory, size, (void **)&on_gpu.memory),
		   "map the memory");
	on_gpu.sq = qp.sq;
	return on_gpu;
}

/* The jobs wait for each other, so the GPU must have room for @count blocks at once. */
enum allreduce_outcome allreduce_launch(const struct allreduce *jobs, int count)
{
	struct task *tasks = (struct task *)calloc(count, sizeof(*tasks));
	enum allreduce_outcome worst = ALLREDUCE_RIGHT;
	struct zrocedv_cuda_maps *maps = NULL;

	if (!tasks)
		err(1, "cannot allocate memory");
	for (int i = 0; i < count; i++) {
		tasks[i].job = map_job(&maps, &jobs[i]);
		tasks[i].outcome = ALLREDUCE_FAILED;
	}
	launch((const void *)allreduce, count, THREADS, tasks, count * sizeof(*tasks));
	cuda_check(zrocedv_cuda_unmap(&maps), "unmap");
	for (int i = 0; i < count; i++)
		worst = tasks[i].outcome > worst ? tasks[i].outcome : worst;
	free(tasks);
	return worst;
}
