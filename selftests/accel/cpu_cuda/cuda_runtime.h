/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * As much of CUDA as our programs use, on CPU threads, so that a C compiler builds them.
 * A kernel takes one pointer, and grids and blocks have one dimension.
 */
#ifndef CPU_CUDA_RUNTIME_H
#define CPU_CUDA_RUNTIME_H

#include <stddef.h>

#define CPU_CUDA
#define __CUDACC__
#define __host__
#define __device__
#define __global__
/* A CPU thread runs one block at a time. */
#define __shared__ static __thread

#define cudaError_t enum cudaError
enum cudaError {
	cudaSuccess,
	cudaErrorInvalidValue,
	cudaErrorMemoryAllocation,
	cudaErrorNotPermitted,
	cudaErrorHostMemoryAlreadyRegistered,
	cudaErrorHostMemoryNotRegistered,
};

enum { cudaHostRegisterMapped = 2, cudaMemcpyHostToDevice, cudaMemcpyDeviceToHost };

#define dim3 struct cpu_dim3
struct cpu_dim3 {
	unsigned int x, y, z;
};

extern __thread dim3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;

const char *cudaGetErrorString(cudaError_t error);
/* The memory must be MAP_SHARED, so that kernels can get it at another address. */
cudaError_t cudaHostRegister(void *memory, size_t size, unsigned int flags);
cudaError_t cudaHostUnregister(void *memory);
cudaError_t cudaHostGetDevicePointer(void **on_gpu, void *memory, unsigned int flags);
cudaError_t cudaMalloc(void **memory, size_t size);
cudaError_t cudaFree(void *memory);
cudaError_t cudaMemcpy(void *to, const void *from, size_t size, int kind);
/*
 * This returns when the kernel has ended. $CPU_CUDA_THREADS blocks run at once, or 8.
 * $CPU_CUDA_JITTER, if not 0, seeds an uneven schedule.
 */
cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
			     size_t shared, void *stream);
#define cudaStreamSynchronize(stream) cudaSuccess

int __syncthreads_or(int predicate);
void __syncwarp(unsigned int lanes);
unsigned int __shfl_sync(unsigned int lanes, unsigned int value, int from);
void __nanosleep(unsigned int ns);
#define __syncthreads()	((void)__syncthreads_or(0))
#define __popc		__builtin_popcount
#define __ffs		__builtin_ffs

#endif
