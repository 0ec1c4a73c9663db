// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* UC and UD: what they deliver, what they drop in silence, and what stops a send queue. */
#include <netinet/ip.h>
#include <netinet/ip6.h>

#include "../lib/test.h"

#define UDP_AND_BTH (8 + 12)
#define DETH_AND_ICRC (8 + 4)

static const struct operation connected[] = { UC_OPERATIONS };

static const struct {
	const char *name;
	enum ibv_qp_type type;
} types[] = {
	{ "uc", IBV_QPT_UC },
	{ "ud", IBV_QPT_UD },
};

/* The request succeeds at the sender, and the named counter of @ep owns up to it. */
static void expect_dropped(struct qp *qp, struct ibv_send_wr *wr, struct endpoint *ep,
			   const char *cause)
{
	uint64_t before = counter(ep, cause);

	ok(try_post_wr(qp, wr));
	expect_wc(qp->send_cq, wr->wr_id, IBV_WC_SUCCESS);
	wait_until(counter(ep, cause) > before);
	expect_no_wc(qp->peer->recv_cq);
	expect_no_event(qp->peer->ep);
	expect_eq(qp_state(qp), IBV_QPS_RTS);
	expect_eq(qp_state(qp->peer), IBV_QPS_RTS);
}

static struct ibv_send_wr *build(struct qp *qp, const struct request *request)
{
	static struct ibv_send_wr wr;
	static struct ibv_sge sge;

	pattern_fill(qp->buf->data, request->length, request->id);
	build_send(qp, request, &wr, &sge);
	return &wr;
}

#define SEND(qp, ...) build(qp, REQUEST(.opcode = IBV_WR_SEND, .length = 64, __VA_ARGS__))

TEST_EACH(uc_sizes, connected)
{
	transfer_each_size(qp_pair(a, b, .type = IBV_QPT_UC, .buffer = 264 * KIB), row->opcode,
			   test_quick ? 70 * KIB : 256 * KIB);
}

TEST_EACH(no_receive_drops_the_message, types)
{
	struct qp *qp = qp_pair(a, b, .type = row->type);

	expect_dropped(qp, SEND(qp), b, "out_of_buffer");
	expect_send_works(qp, 100);
}

TEST(uc_drops_a_bad_write)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UC);

	expect_dropped(qp, SEND(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 9000,
				.remote_offset = qp->buf->length - 8999), b, "rx_refused_requests");
	expect_zero(qp->peer->buf->data, qp->peer->buf->length);
	expect_transfer(qp, .opcode = IBV_WR_RDMA_WRITE_WITH_IMM, .length = 9000);
}

/* The next message takes the same receive, from its start. */
TEST(uc_drops_a_message_that_lost_a_packet)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UC, .mtu = IBV_MTU_256);

	for (int lost = 1; lost <= 3; lost++) {
		post_recv(qp->peer, .id = lost, .length = KIB);
		inject(a, "drop_packet", lost);
		expect_dropped(qp, SEND(qp, .length = 700), a, "tx_drop_injected");
		ok(try_post_wr(qp, SEND(qp, .id = lost, .length = 600)));
		expect_wc(qp->send_cq, lost, IBV_WC_SUCCESS);
		expect_eq(expect_wc(qp->peer->recv_cq, lost, IBV_WC_SUCCESS).byte_len, 600);
		expect_pattern(qp->peer->buf->data, 600, lost);
	}
}

TEST_EACH(a_short_receive_is_a_length_error, types)
{
	size_t room = row->type == IBV_QPT_UD ? GRH_SIZE + 63 : 63;
	struct qp *qp = qp_pair(a, b, .type = row->type);

	post_recv(qp->peer, .id = 1, .length = room);
	ok(try_post_wr(qp, SEND(qp, .id = 2)));
	expect_wc(qp->send_cq, 2, IBV_WC_SUCCESS);
	expect_wc(qp->peer->recv_cq, 1, IBV_WC_LOC_LEN_ERR);
	expect_zero(qp->peer->buf->data + room, KIB);
	if (row->type == IBV_QPT_UD)
		expect_send_works(qp, 64);
}

