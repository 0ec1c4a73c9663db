/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* One end of a measurement. Every function here exits with a message on failure. */
#ifndef BENCH_HOST_H
#define BENCH_HOST_H

#include <err.h>
#include <infiniband/verbs.h>
#include <netinet/in.h>
#include <stdint.h>
#include <time.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define MIB (1UL << 20)
#define REMOTE_ACCESS (IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ)

enum paging { PINNED, ON_DEMAND, IMPLICIT };

struct host {
	enum paging paging;		/* of its regions */
	const char *device;
	const char *netns;		/* NULL for the caller's */
	struct in_addr address;

	struct ibv_context *context;
	struct ibv_pd *pd;
	struct ibv_gid_entry gid;
	enum ibv_mtu mtu;
};

struct qos {
	uint8_t traffic_class;
	uint8_t service_level;
	uint8_t timeout;
	uint8_t reads;			/* in flight at most */
};

/* @spec is DEVICE,ADDRESS[,NETNS]. */
void host_parse(struct host *host, char *spec);
/* Sockets and GIDs are those of the namespace that was entered last. */
void host_enter(const struct host *host);
void host_open(struct host *host);
struct ibv_mr *host_region(const struct host *host, size_t size);
struct ibv_cq *host_cq(const struct host *host, int entries);
struct ibv_qp *host_qp(const struct host *host, struct ibv_cq *cq, uint32_t sends,
		       uint32_t receives);
void host_connect(const struct host *host, struct ibv_qp *qp, const struct host *peer,
		  uint32_t peer_qpn, const struct qos *qos);
/* A TCP socket, bound to the host's address. */
int host_socket(const struct host *host, uint16_t port);

void post_receive(struct ibv_qp *qp, struct ibv_sge sge);
void post_send(struct ibv_qp *qp, struct ibv_sge sge);
/* Sleeps on the CQ's channel until it can return from one to @room completions. */
int await(struct ibv_cq *cq, struct ibv_wc *wc, int room);
void fill_pattern(char *memory, size_t size);

#define must(call) ({						\
	__auto_type result = (call);				\
								\
	if (!result)						\
		err(1, "%s", #call);				\
	result;							\
})

/* For the verbs that return an error number. */
#define must_succeed(call) do {					\
	int error = (call);					\
								\
	if (error)						\
		errx(1, "%s: error %d", #call, error);		\
} while (0)

static inline uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

#endif
