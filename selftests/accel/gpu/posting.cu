// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Many threads post WRITEs of one word to one ring: that all arrive, and how fast. */
#include "gpu.h"

#define POSTS		(2 * CROWD)
#define ROUNDS		5
#define WANTED_GAIN	10
/* Many threads that take turns may be too slow to wait for. */
#define TURNS_NS	(1000 * 1000000ULL)

/* Who reserves together. The last uses no poster, but zrocedv_wq_reserve() and _ring(). */
enum group { THREAD, WARP, SOME_LANES, WHOLE_BLOCK, IN_TURN, GROUPS };
static const char *const group_names[] = { "thread", "warp", "lanes", "block", "turns" };

struct posting {
	struct gpu_host host;
	enum group group;
	__u32 round;
	__u32 failed;
	__u64 began[CROWD / BLOCK], ended[CROWD / BLOCK];
};

/* The word is written just before its request, so that a missing fence would show. */
static __device__ void fill(const struct posting *job, __u32 index, __u32 word)
{
	job->host.words[word] = word_at(job->round, word);
	prep_words(&job->host, index, word, 1, 0);
}

static __device__ int post_from_lanes(const struct posting *job, __u32 lanes, __u32 word)
{
	__u32 index;

	if (!(lanes >> threadIdx.x % 32 & 1))
		return 0;
	if (zrocedv_warp_reserve(job->host.qp.poster, lanes, &index))
		return 1;
	fill(job, index, word);
	zrocedv_warp_publish(job->host.qp.poster, lanes, index);
	return 0;
}

/* The warp posts as two groups, which differ from one call to the next. */
static __device__ int post_from_halves(const struct posting *job, __u32 word)
{
	__u32 lanes = word_at(job->round, word / 32) >> 32;
	int failed = post_from_lanes(job, lanes, word);

	__syncthreads();
	failed |= post_from_lanes(job, ~lanes, word);
	__syncthreads();
	return failed;
}

static __device__ int post_in_turn(const struct posting *job, __u32 word, __u64 deadline)
{
	__u32 index;

	if (now_ns() > deadline || zrocedv_wq_reserve(&job->host.qp.sq, 1, &index))
		return 1;
	fill(job, index, word);
	while (zrocedv_wq_ring(&job->host.qp.sq, index, 1)) {
		if (now_ns() > deadline)
			return 1;
		__nanosleep(200);
	}
	return 0;
}

static __device__ int post(const struct posting *job, __u32 word, __u64 began)
{
	struct zrocedv_poster *poster = job->host.qp.poster;
	__u32 index;

	switch (job->group) {
	case THREAD:
		if (zrocedv_thread_reserve(poster, 1, &index))
			return 1;
		fill(job, index, word);
		zrocedv_poster_publish(poster, index, 1);
		return 0;
	case WARP:
		return post_from_lanes(job, blockDim.x < 32 ? (1U << blockDim.x) - 1 : ALL_LANES,
				       word);
	case SOME_LANES:
		return post_from_halves(job, word);
	case WHOLE_BLOCK:
		if (zrocedv_block_reserve(poster, &index))
			return 1;
		fill(job, index, word);
		zrocedv_block_publish(poster, index);
		return 0;
	default:
		return post_in_turn(job, word, blockDim.x > 1 ? began + TURNS_NS : UINT64_MAX);
	}
}

static __global__ void post_all(struct posting *job)
{
	__u64 began = now_ns();
	int failed = 0;

	for (__u32 word = thread_number(); word < POSTS; word += gridDim.x * blockDim.x)
		failed |= post(job, word, began);
	if (__syncthreads_or(failed))
		job->failed = 1;
	if (!threadIdx.x) {
		job->began[blockIdx.x] = began;
		job->ended[blockIdx.x] = now_ns();
	}
}

static struct posting start(const char *name, __u32 depth)
{
	struct posting job;
	int group = 0;

	while (group < GROUPS && strcmp(name, group_names[group]))
		group++;
	if (group == GROUPS)
		errx(2, "the group is thread, warp, lanes, block or turns");
	start_hosts(2, POSTS, depth);
	memset(&job, 0, sizeof(job));
	job.host = gpu_hosts[0];
	job.group = (enum group)group;
	return job;
}

/* Return: the time from the first block's start to the last one's end. */
static __u64 post_round(struct posting *job, __u32 threads)
{
	__u64 began = UINT64_MAX, ended = 0;

	job->round++;
	run_kernel(post_all, threads, job);
	for (__u32 i = 0; i * BLOCK < threads; i++) {
		began = job->began[i] < began ? job->began[i] : began;
		ended = job->ended[i] > ended ? job->ended[i] : ended;
	}
	return ended - began;
}

static void check_round(const struct posting *job)
{
	const __u64 *arrived = (const __u64 *)hosts[1].memory;

	require(!job->failed);
	await(&hosts[0].counters[NIC_SENT], (__u64)job->round * POSTS);
	await(&hosts[1].counters[NIC_ARRIVED], (__u64)job->round * POSTS);
	for (__u32 i = 0; i < POSTS; i++)
		require(arrived[i] == word_at(job->round, i));
}

/* The ring holds one block's requests, and no more. */
void test_finish(const char *group)
{
	struct posting job = start(group, BLOCK);

	post_round(&job, CROWD);
	check_round(&job);
}

/* Return: the median of posts a second, or 0 if the threads gave up. */
static double measure(struct posting *job, __u32 threads)
{
	__u64 posting[ROUNDS], whole[ROUNDS];

	for (int i = 0; i < ROUNDS; i++) {
		__u32 tail = hosts[0].sq.control->tail;
		__u64 began = now_ns();

		posting[i] = post_round(job, threads);
		if (job->failed && job->group == IN_TURN && threads > 1) {
			printf("turns: %u threads gave up after %u posts in %.1f s\n", threads,
			       hosts[0].sq.control->tail - tail, posting[i] / 1e9);
			return 0;
		}
		await(&hosts[0].counters[NIC_SENT], (__u64)job->round * POSTS);
		whole[i] = now_ns() - began;
		check_round(job);
	}
	qsort(posting, ROUNDS, sizeof(*posting), compare_u64);
	qsort(whole, ROUNDS, sizeof(*whole), compare_u64);
	printf("%s: %5u threads post %9.0f a second, and %9.0f a second complete\n",
	       group_names[job->group], threads, POSTS * 1e9 / posting[ROUNDS / 2],
	       POSTS * 1e9 / whole[ROUNDS / 2]);
	return POSTS * 1e9 / posting[ROUNDS / 2];
}

/* The ring holds a whole round, so that the NIC's speed does not bound the first figure. */
void test_rate(const char *group)
{
	static const __u32 threads[] = { 32, BLOCK, 10 * BLOCK, CROWD };
	struct posting job = start(group, POSTS);
	double alone, rate;

	if (job.group == SOME_LANES)
		errx(2, "lanes has no figure for one thread");
	alone = measure(&job, 1);
	rate = alone;
	for (size_t i = 0; rate && i < sizeof(threads) / sizeof(*threads); i++)
		rate = measure(&job, threads[i]);
	if (rate)
		printf("%s: %u threads post %.1f times as fast as one\n", group, CROWD,
		       rate / alone);
#ifndef CPU_CUDA
	/* A few CPUs cannot do this. */
	if (job.group == WARP || job.group == WHOLE_BLOCK)
		require(rate >= WANTED_GAIN * alone);
#endif
}
