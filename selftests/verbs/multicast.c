// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* UD multicast, to a group of the endpoints' address family. */
#include <arpa/inet.h>
#include <sys/wait.h>

#include "../lib/test.h"

#define MULTICAST_QPN 0xffffff
#define LENGTH 300

struct group {
	char address[INET6_ADDRSTRLEN];
	union ibv_gid gid;
};

static struct group group_number(const struct endpoint *ep, int number)
{
	struct group group = { .gid.raw = { [10] = 0xff, 0xff } };

	if (ep->ipv4)
		sprintf(group.address, "239.7.%d.%d", 1 + number / 256, number % 256);
	else
		sprintf(group.address, "ff0e::7:%x", 0x1000 + number);
	inet_pton(ep->ipv4 ? AF_INET : AF_INET6, group.address, group.gid.raw + 12 * ep->ipv4);
	return group;
}

static struct qp *ready_qp(struct endpoint *ep)
{
	struct qp *qp = qp_create(ep, .type = IBV_QPT_UD, .depth = 4, .buffer = 4 * KIB);

	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		qp_move(qp, state);
	post_recv(qp, .length = KIB);
	return qp;
}

static struct qp *member(struct endpoint *ep, const struct group *group)
{
	struct qp *qp = ready_qp(ep);

	ok(ibv_attach_mcast(qp->qp, &group->gid, 0));
	return qp;
}

static void send_to(struct qp *qp, const struct group *group, uint64_t seed)
{
	struct ibv_ah_attr route = endpoint_route(qp->ep, &group->gid);
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	qp->ah = must(ibv_create_ah(qp->ep->pd, &route));
	pattern_fill(qp->buf->data + 2 * KIB, LENGTH, seed);
	build_send(qp, REQUEST(.opcode = IBV_WR_SEND, .offset = 2 * KIB, .length = LENGTH), &wr,
		   &sge);
	wr.wr.ud.remote_qpn = MULTICAST_QPN;
	ok(try_post_wr(qp, &wr));
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
}

static void expect_heard(struct qp *qp, const struct qp *sender, uint64_t seed)
{
	struct ibv_wc wc = expect_wc(qp->recv_cq, 0, IBV_WC_SUCCESS);

	expect_eq(wc.byte_len, GRH_SIZE + LENGTH);
	expect_eq(wc.src_qp, sender->qp->qp_num);
	expect_pattern(qp->buf->data + GRH_SIZE, LENGTH, seed);
	post_recv(qp, .length = KIB);
}

static bool netdev_has_joined(const struct endpoint *ep, const struct group *group)
{
	return strstr(shell("ip -n %s maddress show dev eth0", ep->netns), group->address);
}

TEST(each_member_hears_once_and_nobody_else)
{
	struct group group = group_number(a, 1), other = group_number(a, 2);
	struct qp *members[] = { member(a, &group), member(a, &group), member(b, &group),
				 member(b, &group) };
	struct qp *outsider = member(b, &other), *sender = members[0];

	/* Attaching twice counts once. */
	ok(ibv_attach_mcast(members[2]->qp, &group.gid, 0));
	for (int seed = 1; seed <= 3; seed++) {
		send_to(sender, &group, seed);
		for (size_t i = 0; i < ARRAY_SIZE(members); i++)
			expect_heard(members[i], sender, seed);
	}
	send_to(sender, &other, 4);
	expect_heard(outsider, sender, 4);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		expect_no_wc(members[i]->recv_cq);
}

static struct qp *blocking_member(struct endpoint *ep, const struct group *group)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = must(ibv_create_cq(ep->context, 4, NULL, NULL, 0)),
		.recv_cq = must(ibv_create_cq(ep->context, 4, NULL, NULL, 0)),
		.cap = { 4, 4, 1, 1, 0 },
		.qp_type = IBV_QPT_UD,
		.comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_CREATE_FLAGS,
		.pd = ep->pd,
		.create_flags = IBV_QP_CREATE_BLOCK_SELF_MCAST_LB,
	};
	struct qp *qp = qp_adopt(ep, must(ibv_create_qp_ex(ep->context, &init)), QP_OPTIONS());

	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		qp_move(qp, state);
	post_recv(qp, .length = KIB);
	ok(ibv_attach_mcast(qp->qp, &group->gid, 0));
	return qp;
}

