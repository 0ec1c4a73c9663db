// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* objects HOST: what a QP and a registration cost, as a line of JSON. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "host.h"

#define QP_COUNT 4000

static long meminfo_kb(const char *field)
{
	FILE *file = must(fopen("/proc/meminfo", "r"));
	char line[128];

	while (strncmp(must(fgets(line, sizeof(line), file)), field, strlen(field)))
		;
	fclose(file);
	return atol(line + strlen(field));
}

/* Free pages on per-CPU lists are missing from MemFree, and may be many megabytes. */
static long per_cpu_free_kb(void)
{
	FILE *file = must(fopen("/proc/zoneinfo", "r"));
	long total = 0, pages;
	char line[256];

	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, " count: %ld", &pages) == 1)
			total += pages * 4;
	}
	fclose(file);
	return total;
}

static long not_the_kernels_kb(void)
{
	return meminfo_kb("MemFree:") + per_cpu_free_kb() + meminfo_kb("AnonPages:");
}

static double kernel_kb_per_qp(const struct host *host)
{
	struct ibv_cq *cq = host_cq(host, 16);
	const struct qos qos = { .timeout = 14, .reads = 16 };
	long before = not_the_kernels_kb();

	for (int i = 0; i < QP_COUNT; i++) {
		struct ibv_qp *qp = host_qp(host, cq, 16, 16);

		host_connect(host, qp, host, qp->qp_num, &qos);
	}
	return (double)(before - not_the_kernels_kb()) / QP_COUNT;
}

/* On small pages. The first try makes them present, so the best is a later one. */
static uint64_t registration_ns(const struct host *host, size_t size, int access)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	uint64_t best = UINT64_MAX;

	must(memory != MAP_FAILED);
	madvise(memory, size, MADV_NOHUGEPAGE);
	for (int i = 0; i < 4; i++) {
		uint64_t start = now_ns();
		struct ibv_mr *mr = must(ibv_reg_mr(host->pd, memory, size, access));
		uint64_t ns = now_ns() - start;

		best = ns < best ? ns : best;
		must_succeed(ibv_dereg_mr(mr));
	}
	munmap(memory, size);
	return best;
}

int main(int argc, char **argv)
{
	struct host host;
	uint64_t small, large;

	if (argc < 2)
		errx(2, "usage: objects DEVICE,ADDRESS[,NETNS] [BYTES_ON_DEMAND]");
	host_parse(&host, argv[1]);
	host_open(&host);
	if (argc > 2) {
		printf("%lu\n", registration_ns(&host, atol(argv[2]), IBV_ACCESS_ON_DEMAND));
		return 0;
	}
	small = registration_ns(&host, 16 * MIB, REMOTE_ACCESS);
	large = registration_ns(&host, 160 * MIB, REMOTE_ACCESS);
	printf("{\"register_16_mib\": %lu, \"register_160_mib\": %lu, \"qp_kib\": %.2f}\n", small,
	       large, kernel_kb_per_qp(&host));
	return 0;
}
