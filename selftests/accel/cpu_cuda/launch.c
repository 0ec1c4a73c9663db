// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Running a CUDA kernel on a CPU. Each CPU thread takes one block at a time and runs it
 * to its end, as a GPU's multiprocessor does. A block's threads are coroutines.
 */
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include "cuda_runtime.h"

#define STACK_SIZE	(32 * 1024)
#define WARP		32
#define MAX_BLOCK	1024
#define MAX_CPU_THREADS	1024

struct lane {
	ucontext_t context;
	bool waiting;			/* at a barrier */
	bool ended;
	unsigned int offered;		/* to a barrier or a shuffle */
	unsigned int result;		/* of the barrier */
};

__thread dim3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

static void (*the_kernel)(void *argument);
static void *the_argument;
static unsigned int next_block, jitter_seed;

static __thread struct {
	ucontext_t scheduler;
	struct lane *lanes;
	unsigned int arrived[MAX_BLOCK / WARP + 1];	/* for each warp, then the block */
	unsigned int random;
	bool slept;
} block;

static void give_way(void)
{
	swapcontext(&block.lanes[threadIdx.x].context, &block.scheduler);
}

void __nanosleep(unsigned int ns __attribute__((unused)))
{
	block.slept = true;
	give_way();
}

/* Wait for the @count threads that @lanes picks from @first on. Return: all that they offer. */
static unsigned int meet(unsigned int *arrived, unsigned int first, unsigned int lanes,
			 unsigned int count, unsigned int offer)
{
	struct lane *me = &block.lanes[threadIdx.x], *group = &block.lanes[first];
	unsigned int result = 0;

	me->offered = offer;
	me->waiting = true;
	if (++*arrived == count) {
		*arrived = 0;
		for (unsigned int i = 0, found = 0; found < count; i++) {
			found += lanes >> i % WARP & 1;
			result |= lanes >> i % WARP & 1 ? group[i].offered : 0;
		}
		for (unsigned int i = 0; count; i++) {
			if (lanes >> i % WARP & 1) {
				group[i].result = result;
				group[i].waiting = false;
				count--;
			}
		}
	}
	give_way();
	return me->result;
}

int __syncthreads_or(int predicate)
{
	return meet(&block.arrived[MAX_BLOCK / WARP], 0, ~0U, blockDim.x, !!predicate);
}

/* Only one group of a warp's lanes may be meeting at a time. */
unsigned int __shfl_sync(unsigned int lanes, unsigned int value, int from)
{
	unsigned int warp = threadIdx.x / WARP;
	int lane = threadIdx.x % WARP;

	if (!(lanes >> lane & 1))
		errx(1, "lane %d is not among %#x", lane, lanes);
	return meet(&block.arrived[warp], warp * WARP, lanes, __popc(lanes),
		    lane == from ? value : 0);
}

void __syncwarp(unsigned int lanes)
{
	__shfl_sync(lanes, 0, 0);
}

static void run_lane(void)
{
	the_kernel(the_argument);
	block.lanes[threadIdx.x].ended = true;
}

static void start_lane(struct lane *lane, char *stack)
{
	*lane = (struct lane){};
	getcontext(&lane->context);
	lane->context.uc_stack = (stack_t){ .ss_sp = stack, .ss_size = STACK_SIZE };
	lane->context.uc_link = &block.scheduler;
	makecontext(&lane->context, run_lane, 0);
}

/* Threads miss turns and blocks stall, so that a missing barrier shows. */
static bool misses_turn(void)
{
	if (!jitter_seed)
		return false;
	if (!(rand_r(&block.random) % 1024))
		usleep(100);
	return rand_r(&block.random) % 2;
}

/* Return: whether any thread could run. */
static bool give_turns(void)
{
	bool any = false;

	for (threadIdx.x = 0; threadIdx.x < blockDim.x; threadIdx.x++) {
		struct lane *lane = &block.lanes[threadIdx.x];

		if (lane->waiting || lane->ended)
			continue;
		any = true;
		if (!misses_turn())
			swapcontext(&block.scheduler, &lane->context);
	}
	return any;
}

static void run_block(char *stacks)
{
	block.random = jitter_seed + blockIdx.x;
	for (unsigned int i = 0; i < blockDim.x; i++)
		start_lane(&block.lanes[i], stacks + i * STACK_SIZE);
	for (block.slept = false; give_turns(); block.slept = false)
		if (block.slept)
			sched_yield();
	for (unsigned int i = 0; i < blockDim.x; i++)
		if (!block.lanes[i].ended)
			errx(1, "thread %u of block %u is stuck at a barrier", i, blockIdx.x);
}

static void *run_blocks(void *unused)
{
	size_t size = blockDim.x * (STACK_SIZE + sizeof(struct lane));
	char *stacks = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

	if (stacks == MAP_FAILED)
		err(1, "cannot allocate a block's stacks");
	block.lanes = (struct lane *)(stacks + blockDim.x * STACK_SIZE);
	while ((blockIdx.x = __atomic_fetch_add(&next_block, 1, __ATOMIC_RELAXED)) < gridDim.x)
		run_block(stacks);
	munmap(stacks, size);
	return unused;
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block_size, void **arguments,
			     size_t shared, void *stream)
{
	unsigned int count = atoi(getenv("CPU_CUDA_THREADS") ?: "8");
	pthread_t threads[MAX_CPU_THREADS];

	if (!count || count > MAX_CPU_THREADS || !block_size.x || block_size.x > MAX_BLOCK ||
	    grid.y * grid.z * block_size.y * block_size.z != 1 || shared || stream)
		return cudaErrorInvalidValue;
	the_kernel = kernel;
	the_argument = *(void **)arguments[0];
	gridDim = grid;
	blockDim = block_size;
	next_block = 0;
	jitter_seed = atoi(getenv("CPU_CUDA_JITTER") ?: "0");
	count = count < grid.x ? count : grid.x;
	for (unsigned int i = 0; i < count; i++)
		if (pthread_create(&threads[i], NULL, run_blocks, NULL))
			errx(1, "cannot start %u CPU threads", count);
	for (unsigned int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return cudaSuccess;
}
