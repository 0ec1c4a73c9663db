// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * sweep HOST [PEER-ADDRESS SMALLEST LARGEST]
 *
 * Times each operation at each power of two between two machines, and checks
 * the bytes. The end that has no peer listens; the other leads, and prints
 * lines of JSON. HOST is DEVICE,ADDRESS[,NETNS], and the device "tcp" means TCP.
 */
#include <arpa/inet.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host.h"

#define PORT		18516
#define LARGEST		(8 * MIB)
#define DEPTH		64
#define GROUP		16
#define TARGET_NS	400000000
/* Whole passes, so that a busy moment of the machine spoils only one run of a point. */
#define PASSES		3
#define CONNECT_TRIES	1200

enum operation { WRITE, READ, SEND, LATENCY, OPERATIONS };

static const char *const names[OPERATIONS] = { "WRITE", "READ", "SEND", "latency" };

struct step {
	uint32_t operation, size, count;
};

struct introduction {
	uint64_t address;
	uint32_t rkey, qpn, mtu;
	union ibv_gid gid;
};

static struct host self;
static struct introduction peer;
static struct ibv_qp *qp;		/* NULL over TCP */
static struct ibv_mr *mr;
static char *pattern, *sink;		/* side by side, in the region */
static int control;

static void tell(const void *data, size_t size)
{
	must(send(control, data, size, MSG_NOSIGNAL) == (ssize_t)size);
}

static void hear(void *data, size_t size)
{
	if (recv(control, data, size, MSG_WAITALL) != (ssize_t)size)
		errx(1, "the other end has gone");
}

static void meet(void)
{
	char byte = 0;

	tell(&byte, 1);
	hear(&byte, 1);
}

static int accept_leader(void)
{
	int listener = host_socket(&self, PORT), fd;

	must(!listen(listener, 1));
	fd = accept(listener, NULL, NULL);
	must(fd >= 0);
	close(listener);
	return fd;
}

static int connect_to(const char *name)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(PORT) };

	if (inet_pton(AF_INET, name, &address.sin_addr) != 1)
		errx(2, "%s is not an IPv4 address", name);
	for (int tries = 0; tries < CONNECT_TRIES; tries++) {
		int fd = host_socket(&self, 0);

		if (!connect(fd, (struct sockaddr *)&address, sizeof(address)))
			return fd;
		close(fd);
		usleep(100000);
	}
	errx(1, "nothing listens at %s, port %d", name, PORT);
}

static void connect_qp(void)
{
	struct introduction own = {
		.address = (uintptr_t)mr->addr,
		.rkey = mr->rkey,
		.qpn = qp->qp_num,
		.mtu = self.mtu,
		.gid = self.gid.gid,
	};

	tell(&own, sizeof(own));
	hear(&peer, sizeof(peer));
	host_connect(&self, qp, &(struct host) { .gid.gid = peer.gid, .mtu = peer.mtu }, peer.qpn,
		     &(struct qos) { .timeout = 18, .reads = 16 });
}

static struct ibv_sge sge_of(const char *memory, const struct step *step)
{
	return (struct ibv_sge) { (uintptr_t)memory, step->size, mr->lkey };
}

static void stream_requests(const struct step *step)
{
	static const enum ibv_wr_opcode opcodes[] = {
		[WRITE] = IBV_WR_RDMA_WRITE, [READ] = IBV_WR_RDMA_READ, [SEND] = IBV_WR_SEND,
	};
	struct ibv_sge sge = sge_of(step->operation == READ ? sink : pattern, step);
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = opcodes[step->operation],
		.wr.rdma = { peer.address + (step->operation == READ ? 0 : LARGEST), peer.rkey },
	};
	struct ibv_wc wc = {};

	while (wc.wr_id < step->count) {
		while (wr.wr_id < step->count && wr.wr_id - wc.wr_id < DEPTH) {
			wr.wr_id++;
			wr.send_flags = wr.wr_id % GROUP && wr.wr_id < step->count ?
					0 : IBV_SEND_SIGNALED;
			must_succeed(ibv_post_send(qp, &wr, &bad));
		}
		await(qp->send_cq, &wc, 1);
	}
}

