// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* An MPI allreduce, from one element to 1 MiB, with every element checked on every rank. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>

#define MAX_COUNT (1 << 17)

static uint64_t mine[MAX_COUNT], sum[MAX_COUNT];

static uint64_t term(int rank, int count, int i)
{
	return (rank + 1) * 0x9e3779b97f4a7c15 * (count + i);
}

static void reduce(int rank, int ranks, int count)
{
	for (int i = 0; i < count; i++)
		mine[i] = term(rank, count, i);

	MPI_Allreduce(mine, sum, count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);

	for (int i = 0; i < count; i++) {
		uint64_t expected = 0;

		for (int peer = 0; peer < ranks; peer++)
			expected += term(peer, count, i);
		if (sum[i] != expected) {
			fprintf(stderr, "rank %d: element %d of %d is wrong\n", rank, i, count);
			MPI_Abort(MPI_COMM_WORLD, 1);
		}
	}
}

int main(int argc, char **argv)
{
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	for (int count = 1; count <= MAX_COUNT; count *= 2)
		reduce(rank, ranks, count);

	return MPI_Finalize();
}
