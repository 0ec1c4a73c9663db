/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * A seeded mix of SEND, WRITE, READ and atomics, both ways on several RC QPs.
 * Every byte and every atomic's result is checked when its request completes.
 */
#ifndef FAULTS_MIX_H
#define FAULTS_MIX_H

#include <stdatomic.h>
#include <pthread.h>

#include "test.h"

#define MIX_QPS		3
#define MIX_DEPTH	16

struct mix_request {
	enum ibv_wr_opcode opcode;
	size_t length;
	uint64_t seed;			/* of the data, or what an atomic must find */
};

/* One direction of a QP. Request n has slot n % MIX_DEPTH of both buffers. */
struct mix_stream {
	struct qp *qp;
	struct buffer *local, *remote, *word;
	struct mix_request requests[MIX_DEPTH];
	uint64_t posted, checked;
	uint64_t model;			/* the word, once all that is posted has run */
	uint64_t random;
};

struct mix {
	struct mix_stream streams[2 * MIX_QPS];
	atomic_ulong checked;
	atomic_bool stopping, ended;
	const char *error;		/* why it could not go on */
	pthread_t thread;
};

struct mix *mix_create(struct endpoint *a, struct endpoint *b, uint8_t timeout);

/* Each of these fails the test if a request does. */
void mix_run(struct mix *mix, uint64_t requests);
void mix_finish(struct mix *mix);

/* In a thread, until an error or mix_stop(). Requests have completed by the return. */
void mix_start(struct mix *mix);
void mix_stop(struct mix *mix);

#endif
