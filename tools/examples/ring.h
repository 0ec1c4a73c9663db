/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Hosts in a ring, each writing to the next. TCP carries the set-up and the barriers. */
#ifndef EXAMPLES_RING_H
#define EXAMPLES_RING_H

#include "host.h"

#define RING_MAX_HOSTS 16

struct ring {
	struct host host;
	int rank, size;
	struct ibv_qp *out;			/* to the next host */
	struct card next;
	struct zrocedv_counter *arrivals;	/* the WRITEs from the previous host */
	int next_socket, previous_socket;
};

/* The arguments, in @argv from @argv[0] on, are RANK and then every host's address. */
void ring_join(struct ring *ring, int argc, char **argv, size_t memory, uint32_t depth,
	       uint32_t qp_flags);
void ring_barrier(const struct ring *ring);

#endif