/* Keeps receives posted for as many of the step's messages as fit. */
static void receive(const struct step *step, uint32_t index)
{
	struct ibv_wc wc;

	if (!qp) {
		hear(sink, step->size);
		return;
	}
	do {
		await(qp->recv_cq, &wc, 1);
	} while (wc.opcode != IBV_WC_RECV);
	if (index + 4 * DEPTH < step->count)
		post_receive(qp, sge_of(sink, step));
}

static void send_one(const struct step *step)
{
	if (qp)
		post_send(qp, sge_of(pattern, step));
	else
		tell(pattern, step->size);
}

static void lead(const struct step *step)
{
	if (qp && step->operation != LATENCY) {
		stream_requests(step);
		return;
	}
	for (uint32_t i = 0; i < step->count; i++) {
		send_one(step);
		if (step->operation == LATENCY)
			receive(step, i);
	}
}

static void follow(const struct step *step)
{
	for (uint32_t i = 0; step->operation >= SEND && i < step->count; i++) {
		receive(step, i);
		if (step->operation == LATENCY)
			send_one(step);
	}
}

/* Both ends run this. The time is until both know that everything has arrived. */
static uint64_t run_step(const struct step *step, bool leader)
{
	bool receives = step->operation == LATENCY || (step->operation == READ) == leader;
	uint64_t ns;

	memset(sink, 0, step->size);
	if (qp && receives && step->operation >= SEND) {
		for (uint32_t i = 0; i < step->count && i < 4 * DEPTH; i++)
			post_receive(qp, sge_of(sink, step));
	}
	meet();
	ns = now_ns();
	if (leader)
		lead(step);
	else
		follow(step);
	meet();
	ns = now_ns() - ns;
	if (receives && memcmp(sink, pattern, step->size))
		errx(1, "wrong bytes arrived in %s of %u", names[step->operation], step->size);
	return ns;
}

/* Raises the count until a run is long enough. Returns the time for one message. */
static double measure(struct step *step)
{
	for (;;) {
		uint64_t ns;

		tell(step, sizeof(*step));
		ns = run_step(step, true);
		if (ns > TARGET_NS / 2)
			return (double)ns / step->count;
		step->count *= ns < TARGET_NS / 16 ? 16 : TARGET_NS / ns;
	}
}

static void sweep(uint32_t smallest, uint32_t largest)
{
	for (uint32_t operation = qp ? WRITE : SEND; operation < OPERATIONS; operation++) {
		struct step step = { operation, smallest, 16 };

		for (; step.size && step.size <= largest && step.size <= LARGEST; step.size *= 2) {
			double ns = measure(&step) / (operation == LATENCY ? 2 : 1);

			printf("{\"operation\": \"%s\", \"size\": %u, \"ns\": %.1f}\n",
			       names[operation], step.size, ns);
			step.count -= step.count / 2;
		}
	}
}

static void serve(void)
{
	struct step step;

	for (;;) {
		hear(&step, sizeof(step));
		if (step.operation >= OPERATIONS || step.size > LARGEST)
			return;
		run_step(&step, false);
	}
}

int main(int argc, char **argv)
{
	if (argc != 2 && argc != 5)
		errx(2, "usage: sweep DEVICE,ADDRESS[,NETNS] [PEER-ADDRESS SMALLEST LARGEST]");
	setlinebuf(stdout);
	host_parse(&self, argv[1]);
	if (strcmp(self.device, "tcp")) {
		host_open(&self);
		mr = host_region(&self, 2 * LARGEST);
		qp = host_qp(&self, host_cq(&self, 8 * DEPTH), DEPTH, 4 * DEPTH);
	}
	pattern = mr ? mr->addr : must(malloc(2 * LARGEST));
	sink = pattern + LARGEST;
	fill_pattern(pattern, LARGEST);

	control = argc == 2 ? accept_leader() : connect_to(argv[2]);
	if (qp)
		connect_qp();
	if (argc == 2) {
		serve();
		return 0;
	}
	for (int pass = 0; pass < PASSES; pass++)
		sweep(atoi(argv[3]), atoi(argv[4]));
	tell(&(struct step) { .operation = OPERATIONS }, sizeof(struct step));
	return 0;
}
