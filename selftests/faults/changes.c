// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A device follows its netdev, which is eth0 in namespace a, and says so. */
#include "common/support.h"

static struct ibv_port_attr port_of(struct endpoint *ep)
{
	struct ibv_port_attr port;

	ok(ibv_query_port(ep->context, 1, &port));
	return port;
}

static const struct {
	const char *name, *namespace;
} links[] = {
	{ "own_link", "a" }, { "carrier", "b" },
};

TEST_EACH(down_and_up, links)
{
	struct qp *qp = qp_pair(a, b);

	shell("ip -n %s link set eth0 down", row->namespace);
	await_event(a, IBV_EVENT_PORT_ERR);
	expect_eq(port_of(a).state, IBV_PORT_DOWN);
	shell("ip -n %s link set eth0 up", row->namespace);
	await_event(a, IBV_EVENT_PORT_ACTIVE);
	expect_eq(port_of(a).state, IBV_PORT_ACTIVE);
	expect_send_works(qp, 100);
}

TEST(mtu)
{
	static const struct {
		int netdev;
		enum ibv_mtu port;
	} steps[] = { { 9000, IBV_MTU_4096 }, { 2200, IBV_MTU_2048 }, { 1500, IBV_MTU_1024 } };

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		shell("for n in a b; do ip -n $n link set eth0 mtu %d; done", steps[i].netdev);
		wait_until(port_of(a).active_mtu == steps[i].port &&
			   port_of(b).active_mtu == steps[i].port);
		expect_send_works(qp_pair(a, b, .mtu = steps[i].port), 20 * KIB);
	}
}

TEST(mtu_shrinks_below_a_qp)
{
	struct qp *qp = qp_pair(a, b, .timeout = 12);
	uint64_t dropped = counter(a, "tx_drop_too_big");

	expect_send_works(qp, 4 * KIB);
	shell("ip -n a link set eth0 mtu 1000");
	expect_send_works(qp, 100);
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 4 * KIB);
	expect_wc(qp->send_cq, 0, IBV_WC_RETRY_EXC_ERR);
	expect_that(counter(a, "tx_drop_too_big"), >, dropped);
	shell("ip -n a link set eth0 mtu 1500");
}

TEST(route_goes_and_comes)
{
	struct qp *qp = qp_pair(a, b);
	uint64_t dropped = counter(a, "tx_drop_no_route");

	expect_send_works(qp, 100);
	shell("ip -n a route add unreachable 10.0.0.2");
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 1);
	wait_until(counter(a, "tx_drop_no_route") > dropped);
	expect_no_wc(qp->send_cq);
	shell("ip -n a route delete unreachable 10.0.0.2");
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
}

TEST(address_comes_and_goes)
{
	struct endpoint *added;
	struct ibv_gid_entry entry;
	struct qp *qp;

	shell("ip -n a address add 10.0.0.7/24 dev eth0");
	await_event(a, IBV_EVENT_GID_CHANGE);
	added = endpoint_open("zr0/10.0.0.7");
	qp = qp_pair(added, b, .timeout = 12);
	expect_send_works(qp, 100);

	shell("ip -n a address delete 10.0.0.7/24 dev eth0");
	await_event(added, IBV_EVENT_GID_CHANGE);
	wait_until(ibv_query_gid_ex(a->context, 1, added->gid_index, &entry, 0));
	post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 1);
	expect_wc(qp->send_cq, 0, IBV_WC_RETRY_EXC_ERR);
	expect_send_works(qp_pair(a, b), 100);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
