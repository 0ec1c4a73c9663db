// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The time from a thread's store, to a doorbell word or a counter, to its seeing the completion. */
#include "gpu.h"

#define SAMPLES		1000
/* Time for the NIC to find a triggered request and to start waiting. */
#define SETTLE_NS	20000

struct latency {
	struct gpu_host host;
	int triggered;
	__u32 done;
	__u64 ns[SAMPLES];
};

static __device__ int time_one(struct latency *job, __u32 sample)
{
	const struct gpu_host *host = &job->host;
	struct zroce_send_wqe *wqe;
	enum zrocedv_result result;
	struct zroce_cqe cqe;
	__u32 index;
	__u64 began;

	if (zrocedv_wq_reserve(&host->qp.sq, 1, &index))
		return 1;
	host->words[sample] = word_at(0, sample);
	wqe = prep_words(host, index, sample, 1, ZROCE_SEND_SIGNALED);
	if (job->triggered) {
		zrocedv_wqe_set_trigger(wqe, NIC_GATE, sample + 1);
		if (zrocedv_wq_ring(&host->qp.sq, index, 1))
			return 1;
	}
	for (began = now_ns(); now_ns() - began < SETTLE_NS;)
		__nanosleep(1000);
	if (zrocedv_counter_successes(host->sent) != sample)
		return 1;

	began = now_ns();
	if (job->triggered)
		zrocedv_counter_set(host->gate, sample + 1);
	else if (zrocedv_wq_ring(&host->qp.sq, index, 1))
		return 1;
	while ((result = zrocedv_cq_poll(&host->cq, &cqe)) == ZROCEDV_AGAIN)
		__nanosleep(0);
	job->ns[sample] = now_ns() - began;
	return result || cqe.status || cqe.wr_id != sample;
}

static __global__ void time_all(struct latency *job)
{
	while (job->done < SAMPLES && !time_one(job, job->done))
		job->done++;
}

void test_latency(const char *how)
{
	struct latency job;

	memset(&job, 0, sizeof(job));
	job.triggered = !strcmp(how, "trigger");
	if (!job.triggered && strcmp(how, "doorbell"))
		errx(2, "the store is to a doorbell or a trigger");
	start_hosts(2, SAMPLES, 1);
	job.host = gpu_hosts[0];
	run_kernel(time_all, 1, &job);
	require(job.done == SAMPLES);
	for (__u32 i = 0; i < SAMPLES; i++)
		require(((const __u64 *)hosts[1].memory)[i] == word_at(0, i));
	qsort(job.ns, SAMPLES, sizeof(*job.ns), compare_u64);
	printf("%s: from store to completion, median %.1f us, 99th percentile %.1f us\n", how,
	       job.ns[SAMPLES / 2] / 1e3, job.ns[SAMPLES * 99 / 100] / 1e3);
}
