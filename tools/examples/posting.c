// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Three ways to start a 64-byte WRITE, timed. One process drives both ends.
 *
 *	posting DEVICE GID_INDEX PEER_DEVICE PEER_GID_INDEX ordinary|polled|triggered [COUNT]
 *
 * It prints the mode and two times in nanoseconds a message: what starting it
 * cost the caller, and the whole run. The second includes posting triggered
 * requests ahead and, on one CPU, the time for which the poller spins.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "host.h"

#define LENGTH	64
#define BATCH	64

struct run {
	struct host from, to;
	struct ibv_qp *qp;
	struct card peer;
	struct zrocedv_wq sq;
	struct zrocedv_counter *gate;
};

/* Message i of a batch goes from and to offset i * LENGTH, and the last is signalled. */
static unsigned int flags_of(int i)
{
	return i == BATCH - 1 ? IBV_SEND_SIGNALED : 0;
}

static void start_ordinary(struct run *run, int i)
{
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(run->qp);

	ibv_wr_start(qp);
	qp->wr_flags = flags_of(i);
	host_wr_write(&run->from, qp, &run->peer, i * LENGTH, LENGTH);
	check(ibv_wr_complete(qp), "post");
}

static void start_polled(struct run *run, int i)
{
	struct ibv_mr *mr = run->from.mr;
	struct zroce_sge sge = { (uintptr_t)mr->addr + i * LENGTH, LENGTH, mr->lkey };
	uint32_t index;

	if (zrocedv_wq_reserve(&run->sq, 1, &index))
		errx(1, "cannot reserve a slot");
	zrocedv_prep_write(zrocedv_wq_slot(&run->sq, index), 0, flags_of(i), &sge,
			   run->peer.address + i * LENGTH, run->peer.rkey);
	zrocedv_wq_ring(&run->sq, index, 1);
}

static void post_triggered(struct run *run)
{
	uint64_t released = zrocedv_counter_successes(run->gate->values);
	struct ibv_qp_ex *qp = ibv_qp_to_qp_ex(run->qp);

	ibv_wr_start(qp);
	for (int i = 0; i < BATCH; i++) {
		qp->wr_flags = flags_of(i);
		host_wr_write(&run->from, qp, &run->peer, i * LENGTH, LENGTH);
		zrocedv_wr_set_trigger(qp, run->gate, released + i + 1);
	}
	check(ibv_wr_complete(qp), "post");
}

static void start_triggered(struct run *run, int i __attribute__((unused)))
{
	zrocedv_counter_add(run->gate->values, 1);
}

static const struct mode {
	const char *name;
	uint32_t qp_flags;
	void (*prepare)(struct run *run);
	void (*start)(struct run *run, int i);
} modes[] = {
	{ "ordinary", 0, NULL, start_ordinary },
	{ "polled", ZROCE_QP_POLLED, NULL, start_polled },
	{ "triggered", ZROCE_QP_POLLED, post_triggered, start_triggered },
	{},
};

static uint64_t clock_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

/* Returns the time spent starting messages. */
static uint64_t send_batches(struct run *run, const struct mode *mode, long batches)
{
	uint64_t *sent = run->from.mr->addr, *received = run->to.mr->addr;
	const size_t last = BATCH * LENGTH / sizeof(*sent) - 1;
	uint64_t starting = 0;

	while (batches--) {
		uint64_t begin;

		if (mode->prepare)
			mode->prepare(run);
		sent[0] = ++sent[last];
		begin = clock_ns();
		for (int i = 0; i < BATCH; i++)
			mode->start(run, i);
		starting += clock_ns() - begin;
		host_wait(run->qp);
		if (received[0] != sent[0] || received[last] != sent[last])
			errx(1, "a batch completed without its data");
	}
	return starting;
}

static void set_up(struct run *run, char **argv, const struct mode *mode)
{
	struct ibv_qp *peer_qp;
	struct card card;

	host_open(&run->from, argv[1], atoi(argv[2]), BATCH * LENGTH);
	host_open(&run->to, argv[3], atoi(argv[4]), BATCH * LENGTH);
	run->qp = host_create_qp(&run->from, BATCH, mode->qp_flags);
	peer_qp = host_create_qp(&run->to, 1, 0);
	card = host_card(&run->from, run->qp);
	run->peer = host_card(&run->to, peer_qp);
	host_connect(&run->from, run->qp, &run->peer);
	host_connect(&run->to, peer_qp, &card);
	run->gate = need(zrocedv_create_counter(run->from.context), "create a counter");
	check(zrocedv_query_qp(run->qp, &run->sq, NULL), "find the send ring");
}

int main(int argc, char **argv)
{
	long batches = ((argc == 7 ? atol(argv[6]) : 4096) + BATCH - 1) / BATCH;
	const struct mode *mode = modes;
	uint64_t begin, starting;
	struct run run;

	while (argc > 5 && mode->name && strcmp(mode->name, argv[5]))
		mode++;
	if (argc < 6 || argc > 7 || !mode->name || batches < 1)
		errx(2, "give DEVICE GID_INDEX PEER_DEVICE PEER_GID_INDEX %s [COUNT]",
		     "ordinary|polled|triggered");

	set_up(&run, argv, mode);
	send_batches(&run, mode, 4);
	begin = clock_ns();
	starting = send_batches(&run, mode, batches);
	printf("%s %.0f %.0f\n", mode->name, (double)starting / batches / BATCH,
	       (double)(clock_ns() - begin) / batches / BATCH);
	return 0;
}
