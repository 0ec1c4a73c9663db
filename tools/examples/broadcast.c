// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A pipelined broadcast along a chain of hosts, by triggered WRITEs.
 *
 *	broadcast [-w] RANK ADDRESS...
 *
 * Each host in the middle posts, ahead of time, one WRITE for each chunk: the
 * nth waits until n chunks have arrived. From then on its process only sleeps.
 * With -w, rank 0 waits for a line of input first, which leaves time to stop
 * the others with SIGSTOP and see that they are not needed.
 */
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "ring.h"

#define CHUNK	(256 * 1024)
#define CHUNKS	64
#define WORDS	(CHUNK * CHUNKS / sizeof(uint64_t))

static uint64_t word_at(size_t index)
{
	return (index + 1) * 0x9e3779b97f4a7c15;
}

/* Rank 0 has the data already, so it passes no @trigger. */
static void post_chunks(struct ring *ring, struct zrocedv_counter *trigger)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(ring->out);

	ibv_wr_start(qp);
	for (size_t i = 0; i < CHUNKS; i++) {
		qp->wr_id = i;
		qp->wr_flags = i == CHUNKS - 1 ? IBV_SEND_SIGNALED : 0;
		host_wr_write(&ring->host, qp, &ring->next, i * CHUNK, CHUNK);
		if (trigger)
			zrocedv_wr_set_trigger(qp, trigger, i + 1);
	}
	check(ibv_wr_complete(qp), "post the WRITEs");
}

static void be_first(struct ring *ring, bool wait)
{
	uint64_t *words = ring->host.mr->addr;

	for (size_t i = 0; i < WORDS; i++)
		words[i] = word_at(i);
	ring_barrier(ring);
	if (wait) {
		puts("rank 0: the triggers are in place; press Enter to send");
		getchar();
	}
	post_chunks(ring, NULL);
	host_wait(ring->out);
}

static void be_middle(struct ring *ring)
{
	post_chunks(ring, ring->arrivals);
	ring_barrier(ring);
	host_wait(ring->out);
}

static void be_last(struct ring *ring)
{
	ring_barrier(ring);
	for (int turns = 0; zrocedv_counter_successes(ring->arrivals->values) < CHUNKS; turns++) {
		if (turns == 60000)
			errx(1, "the data has not come");
		usleep(5000);
	}
}

int main(int argc, char **argv)
{
	bool wait = argc > 1 && !strcmp(argv[1], "-w");
	const uint64_t *words;
	struct ring ring;

	setlinebuf(stdout);
	ring_join(&ring, argc - 1 - wait, argv + 1 + wait, CHUNK * CHUNKS, CHUNKS, 0);
	if (ring.rank == 0)
		be_first(&ring, wait);
	else if (ring.rank < ring.size - 1)
		be_middle(&ring);
	else
		be_last(&ring);

	words = ring.host.mr->addr;
	for (size_t i = 0; i < WORDS; i++)
		if (words[i] != word_at(i))
			errx(1, "rank %d: word %zu is wrong", ring.rank, i);
	printf("rank %d: all %d MiB are right\n", ring.rank, CHUNK * CHUNKS >> 20);
	ring_barrier(&ring);
	return 0;
}
