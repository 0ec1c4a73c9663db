// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * zroce-probe DEVICE [GID_INDEX]: the part of "zroce check" that needs verbs.
 * It prints the path of libibverbs and opens the device. Given a GID, it also
 * moves data between two QPs and compares it.
 */
#include <dlfcn.h>
#include <err.h>
#include <errno.h>
#include <infiniband/verbs.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "../lib/connect.h"

#define EXIT_NO_DEVICE 3
#define SIZE (256 * 1024)
#define PATIENCE_SECONDS 30
#define ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

static unsigned char memory[2][SIZE];

struct loop {
	struct ibv_cq *cq;
	struct ibv_mr *mr;
	struct ibv_qp *qp[2];
};

static void *need(void *object, const char *what)
{
	if (!object)
		err(EXIT_FAILURE, "cannot %s", what);
	return object;
}

static void must(int error, const char *what)
{
	if (error)
		errx(EXIT_FAILURE, "cannot %s: %s", what, strerror(error > 0 ? error : errno));
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = ibv_get_device_list(NULL);

	for (; list && *list; list++)
		if (!strcmp(ibv_get_device_name(*list), name))
			return need(ibv_open_device(*list), "open the device");
	exit(EXIT_NO_DEVICE);
}

static void connect_to(struct ibv_qp *qp, struct ibv_qp *peer, int gid_index)
{
	struct ibv_port_attr port;
	struct ibv_qp_attr attr = {
		.qp_access_flags = ACCESS,
		.dest_qp_num = peer->qp_num,
		.max_dest_rd_atomic = 1,
		.max_rd_atomic = 1,
		.min_rnr_timer = 12,
		.timeout = 16,
		.retry_cnt = 7,
	};
	union ibv_gid gid;

	must(ibv_query_port(qp->context, 1, &port), "query the port");
	must(ibv_query_gid(qp->context, 1, gid_index, &gid), "read the GID");
	attr.path_mtu = port.active_mtu;
	attr.ah_attr = connect_route(gid_index, &gid);
	must(connect_qp(qp, attr), "connect a QP");
}

static void make_loop(struct loop *loop, struct ibv_context *context, int gid_index)
{
	struct ibv_pd *pd = need(ibv_alloc_pd(context), "allocate a PD");
	struct ibv_cq *cq = need(ibv_create_cq(context, 4, NULL, NULL, 0), "create a CQ");
	struct ibv_qp_init_attr init = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.sq_sig_all = 1,
		.cap = { .max_send_wr = 1, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1 },
	};

	loop->cq = cq;
	loop->mr = need(ibv_reg_mr(pd, memory, sizeof(memory), ACCESS), "register memory");
	for (int i = 0; i < 2; i++)
		loop->qp[i] = need(ibv_create_qp(pd, &init), "create a QP");
	for (int i = 0; i < 2; i++)
		connect_to(loop->qp[i], loop->qp[!i], gid_index);
}

static void await_completion(struct ibv_cq *cq, const char *name)
{
	time_t deadline = time(NULL) + PATIENCE_SECONDS;
	struct ibv_wc wc;
	int count;

	while (!(count = ibv_poll_cq(cq, 1, &wc)))
		if (time(NULL) > deadline)
			errx(EXIT_FAILURE, "a %s never completed", name);
	if (count < 0)
		errx(EXIT_FAILURE, "cannot poll the CQ");
	if (wc.status)
		errx(EXIT_FAILURE, "a %s failed: %s", name, ibv_wc_status_str(wc.status));
}

static void transfer(struct loop *loop, enum ibv_wr_opcode opcode, const char *name)
{
	struct ibv_sge local = { (uintptr_t)memory[0], SIZE, loop->mr->lkey };
	struct ibv_sge remote = { (uintptr_t)memory[1], SIZE, loop->mr->lkey };
	struct ibv_recv_wr recv = { .sg_list = &remote, .num_sge = 1 }, *bad_recv;
	struct ibv_send_wr *bad_send, send = {
		.opcode = opcode,
		.sg_list = &local,
		.num_sge = 1,
		.wr.rdma = { remote.addr, loop->mr->rkey },
	};

	for (int i = 0; i < SIZE; i++) {
		memory[0][i] = random();
		memory[1][i] = ~memory[0][i];
	}
	if (opcode == IBV_WR_SEND)
		must(ibv_post_recv(loop->qp[1], &recv, &bad_recv), "post a receive");
	must(ibv_post_send(loop->qp[0], &send, &bad_send), "post a request");
	await_completion(loop->cq, name);
	if (opcode == IBV_WR_SEND)
		await_completion(loop->cq, "receive");
	if (memcmp(memory[0], memory[1], SIZE))
		errx(EXIT_FAILURE, "a %s delivered the wrong data", name);
}

int main(int argc, char **argv)
{
	struct ibv_context *context;
	struct loop loop;
	Dl_info library;

	if (argc < 2)
		errx(2, "usage: zroce-probe DEVICE [GID_INDEX]");
	if (dladdr(dlsym(RTLD_NEXT, "ibv_open_device"), &library))
		puts(library.dli_fname);
	context = open_device(argv[1]);
	if (argc < 3)
		return EXIT_SUCCESS;

	make_loop(&loop, context, atoi(argv[2]));
	transfer(&loop, IBV_WR_SEND, "SEND");
	transfer(&loop, IBV_WR_RDMA_WRITE, "WRITE");
	transfer(&loop, IBV_WR_RDMA_READ, "READ");
	return EXIT_SUCCESS;
}
