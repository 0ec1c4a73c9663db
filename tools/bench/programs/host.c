// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <arpa/inet.h>
#include <fcntl.h>
#include <limits.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "../../lib/connect.h"
#include "host.h"


void host_parse(struct host *host, char *spec)
{
	const char *address;

	host->device = strsep(&spec, ",");
	address = strsep(&spec, ",");
	host->netns = spec;
	if (!address || inet_pton(AF_INET, address, &host->address) != 1)
		errx(2, "name each end as DEVICE,IPV4-ADDRESS[,NETNS]");
}

void host_enter(const struct host *host)
{
	static int home = -1;
	char path[PATH_MAX];
	int fd;

	if (home < 0 && !host->netns)
		return;
	if (home < 0)
		home = open("/proc/self/ns/net", O_RDONLY);
	if (host->netns) {
		snprintf(path, sizeof(path), "/run/netns/%s", host->netns);
		fd = open(path, O_RDONLY);
	} else {
		fd = dup(home);
	}
	if (fd < 0 || setns(fd, CLONE_NEWNET))
		err(1, "entering the namespace of %s", host->device);
	close(fd);
}

static struct ibv_context *open_device(const char *name)
{
	struct ibv_device **list = must(ibv_get_device_list(NULL));

	for (struct ibv_device **device = list; *device; device++) {
		if (!strcmp(ibv_get_device_name(*device), name)) {
			struct ibv_context *context = must(ibv_open_device(*device));

			ibv_free_device_list(list);
			return context;
		}
	}
	errx(1, "no RDMA device %s", name);
}

static void find_gid(struct host *host, int table_size)
{
	for (int i = 0; i < table_size; i++) {
		if (!ibv_query_gid_ex(host->context, 1, i, &host->gid, 0) &&
		    host->gid.gid_type == IBV_GID_TYPE_ROCE_V2 &&
		    !memcmp(&host->gid.gid.raw[12], &host->address, sizeof(host->address)))
			return;
	}
	errx(1, "%s has no GID for %s", host->device, inet_ntoa(host->address));
}

void host_open(struct host *host)
{
	struct ibv_port_attr port;

	host_enter(host);
	host->context = open_device(host->device);
	host->pd = must(ibv_alloc_pd(host->context));
	must_succeed(ibv_query_port(host->context, 1, &port));
	host->mtu = port.active_mtu;
	find_gid(host, port.gid_tbl_len);
}

struct ibv_mr *host_region(const struct host *host, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int access = REMOTE_ACCESS | (host->paging ? IBV_ACCESS_ON_DEMAND : 0);
	struct ibv_mr *mr;

	must(memory != MAP_FAILED);
	if (host->paging != IMPLICIT)
		return must(ibv_reg_mr(host->pd, memory, size, access));
	mr = must(ibv_reg_mr(host->pd, NULL, SIZE_MAX, access));
	mr->addr = memory;
	return mr;
}

struct ibv_cq *host_cq(const struct host *host, int entries)
{
	struct ibv_comp_channel *channel = must(ibv_create_comp_channel(host->context));

	return must(ibv_create_cq(host->context, entries, NULL, channel, 0));
}

struct ibv_qp *host_qp(const struct host *host, struct ibv_cq *cq, uint32_t sends,
		       uint32_t receives)
{
	struct ibv_qp_init_attr attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = {
			.max_send_wr = sends,
			.max_recv_wr = receives,
			.max_send_sge = 1,
			.max_recv_sge = 1,
		},
	};

	return must(ibv_create_qp(host->pd, &attr));
}

void host_connect(const struct host *host, struct ibv_qp *qp, const struct host *peer,
		  uint32_t peer_qpn, const struct qos *qos)
{
	struct ibv_qp_attr attr = {
		.qp_access_flags = REMOTE_ACCESS,
		.path_mtu = host->mtu < peer->mtu ? host->mtu : peer->mtu,
		.dest_qp_num = peer_qpn,
		.max_dest_rd_atomic = qos->reads,
		.max_rd_atomic = qos->reads,
		.min_rnr_timer = 1,
		.timeout = qos->timeout,
		.retry_cnt = 7,
		.rnr_retry = 7,
		.ah_attr = connect_route(host->gid.gid_index, &peer->gid.gid),
	};

	attr.ah_attr.sl = qos->service_level;
	attr.ah_attr.grh.traffic_class = qos->traffic_class;
	must_succeed(connect_qp(qp, attr));
}

int host_socket(const struct host *host, uint16_t port)
{
	struct sockaddr_in address = { AF_INET, htons(port), host->address, {} };
	int fd, on = 1;

	host_enter(host);
	fd = socket(AF_INET, SOCK_STREAM, 0);
	must(!setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	must(!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)));
	must(!bind(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

void post_receive(struct ibv_qp *qp, struct ibv_sge sge)
{
	struct ibv_recv_wr wr = { .sg_list = &sge, .num_sge = 1 }, *bad;

	must_succeed(ibv_post_recv(qp, &wr, &bad));
}

void post_send(struct ibv_qp *qp, struct ibv_sge sge)
{
	struct ibv_send_wr *bad, wr = {
		.sg_list = &sge,
		.num_sge = 1,
		.opcode = IBV_WR_SEND,
		.send_flags = IBV_SEND_SIGNALED,
	};

	must_succeed(ibv_post_send(qp, &wr, &bad));
}

int await(struct ibv_cq *cq, struct ibv_wc *wc, int room)
{
	bool armed = false;
	void *context;
	int count;

	while (!(count = ibv_poll_cq(cq, room, wc))) {
		if (armed) {
			must_succeed(ibv_get_cq_event(cq->channel, &cq, &context));
			ibv_ack_cq_events(cq, 1);
		} else {
			must_succeed(ibv_req_notify_cq(cq, 0));
		}
		armed = !armed;
	}
	if (count < 0)
		errx(1, "polling: error %d", count);
	for (int i = 0; i < count; i++) {
		if (wc[i].status)
			errx(1, "completion: %s", ibv_wc_status_str(wc[i].status));
	}
	return count;
}

void fill_pattern(char *memory, size_t size)
{
	uint64_t word = 0;

	for (size_t i = 0; i + sizeof(word) <= size; i += sizeof(word)) {
		word += 0x9e3779b97f4a7c15;
		memcpy(memory + i, &word, sizeof(word));
	}
}
