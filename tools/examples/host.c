// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <arpa/inet.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "../lib/connect.h"
#include "host.h"

void check(int error, const char *what)
{
	if (error)
		errx(1, "cannot %s: %s", what, strerror(error < 0 ? errno : error));
}

void *need(void *object, const char *what)
{
	check(object ? 0 : errno, what);
	return object;
}

static void set_up(struct host *host, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int access = IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
	struct ibv_port_attr port;

	check(memory == MAP_FAILED ? errno : 0, "allocate memory");
	check(ibv_query_port(host->context, 1, &port), "query the port");
	check(ibv_query_gid(host->context, 1, host->gid_index, &host->gid), "read the GID");
	host->mtu = port.active_mtu;
	host->pd = need(ibv_alloc_pd(host->context), "allocate a PD");
	host->mr = need(ibv_reg_mr(host->pd, memory, size, access), "register memory");
}

void host_open(struct host *host, const char *device, int gid_index, size_t size)
{
	struct ibv_device **list = need(ibv_get_device_list(NULL), "list devices"), **at = list;

	while (*at && strcmp(ibv_get_device_name(*at), device))
		at++;
	if (!*at || !zrocedv_is_supported(*at))
		errx(1, "%s is not a zroce device", device);
	host->context = need(ibv_open_device(*at), "open the device");
	host->gid_index = gid_index;
	ibv_free_device_list(list);
	set_up(host, size);
}

static int find_gid(struct ibv_context *context, const union ibv_gid *wanted)
{
	union ibv_gid gid;

	for (int i = 0; !ibv_query_gid(context, 1, i, &gid); i++)
		if (!memcmp(&gid, wanted, sizeof(gid)))
			return i;
	return -1;
}

void host_open_address(struct host *host, const char *address, size_t size)
{
	struct ibv_device **list = need(ibv_get_device_list(NULL), "list devices");
	union ibv_gid gid = { .raw = { [10] = 0xff, 0xff } };

	if (!inet_pton(AF_INET, address, gid.raw + 12) && !inet_pton(AF_INET6, address, gid.raw))
		errx(2, "%s is not an IP address", address);
	for (struct ibv_device **at = list; *at; at++) {
		if (!zrocedv_is_supported(*at))
			continue;
		host->context = need(ibv_open_device(*at), "open a device");
		host->gid_index = find_gid(host->context, &gid);
		if (host->gid_index >= 0) {
			ibv_free_device_list(list);
			set_up(host, size);
			return;
		}
		ibv_close_device(host->context);
	}
	errx(1, "no zroce device has the address %s", address);
}

struct ibv_qp *host_create_qp(struct host *host, uint32_t depth, uint32_t flags)
{
	struct ibv_comp_channel *channel =
		need(ibv_create_comp_channel(host->context), "create a channel");
	struct ibv_cq *cq =
		need(ibv_create_cq(host->context, depth, NULL, channel, 0), "create a CQ");
	struct ibv_qp_init_attr_ex attr = {
		.qp_type = IBV_QPT_RC,
		.send_cq = cq,
		.recv_cq = cq,
		.cap = { .max_send_wr = depth, .max_send_sge = 1 },
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
		.pd = host->pd,
		.send_ops_flags = IBV_QP_EX_WITH_RDMA_WRITE,
	};
	struct ibv_qp *qp = zrocedv_create_qp(host->context, &attr, flags);

	if (!qp && errno == EPERM)
		errx(1, "polled QPs are off: as root, write 1 to %s/zroce/polled_doorbell",
		     host->context->device->ibdev_path);
	return need(qp, "create a QP");
}

struct card host_card(const struct host *host, const struct ibv_qp *qp)
{
	return (struct card){
		host->gid, (uintptr_t)host->mr->addr, host->mr->rkey, qp->qp_num, host->mtu,
	};
}

void host_connect(const struct host *host, struct ibv_qp *qp, const struct card *peer)
{
	struct ibv_qp_attr attr = {
		.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
		.ah_attr = connect_route(host->gid_index, &peer->gid),
		.path_mtu = peer->mtu < host->mtu ? peer->mtu : host->mtu,
		.dest_qp_num = peer->qp_num,
		.timeout = 18,
		.retry_cnt = 7,
	};

	check(connect_qp(qp, attr), "connect");
}

void host_wr_write(const struct host *host, struct ibv_qp_ex *qp, const struct card *peer,
		   size_t offset, uint32_t length)
{
	ibv_wr_rdma_write(qp, peer->rkey, peer->address + offset);
	ibv_wr_set_sge(qp, host->mr->lkey, (uintptr_t)host->mr->addr + offset, length);
}

void host_wait(struct ibv_qp *qp)
{
	struct ibv_cq *cq = qp->send_cq;
	bool armed = false;
	struct ibv_wc wc;
	void *context;
	int polled;

	while (!(polled = ibv_poll_cq(cq, 1, &wc))) {
		if (armed) {
			check(ibv_get_cq_event(cq->channel, &cq, &context), "wait for an event");
			ibv_ack_cq_events(cq, 1);
		} else {
			check(ibv_req_notify_cq(cq, 0), "arm the CQ");
		}
		armed = !armed;
	}
	check(polled < 0 ? -polled : 0, "poll");
	if (wc.status)
		errx(1, "a WRITE failed: %s", ibv_wc_status_str(wc.status));
}
