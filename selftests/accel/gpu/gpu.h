/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * What the GPU's tests share. nvcc builds them for a GPU, and a C compiler builds the same
 * files for CPU threads. Each test has a process and a NIC of its own.
 */
#ifndef GPU_H
#define GPU_H

#include <stdio.h>
#include <string.h>
#include <time.h>
#include <infiniband/zrocedv_cuda.h>

#include "../../../tools/examples/launch.h"
#include "../nic/nic.h"

#define HOSTS		4
#define CROWD		16000
#define BLOCK		128
#define ALL_LANES	0xffffffffU

/* A host as a kernel sees it. */
struct gpu_host {
	struct zrocedv_cuda_qp qp;
	struct zrocedv_cq cq;
	const struct zroce_counter *sent, *arrived;
	struct zroce_counter *gate;
	__u64 *words;
	__u64 address, next_address;
	__u32 key, next_key;
};

extern struct nic_host hosts[HOSTS];
extern struct gpu_host gpu_hosts[HOSTS];

/* Start the NIC, with @words of memory on each host, and fill in both arrays. */
void start_hosts(int count, size_t words, __u32 depth);
/* Wait until @counter has exactly so many successes. */
void await(const struct zroce_counter *counter, __u64 successes);
int compare_u64(const void *a, const void *b);

void test_finish(const char *group);
void test_rate(const char *group);
void test_latency(const char *how);
void test_counts(const char *unused);
void test_allreduce(const char *unused);
void test_broadcast(const char *unused);

#define require(condition) \
	((condition) ? (void)0 : errx(1, "%s:%d: %s", __FILE__, __LINE__, #condition))
#define run_kernel(kernel, threads, job) \
	launch((const void *)kernel, ((threads) + BLOCK - 1) / BLOCK, \
	       (threads) < BLOCK ? (threads) : BLOCK, job, sizeof(*(job)))

/* The GPU's clock and the CPU's have different origins. */
ZROCEDV_INLINE __u64 now_ns(void)
{
#ifdef __CUDA_ARCH__
	__u64 ns;

	asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns) : : "memory");
	return ns;
#else
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
#endif
}

ZROCEDV_INLINE __u64 word_at(__u64 round, __u64 index)
{
	return ((round << 32) + index + 1) * 0x9e3779b97f4a7c15;
}

static inline __device__ __u32 thread_number(void)
{
	return blockIdx.x * blockDim.x + threadIdx.x;
}

/* Slot @index will WRITE @count words, from @first on, to the same place on the next host. */
static inline __device__ struct zroce_send_wqe *
prep_words(const struct gpu_host *host, __u32 index, __u32 first, __u32 count, __u8 flags)
{
	__u64 offset = first * sizeof(__u64);
	struct zroce_sge sge = { host->address + offset, count * (__u32)sizeof(__u64), host->key };

	return zrocedv_prep_write(zrocedv_wq_slot(&host->qp.sq, index), first, flags, &sge,
				  host->next_address + offset, host->next_key);
}

#endif