TEST_EACH(a_bad_receive_fails_the_receiver_alone, types)
{
	struct qp *qp = qp_pair(a, b, .type = row->type);

	post_recv(qp->peer, .id = 1, .length = KIB, .lkey = 0xfffffe01);
	post_recv(qp->peer, .id = 2, .length = KIB);
	ok(try_post_wr(qp, SEND(qp, .id = 3)));
	expect_wc(qp->send_cq, 3, IBV_WC_SUCCESS);
	expect_wc(qp->peer->recv_cq, 1, IBV_WC_LOC_PROT_ERR);
	expect_wc(qp->peer->recv_cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_eq(qp_state(qp->peer), IBV_QPS_ERR);
	expect_eq(qp_state(qp), IBV_QPS_RTS);
	expect_zero(qp->peer->buf->data, KIB);
}

TEST_EACH(a_bad_send_stops_only_the_send_queue, types)
{
	struct qp *qp = qp_pair(a, b, .type = row->type);

	ok(try_post_wr(qp, SEND(qp, .id = 1, .lkey = 0xfffffe01, .quiet = true)));
	ok(try_post_wr(qp, SEND(qp, .id = 2, .quiet = true)));
	expect_wc(qp->send_cq, 1, IBV_WC_LOC_PROT_ERR);
	expect_wc(qp->send_cq, 2, IBV_WC_WR_FLUSH_ERR);
	expect_eq(qp_state(qp), IBV_QPS_SQE);
	expect_send_works(qp->peer, 100);

	qp_move(qp, IBV_QPS_RTS);
	expect_send_works(qp, 100);
}

/* The specification allows either an immediate error or a completion. */
TEST_EACH(operations_of_rc_are_refused, types)
{
	const int opcodes[] = {
		IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD,
		row->type == IBV_QPT_UD ? IBV_WR_RDMA_WRITE : IBV_WR_SEND_WITH_INV,
	};

	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct qp *qp = qp_pair(a, b, .type = row->type);
		struct ibv_send_wr *wr = SEND(qp, .opcode = opcodes[i], .length = 8);

		if (!try_post_wr(qp, wr))
			expect_wc(qp->send_cq, 0, IBV_WC_LOC_QP_OP_ERR);
		expect_zero(qp->peer->buf->data, 8);
	}
}

TEST(ud_above_the_mtu_is_not_sent_and_the_qp_goes_on)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UD);

	expect_dropped(qp, SEND(qp, .length = mtu_bytes(a->mtu) + 1), a, "tx_drop_too_big");
	expect_send_works(qp, mtu_bytes(a->mtu));
}

static void set_qkey(struct qp *qp, uint32_t qkey)
{
	ok(ibv_modify_qp(qp->qp, &(struct ibv_qp_attr){ .qkey = qkey }, IBV_QP_QKEY));
}

static uint32_t qkey_violations(struct endpoint *ep)
{
	struct ibv_port_attr port;

	ok(ibv_query_port(ep->context, 1, &port));
	return port.qkey_viol_cntr;
}

TEST(ud_drops_a_wrong_qkey)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UD);
	uint32_t violations = qkey_violations(b);

	set_qkey(qp->peer, TEST_QKEY + 1);
	post_recv(qp->peer, .length = KIB);
	expect_dropped(qp, SEND(qp), b, "rx_drop_bad_qkey");
	expect_eq(qkey_violations(b), violations + 1);
	expect_zero(qp->peer->buf->data, KIB);
}

TEST(ud_qkey_with_its_top_bit_set_means_the_senders_own)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UD);
	struct ibv_send_wr *wr = SEND(qp);

	wr->wr.ud.remote_qkey = 0x80000005;
	post_recv(qp->peer, .id = 1, .length = KIB);
	ok(try_post_wr(qp, wr));
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	expect_wc(qp->peer->recv_cq, 1, IBV_WC_SUCCESS);

	set_qkey(qp, TEST_QKEY + 1);
	post_recv(qp->peer, .id = 2, .length = KIB);
	wr->wr.ud.remote_qkey = 0x80000000 | TEST_QKEY;
	expect_dropped(qp, wr, b, "rx_drop_bad_qkey");
}

