// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The command line of the GPU's tests, and mapping the NIC's hosts. */
#include <sched.h>

#include "gpu.h"

/* kselftest's status for a test that cannot run here. */
#define SKIP		4
#define AWAIT_NS	(30 * 1000000000ULL)

struct nic_host hosts[HOSTS];
struct gpu_host gpu_hosts[HOSTS];

static struct zrocedv_cuda_maps *maps;

static void map_host(struct gpu_host *to, const struct nic_host *host, size_t size)
{
	cuda_check(zrocedv_cuda_map_qp(&maps, &host->sq, &host->rq, &to->qp), "map a QP");
	cuda_check(zrocedv_cuda_map_cq(&maps, &host->cq, &to->cq), "map a CQ");
	cuda_check(zrocedv_cuda_map_counter(&maps, &host->counters[NIC_SENT], &to->sent),
		   "map a counter");
	cuda_check(zrocedv_cuda_map_counter(&maps, &host->counters[NIC_ARRIVED], &to->arrived),
		   "map a counter");
	/* There is no provider here to hand it over. */
	cuda_check(zrocedv_cuda_map(&maps, &host->counters[NIC_GATE], sizeof(*to->gate),
				    (void **)&to->gate), "map a counter");
	cuda_check(zrocedv_cuda_map(&maps, host->memory, size, (void **)&to->words), "map memory");
	require((char *)to->qp.rq.slots - (char *)to->qp.sq.slots ==
		(char *)host->rq.slots - (char *)host->sq.slots);
	to->address = (uintptr_t)host->memory;
	to->key = host->key;
}

void start_hosts(int count, size_t words, __u32 depth)
{
	nic_start(hosts, count, words * sizeof(__u64), depth);
	for (int i = 0; i < count; i++) {
		map_host(&gpu_hosts[i], &hosts[i], words * sizeof(__u64));
		gpu_hosts[i].next_address = (uintptr_t)hosts[(i + 1) % count].memory;
		gpu_hosts[i].next_key = hosts[(i + 1) % count].key;
	}
}

void await(const struct zroce_counter *counter, __u64 successes)
{
	__u64 deadline = now_ns() + AWAIT_NS;

	while (zrocedv_counter_successes(counter) < successes &&
	       !zrocedv_counter_failures(counter) && now_ns() < deadline)
		sched_yield();
	if (zrocedv_counter_successes(counter) != successes || zrocedv_counter_failures(counter))
		errx(1, "%llu successes and %llu failures, for %llu requests",
		     zrocedv_counter_successes(counter), zrocedv_counter_failures(counter),
		     successes);
}

int compare_u64(const void *a, const void *b)
{
	return (*(const __u64 *)a > *(const __u64 *)b) - (*(const __u64 *)a < *(const __u64 *)b);
}

static int describe_device(void)
{
#ifdef CPU_CUDA
	printf("CPU threads, on %ld CPUs\n", sysconf(_SC_NPROCESSORS_ONLN));
#else
	struct cudaDeviceProp gpu;
	int count;
	cudaError_t error = cudaGetDeviceCount(&count);

	if (error) {
		printf("there is no GPU that CUDA can use: %s\n", cudaGetErrorString(error));
		return SKIP;
	}
	cuda_check(cudaGetDeviceProperties(&gpu, 0), "describe the GPU");
	printf("%s (sm_%d%d), whose atomics are %scoherent with the CPU's\n", gpu.name, gpu.major,
	       gpu.minor, gpu.hostNativeAtomicSupported ? "" : "not ");
#endif
	return 0;
}

int main(int argc, char **argv)
{
	static const struct {
		const char *name;
		void (*run)(const char *argument);
		int words;
	} tests[] = {
		{ "finish", test_finish, 3 },
		{ "rate", test_rate, 3 },
		{ "latency", test_latency, 3 },
		{ "counts", test_counts, 2 },
		{ "allreduce", test_allreduce, 2 },
		{ "broadcast", test_broadcast, 2 },
	};

	setlinebuf(stdout);
	if (argc == 2 && !strcmp(argv[1], "device"))
		return describe_device();
	for (size_t i = 0; i < sizeof(tests) / sizeof(*tests); i++) {
		if (argc == tests[i].words && !strcmp(argv[1], tests[i].name)) {
			tests[i].run(argv[2]);
			nic_stop();
			cuda_check(zrocedv_cuda_unmap(&maps), "unmap");
			return 0;
		}
	}
	errx(2, "give device, finish GROUP, rate GROUP, latency doorbell|trigger, %s",
	     "counts, allreduce or broadcast");
}