TEST(a_qp_may_block_its_own_datagrams_and_no_others)
{
	struct group group = group_number(a, 8);
	struct qp *sender = blocking_member(a, &group), *beside = blocking_member(a, &group);
	struct qp *far = blocking_member(b, &group);

	send_to(sender, &group, 1);
	expect_heard(beside, sender, 1);
	expect_heard(far, sender, 1);
	send_to(far, &group, 2);
	expect_heard(sender, far, 2);
	expect_heard(beside, far, 2);
	expect_no_wc(sender->recv_cq);
	expect_no_wc(far->recv_cq);
}

TEST(the_netdev_is_in_the_group_while_any_qp_is)
{
	struct group group = group_number(a, 3);
	struct qp *sender = ready_qp(a), *first, *last;
	uint64_t sent = counter(a, "tx_multicast_packets");
	uint64_t received = counter(b, "rx_multicast_packets");

	expect(!netdev_has_joined(b, &group));
	first = member(b, &group);
	last = member(b, &group);
	ok(ibv_detach_mcast(first->qp, &group.gid, 0));
	expect(netdev_has_joined(b, &group));

	send_to(sender, &group, 1);
	expect_heard(last, sender, 1);
	expect_no_wc(first->recv_cq);
	expect_no_wc(sender->recv_cq);
	expect_eq(counter(a, "tx_multicast_packets"), sent + 1);
	expect_eq(counter(b, "rx_multicast_packets"), received + 1);

	ok(ibv_detach_mcast(last->qp, &group.gid, 0));
	expect(!netdev_has_joined(b, &group));
}

TEST(a_process_that_exits_leaves_the_group)
{
	struct group group = group_number(a, 4);
	int status;

	if (!fork()) {
		member(endpoint_open(b->device), &group);
		exit(!netdev_has_joined(b, &group));
	}
	expect(wait(&status) > 0 && !status);
	wait_until(!netdev_has_joined(b, &group));
}

TEST(wrong_uses_are_refused)
{
	struct group group = group_number(a, 5), other = group_number(a, 6);
	struct qp *qp = member(a, &group), *connected = qp_pair(a, b);

	expect_eq(ibv_attach_mcast(connected->qp, &group.gid, 0), EINVAL);
	expect_eq(ibv_attach_mcast(qp->qp, &b->gid, 0), EINVAL);
	expect_eq(ibv_detach_mcast(qp->qp, &other.gid, 0), EINVAL);
	expect_eq(ibv_destroy_qp(qp->qp), EBUSY);
}

TEST(limit_of_members)
{
	struct qp *sender = ready_qp(a), *members[64];
	struct group group = group_number(a, 7);

	expect_eq(b->limits.max_mcast_qp_attach, ARRAY_SIZE(members));
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		members[i] = member(b, &group);
	expect_eq(ibv_attach_mcast(ready_qp(b)->qp, &group.gid, 0), ENOMEM);
	send_to(sender, &group, 1);
	for (size_t i = 0; i < ARRAY_SIZE(members); i++)
		expect_heard(members[i], sender, 1);
}

/* Far more than one socket may join. */
TEST(limit_of_groups)
{
	struct qp *sender = ready_qp(a), *qp = ready_qp(b);
	struct group group;

	expect_eq(b->limits.max_mcast_grp, 8192);
	for (int i = 0; i < b->limits.max_mcast_grp; i++) {
		group = group_number(a, i);
		ok(ibv_attach_mcast(qp->qp, &group.gid, 0));
	}
	send_to(sender, &group, 1);
	expect_heard(qp, sender, 1);
	group = group_number(a, b->limits.max_mcast_grp);
	expect_eq(ibv_attach_mcast(qp->qp, &group.gid, 0), ENOMEM);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