TEST(ud_drops_what_has_no_ready_qp)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UD), *idle = qp_create(b, .type = IBV_QPT_UD);
	struct ibv_send_wr *wr = SEND(qp);

	wr->wr.ud.remote_qpn = 0xabcdef;
	expect_dropped(qp, wr, b, "rx_drop_no_qp");

	qp_move(idle, IBV_QPS_INIT);
	post_recv(idle, .length = KIB);
	wr->wr.ud.remote_qpn = idle->qp->qp_num;
	expect_dropped(qp, wr, b, "rx_drop_qp_state");
	expect_no_wc(idle->recv_cq);
}

TEST(ud_refuses_an_address_handle_of_another_pd)
{
	struct ibv_ah_attr route = endpoint_route(a, &b->gid);
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UD);

	qp->ah = must(ibv_create_ah(must(ibv_alloc_pd(a->context)), &route));
	if (!try_post_wr(qp, SEND(qp)))
		expect_wc(qp->send_cq, 0, IBV_WC_LOC_QP_OP_ERR);
}

static void expect_ipv4_header(struct qp *qp, const struct iphdr *ip, size_t length)
{
	expect(ip->version == 4 && ip->ihl == 5 && ip->protocol == IPPROTO_UDP);
	expect(ip->tos >> 2 == 0x1a && ip->ttl == 64);
	expect_eq(ntohs(ip->tot_len), sizeof(*ip) + length);
	expect_same(&ip->saddr, qp->ep->gid.raw + 12, 4);
	expect_same(&ip->daddr, qp->peer->ep->gid.raw + 12, 4);
}

static void expect_ipv6_header(struct qp *qp, const struct ip6_hdr *ip, size_t length)
{
	/* Without the ECN bits. */
	expect_eq(ntohl(ip->ip6_flow) & ~0x300000, 0x66812345);
	expect(ip->ip6_nxt == IPPROTO_UDP && ip->ip6_hlim == 64);
	expect_eq(ntohs(ip->ip6_plen), length);
	expect_same(&ip->ip6_src, &qp->ep->gid, 16);
	expect_same(&ip->ip6_dst, &qp->peer->ep->gid, 16);
}

/* Two of a size travel as one batch, yet each must get a header of its own length. */
TEST(ud_receives_the_ip_header_and_can_answer_from_it)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UD, .traffic_class = 0x68,
				.flow_label = 0x12345), *peer = qp->peer;
	struct ibv_send_wr *second = SEND(qp), first = *second;

	first.next = second;
	for (int i = 0; i < 2; i++)
		post_recv(peer, .id = i, .offset = i * KIB, .length = KIB);
	ok(try_post_wr(qp, &first));
	for (int i = 0; i < 2; i++) {
		struct ibv_wc wc = expect_wc(peer->recv_cq, i, IBV_WC_SUCCESS);
		void *grh = peer->buf->data + i * KIB;

		expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
		expect_eq(wc.sl & 3, a->ipv4 ? 2 : 1);
		if (a->ipv4)
			expect_ipv4_header(qp, grh + 20, UDP_AND_BTH + 64 + DETH_AND_ICRC);
		else
			expect_ipv6_header(qp, grh, UDP_AND_BTH + 64 + DETH_AND_ICRC);
		peer->ah = must(ibv_create_ah_from_wc(b->pd, &wc, grh, 1));
	}
	expect_send_works(peer, 100);
}

TEST(ud_chain_goes_to_many_destinations)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UD), *targets[4];
	struct ibv_send_wr wrs[8];
	struct ibv_sge sges[8];

	for (int i = 0; i < 4; i++)
		targets[i] = qp_pair(i & 2 ? a : b, a, .type = IBV_QPT_UD);
	for (int i = 0; i < 8; i++) {
		struct qp *target = targets[i % 4];

		pattern_fill(qp->buf->data + i * 64, 64, i);
		post_recv(target, .id = i, .offset = i * KIB, .length = KIB);
		build_send(target->peer, REQUEST(.opcode = IBV_WR_SEND, .local = qp->buf,
						 .offset = i * 64, .length = 64),
			   &wrs[i], &sges[i]);
		wrs[i].next = i < 7 ? &wrs[i + 1] : NULL;
	}
	ok(try_post_wr(qp, wrs));
	for (int i = 0; i < 8; i++) {
		expect_wc(targets[i % 4]->recv_cq, i, IBV_WC_SUCCESS);
		expect_pattern(targets[i % 4]->buf->data + i * KIB + GRH_SIZE, 64, i);
	}
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
