// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Many threads add to one counter while the NIC adds to its neighbour, and no count is lost. */
#include "gpu.h"

struct counts {
	struct gpu_host host;
	struct zroce_counter *counter;
	__u32 failed;
};

#ifdef CPU_CUDA
/* As across PCIe: a load and then a store, which only the other threads cannot come between. */
static void add_one(struct zroce_counter *counter)
{
	static bool busy;
	__u64 loaded;

	while (__atomic_test_and_set(&busy, __ATOMIC_ACQUIRE))
		__nanosleep(0);
	loaded = zrocedv_counter_successes(counter);
	if (!(loaded % 512))
		usleep(100);
	zrocedv_counter_set(counter, loaded + 1);
	__atomic_clear(&busy, __ATOMIC_RELEASE);
}
#else
#define add_one(counter) zrocedv_counter_add(counter, 1)
#endif

static __global__ void post_and_add(struct counts *job)
{
	__u32 index;

	if (zrocedv_warp_reserve(job->host.qp.poster, ALL_LANES, &index)) {
		job->failed = 1;
		return;
	}
	prep_words(&job->host, index, 0, 1, 0);
	zrocedv_warp_publish(job->host.qp.poster, ALL_LANES, index);
	add_one(job->counter);
}

/* One request behind another waits for both counters, with no need of one that both sides write. */
static __global__ void post_behind_both(struct counts *job)
{
	const struct gpu_host *host = &job->host;
	__u32 index;

	if (zrocedv_thread_reserve(host->qp.poster, 2, &index)) {
		job->failed = 1;
		return;
	}
	host->words[1] = word_at(0, 1);
	zrocedv_wqe_set_trigger(prep_words(host, index, 0, 0, 0), NIC_GATE, CROWD);
	zrocedv_wqe_set_trigger(prep_words(host, index + 1, 1, 1, 0), NIC_SENT, CROWD + 1);
	zrocedv_poster_publish(host->qp.poster, index, 2);
}

void test_counts(const char *unused __attribute__((unused)))
{
	const struct zrocedv_wq *sq = &hosts[0].sq;
	const __u64 all = 3 * CROWD + 2;
	struct counts job;

	start_hosts(2, 2, 1024);
	job.host = gpu_hosts[0];
	job.counter = job.host.gate;
	job.failed = 0;
	run_kernel(post_and_add, CROWD, &job);
	await(&hosts[0].counters[NIC_SENT], CROWD);
	await(&hosts[0].counters[NIC_GATE], CROWD);
	run_kernel(post_behind_both, 1, &job);
	await(&hosts[0].counters[NIC_SENT], CROWD + 2);
	require(!job.failed && ((const __u64 *)hosts[1].memory)[1] == word_at(0, 1));

	/* For the record, break the rule. How much that loses depends on the hardware. */
	job.counter = (struct zroce_counter *)job.host.sent;
	run_kernel(post_and_add, CROWD, &job);
	await(&hosts[1].counters[NIC_ARRIVED], 2 * CROWD + 2);
	while (__zrocedv_load32(&sq->control->head) != sq->control->tail)
		usleep(100);
	nic_stop();
	printf("a counter with one writer lost nothing; one with two lost %llu of %u\n",
	       all - zrocedv_counter_successes(&hosts[0].counters[NIC_SENT]), 2 * CROWD);
}
