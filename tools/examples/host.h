/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The ordinary verbs set-up that the examples share. Any failure ends the program. */
#ifndef EXAMPLES_HOST_H
#define EXAMPLES_HOST_H

#include <err.h>
#include <infiniband/zrocedv.h>

struct host {
	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_mr *mr;
	union ibv_gid gid;
	int gid_index;
	enum ibv_mtu mtu;
};

/* What a QP's peer must know. It is sent as it is, so all hosts need one byte order. */
struct card {
	union ibv_gid gid;
	uint64_t address;
	uint32_t rkey;
	uint32_t qp_num;
	uint32_t mtu;
};

/* Each registers @size bytes, which a forked process shares. */
void host_open(struct host *host, const char *device, int gid_index, size_t size);
void host_open_address(struct host *host, const char *address, size_t size);

/* An RC QP for WRITEs, with a CQ and a completion channel of its own. */
struct ibv_qp *host_create_qp(struct host *host, uint32_t depth, uint32_t flags);
struct card host_card(const struct host *host, const struct ibv_qp *qp);
void host_connect(const struct host *host, struct ibv_qp *qp, const struct card *peer);

/* Builds a WRITE of one piece of our memory to the same place in the peer's. */
void host_wr_write(const struct host *host, struct ibv_qp_ex *qp, const struct card *peer,
		   size_t offset, uint32_t length);

/* Sleeps until the QP's next completion, which must be a success. */
void host_wait(struct ibv_qp *qp);

/* @error is 0 or an errno value; @object is NULL on failure. */
void check(int error, const char *what);
void *need(void *object, const char *what);

#endif
