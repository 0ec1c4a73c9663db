// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * An MPI allreduce, from one element to 1 MiB, with every element checked on every rank.
 * Given pairs of BYTES and ROUNDS, it then times those, and prints the ns of a round.
 */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define MAX_COUNT (1 << 17)

static uint64_t mine[MAX_COUNT], sum[MAX_COUNT];

static uint64_t term(int rank, int count, int i)
{
	return (rank + 1) * 0x9e3779b97f4a7c15 * (count + i);
}

/* Return: the seconds that a round takes. */
static double reduce(int rank, int ranks, int count, int rounds)
{
	double seconds;

	for (int i = 0; i < count; i++)
		mine[i] = term(rank, count, i);

	MPI_Barrier(MPI_COMM_WORLD);
	seconds = -MPI_Wtime();
	for (int round = 0; round < rounds; round++)
		MPI_Allreduce(mine, sum, count, MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD);
	seconds += MPI_Wtime();

	for (int i = 0; i < count; i++) {
		uint64_t expected = 0;

		for (int peer = 0; peer < ranks; peer++)
			expected += term(peer, count, i);
		if (sum[i] != expected) {
			fprintf(stderr, "rank %d: element %d of %d is wrong\n", rank, i, count);
			MPI_Abort(MPI_COMM_WORLD, 1);
		}
	}
	return seconds / rounds;
}

int main(int argc, char **argv)
{
	int rank, ranks;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);

	for (int count = 1; count <= MAX_COUNT; count *= 2)
		reduce(rank, ranks, count, 1);
	for (int i = 1; i + 1 < argc; i += 2) {
		size_t count = atol(argv[i]) / sizeof(*mine);
		double seconds;

		if (count > MAX_COUNT)
			MPI_Abort(MPI_COMM_WORLD, 2);
		seconds = reduce(rank, ranks, count, atoi(argv[i + 1]));
		if (!rank)
			printf("%.0f\n", seconds * 1e9);
	}

	return MPI_Finalize();
}
