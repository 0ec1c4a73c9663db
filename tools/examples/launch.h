/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Launching a CUDA kernel and waiting for it. Any failure ends the program. */
#ifndef EXAMPLES_LAUNCH_H
#define EXAMPLES_LAUNCH_H

#include <err.h>
#include <cuda_runtime.h>

static inline void cuda_check(cudaError_t error, const char *what)
{
	if (error)
		errx(1, "cannot %s: %s", what, cudaGetErrorString(error));
}

/* The kernel gets a pointer to a copy of @job, which is copied back when it has ended. */
static inline void launch(const void *kernel, unsigned int blocks, unsigned int threads, void *job,
			  size_t size)
{
	dim3 grid = { blocks, 1, 1 }, block = { threads, 1, 1 };
	void *copy, *arguments[] = { &copy };

	cuda_check(cudaMalloc(&copy, size), "allocate the GPU's memory");
	cuda_check(cudaMemcpy(copy, job, size, cudaMemcpyHostToDevice), "copy to the GPU");
	cuda_check(cudaLaunchKernel(kernel, grid, block, arguments, 0, 0), "launch a kernel");
	cuda_check(cudaStreamSynchronize(0), "run a kernel");
	cuda_check(cudaMemcpy(job, copy, size, cudaMemcpyDeviceToHost), "copy from the GPU");
	cuda_check(cudaFree(copy), "free the GPU's memory");
}

#endif
