// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What each failure of an RC request does to both ends, after the error classes
 * of the InfiniBand specification (volume 1, 9.9 and 11.6).
 */
#include "../lib/test.h"

#define GOOD_OFFSET	(30 * KIB)
#define LATE_OFFSET	(31 * KIB)
#define NO_EVENT	(-1)

#define OP(name)	(1 << IBV_WR_##name)
#define SENDS		(OP(SEND) | OP(SEND_WITH_IMM))
#define WRITES		(OP(RDMA_WRITE) | OP(RDMA_WRITE_WITH_IMM))
#define ATOMICS		(OP(ATOMIC_CMP_AND_SWP) | OP(ATOMIC_FETCH_AND_ADD))
#define FETCHES		(OP(RDMA_READ) | ATOMICS)
#define REMOTE		(WRITES | FETCHES)

enum { GOOD = 1, BAD, LATE, RECEIVE, SPARE };

/* A sound request and its receive, until a fault spoils them. */
struct scene {
	struct qp *qp;
	struct request request, receive;
};

struct fault {
	const char *name;
	unsigned int opcodes;
	void (*spoil)(struct scene *scene);
	enum ibv_wc_status status;
	int event;			/* at the responder, if no receive is in use */
	enum ibv_wc_status receive;	/* if one is */
};

static unsigned int right_for(enum ibv_wr_opcode opcode)
{
	if (1 << opcode & ATOMICS)
		return IBV_ACCESS_REMOTE_ATOMIC;
	return opcode == IBV_WR_RDMA_READ ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
}

/* Another region over the QP's buffer. */
static struct ibv_mr *alias(struct qp *qp, size_t offset, size_t length, unsigned int access)
{
	return must(ibv_reg_mr(qp->ep->pd, qp->buf->data + offset, length, access));
}

static struct ibv_mr *foreign(struct qp *qp)
{
	struct ibv_pd *pd = must(ibv_alloc_pd(qp->ep->context));

	return must(ibv_reg_mr(pd, qp->buf->data, qp->buf->length, ACCESS_ALL));
}

static uint32_t dead_key(struct qp *qp)
{
	struct ibv_mr *mr = alias(qp, 0, qp->buf->length, ACCESS_ALL);
	uint32_t key = mr->rkey;

	ok(ibv_dereg_mr(mr));
	return key;
}

static void rkey_unknown(struct scene *s)
{
	s->request.rkey = 0xfffffe01;
}

static void rkey_wrong_tag(struct scene *s)
{
	s->request.rkey = ibv_inc_rkey(s->qp->peer->buf->mr->rkey);
}

static void rkey_dead(struct scene *s)
{
	s->request.rkey = dead_key(s->qp->peer);
}

static void rkey_foreign(struct scene *s)
{
	s->request.rkey = foreign(s->qp->peer)->rkey;
}

static void remote_too_early(struct scene *s)
{
	s->request.rkey = alias(s->qp->peer, 1, 16 * KIB, ACCESS_ALL)->rkey;
}

static void remote_too_long(struct scene *s)
{
	s->request.rkey = alias(s->qp->peer, 0, s->request.length - 1, ACCESS_ALL)->rkey;
}

static void remote_wraps(struct scene *s)
{
	s->request.remote_offset = -(uintptr_t)s->qp->peer->buf->data - 8;
}

static void region_lacks_right(struct scene *s)
{
	unsigned int access = ACCESS_ALL & ~right_for(s->request.opcode);

	s->request.rkey = alias(s->qp->peer, 0, 16 * KIB, access)->rkey;
}

static void qp_lacks_right(struct scene *s)
{
	struct ibv_qp_attr attr = {
		.qp_access_flags = ACCESS_REMOTE & ~right_for(s->request.opcode),
	};

	ok(ibv_modify_qp(s->qp->peer->qp, &attr, IBV_QP_ACCESS_FLAGS));
}

static void reconnect(struct qp *qp)
{
	qp_move(qp, IBV_QPS_RESET);
	qp_move(qp->peer, IBV_QPS_RESET);
	qp_connect(qp, qp->peer);
}

static void responder_takes_no_reads(struct scene *s)
{
	s->qp->peer->options.rd_atomic = 0;
	reconnect(s->qp);
}

static void misaligned(struct scene *s)
{
	s->request.remote_offset = 4;
}

static void invalidates_a_user_region(struct scene *s)
{
	s->request.imm = s->qp->peer->buf->mr->rkey;
}

static void receive_too_short(struct scene *s)
{
	s->receive.length = s->request.length - 1;
}

static void receive_without_sges(struct scene *s)
{
	s->receive.length = 0;
}

static void receive_key_dead(struct scene *s)
{
	s->receive.lkey = dead_key(s->qp->peer);
}

static void receive_key_foreign(struct scene *s)
{
	s->receive.lkey = foreign(s->qp->peer)->lkey;
}

static void receive_read_only(struct scene *s)
{
	s->receive.lkey = alias(s->qp->peer, 0, 16 * KIB, 0)->lkey;
}

static void receive_outside_region(struct scene *s)
{
	s->receive.lkey = alias(s->qp->peer, 1, 16 * KIB, ACCESS_ALL)->lkey;
}

static void lkey_dead(struct scene *s)
{
	s->request.lkey = dead_key(s->qp);
}

static void lkey_foreign(struct scene *s)
{
	s->request.lkey = foreign(s->qp)->lkey;
}

static void local_too_early(struct scene *s)
{
	s->request.lkey = alias(s->qp, 1, 16 * KIB, ACCESS_ALL)->lkey;
}

static void local_too_long(struct scene *s)
{
	s->request.lkey = alias(s->qp, 0, s->request.length - 1, ACCESS_ALL)->lkey;
}

static void local_read_only(struct scene *s)
{
	s->request.lkey = alias(s->qp, 0, 16 * KIB, 0)->lkey;
}

static void atomic_too_short(struct scene *s)
{
	s->request.length = 4;
}

#define FAULT(spoil, opcodes, ...) { #spoil, opcodes, spoil, __VA_ARGS__ }
#define DENIED IBV_WC_REM_ACCESS_ERR, IBV_EVENT_QP_ACCESS_ERR, IBV_WC_LOC_ACCESS_ERR
#define INVALID(event) IBV_WC_REM_INV_REQ_ERR, event, 0
#define SHORT_RECEIVE IBV_WC_REM_INV_REQ_ERR, NO_EVENT, IBV_WC_LOC_LEN_ERR
#define BAD_RECEIVE IBV_WC_REM_OP_ERR, NO_EVENT, IBV_WC_LOC_PROT_ERR
#define LOCAL(status) status, NO_EVENT, 0

static const struct fault faults[] = {
	FAULT(rkey_unknown, REMOTE, DENIED),
	FAULT(rkey_wrong_tag, REMOTE, DENIED),
	FAULT(rkey_dead, REMOTE, DENIED),
	FAULT(rkey_foreign, REMOTE, DENIED),
	FAULT(remote_too_early, REMOTE, DENIED),
	FAULT(remote_too_long, REMOTE, DENIED),
	FAULT(remote_wraps, REMOTE, DENIED),
	FAULT(region_lacks_right, REMOTE, DENIED),
	FAULT(invalidates_a_user_region, OP(SEND_WITH_INV), DENIED),
	FAULT(qp_lacks_right, REMOTE, INVALID(IBV_EVENT_QP_REQ_ERR)),
	FAULT(responder_takes_no_reads, FETCHES, INVALID(IBV_EVENT_QP_REQ_ERR)),
	FAULT(misaligned, ATOMICS, INVALID(IBV_EVENT_QP_ACCESS_ERR)),
	FAULT(receive_too_short, SENDS, SHORT_RECEIVE),
	FAULT(receive_without_sges, SENDS, SHORT_RECEIVE),
	FAULT(receive_key_dead, SENDS, BAD_RECEIVE),
	FAULT(receive_key_foreign, SENDS, BAD_RECEIVE),
	FAULT(receive_read_only, SENDS, BAD_RECEIVE),
	FAULT(receive_outside_region, SENDS, BAD_RECEIVE),
	FAULT(lkey_dead, SENDS | REMOTE, LOCAL(IBV_WC_LOC_PROT_ERR)),
	FAULT(lkey_foreign, SENDS | REMOTE, LOCAL(IBV_WC_LOC_PROT_ERR)),
	FAULT(local_too_early, SENDS | REMOTE, LOCAL(IBV_WC_LOC_PROT_ERR)),
	FAULT(local_too_long, SENDS | REMOTE, LOCAL(IBV_WC_LOC_PROT_ERR)),
	FAULT(local_read_only, FETCHES, LOCAL(IBV_WC_LOC_PROT_ERR)),
	FAULT(atomic_too_short, ATOMICS, LOCAL(IBV_WC_LOC_LEN_ERR)),
};

/* The bad request between two good ones. Only the first asks for a completion. */
static void post_sandwich(struct scene *s)
{
	struct ibv_send_wr wrs[3];
	struct ibv_sge sges[3];

	build_send(s->qp, REQUEST(.opcode = IBV_WR_SEND, .id = GOOD, .length = 64,
				  .offset = GOOD_OFFSET), &wrs[0], &sges[0]);
	build_send(s->qp, &s->request, &wrs[1], &sges[1]);
	build_send(s->qp, REQUEST(.opcode = IBV_WR_SEND, .id = LATE, .length = 64, .quiet = true),
		   &wrs[2], &sges[2]);
	wrs[0].next = &wrs[1];
	wrs[1].next = &wrs[2];

	post_recv(s->qp, .id = SPARE);
	post_recv(s->qp->peer, .id = GOOD, .length = 64, .offset = GOOD_OFFSET);
	ok(try_post_recv(s->qp->peer, &s->receive));
	post_recv(s->qp->peer, .id = SPARE, .length = 64, .offset = LATE_OFFSET);
	ok(try_post_wr(s->qp, wrs));
}

static void check_requester(struct scene *s, const struct fault *fault)
{
	struct qp *qp = s->qp;

	expect_wc(qp->send_cq, GOOD, IBV_WC_SUCCESS);
	expect_eq(expect_wc(qp->send_cq, BAD, fault->status).qp_num, qp->qp->qp_num);
	expect_wc(qp->send_cq, LATE, IBV_WC_WR_FLUSH_ERR);
	expect_wc(qp->recv_cq, SPARE, IBV_WC_WR_FLUSH_ERR);
	expect_eq(qp_state(qp), IBV_QPS_ERR);
	expect_no_wc(qp->send_cq);
	expect_no_event(qp->ep);
}

/* A WRITE takes its receive with its last packet, but is refused at its first. */
static bool receive_in_use(const struct scene *s)
{
	if (s->request.opcode == IBV_WR_RDMA_WRITE_WITH_IMM)
		return s->request.length <= mtu_bytes(s->qp->ep->mtu);
	return takes_receive(s->request.opcode);
}

static void check_responder(struct scene *s, const struct fault *fault)
{
	bool by_completion = fault->receive && receive_in_use(s);
	bool fails = by_completion || fault->event != NO_EVENT;
	struct qp *qp = s->qp->peer;

	expect_wc(qp->recv_cq, GOOD, IBV_WC_SUCCESS);
	if (fails) {
		expect_wc(qp->recv_cq, RECEIVE,
			  by_completion ? fault->receive : IBV_WC_WR_FLUSH_ERR);
		expect_wc(qp->recv_cq, SPARE, IBV_WC_WR_FLUSH_ERR);
	}
	if (fails && !by_completion)
		expect_event(qp->ep, fault->event, qp->qp);
	expect_eq(qp_state(qp), fails ? IBV_QPS_ERR : IBV_QPS_RTS);
	expect_no_wc(qp->recv_cq);
	expect_no_event(qp->ep);
}

static void check_memory(struct scene *s, const struct fault *fault)
{
	uint8_t *remote = s->qp->peer->buf->data;
	size_t spared = 0;

	/* These show only at the last packet, after the receive has taken the others. */
	if (fault->spoil == receive_too_short || fault->spoil == invalidates_a_user_region)
		spared = s->receive.length;
	expect_zero(remote + spared, GOOD_OFFSET - spared);
	expect_same(remote + GOOD_OFFSET, s->qp->buf->data + GOOD_OFFSET, 64);
	expect_zero(remote + LATE_OFFSET, 64);
	expect_pattern(s->qp->buf->data, s->qp->buf->length, 1);
}

static void play(struct qp *qp, const struct fault *fault, int opcode, size_t length)
{
	struct scene scene = {
		.qp = qp,
		.request = { .opcode = opcode, .id = BAD, .length = length, .quiet = true,
			     .compare_add = opcode == IBV_WR_ATOMIC_FETCH_AND_ADD, .swap = 1 },
		.receive = { .id = RECEIVE, .length = length },
	};

	test_context("opcode %d of %zu bytes", opcode, length);
	pattern_fill(qp->buf->data, qp->buf->length, 1);
	fault->spoil(&scene);
	post_sandwich(&scene);
	check_requester(&scene, fault);
	check_responder(&scene, fault);
	check_memory(&scene, fault);
}

TEST_EACH(fails, faults)
{
	for (int opcode = 0; opcode <= IBV_WR_SEND_WITH_INV; opcode++) {
		if (!(row->opcodes & 1 << opcode))
			continue;
		play(qp_pair(a, b), row, opcode, 1 << opcode & ATOMICS ? 8 : 64);
		if (!(1 << opcode & ATOMICS) && !test_quick)
			play(qp_pair(a, b), row, opcode, 9000);
	}
}

/* The specification checks no key for no bytes, and UCX counts on that. */
TEST(empty_requests_need_no_key)
{
	const int opcodes[] = { IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_READ };
	struct qp *qp = qp_pair(a, b);

	post_recv(qp->peer, .id = RECEIVE);
	for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++) {
		struct ibv_send_wr wr = {
			.wr_id = i,
			.opcode = opcodes[i],
			.send_flags = IBV_SEND_SIGNALED,
		};

		ok(try_post_wr(qp, &wr));
		expect_wc(qp->send_cq, i, IBV_WC_SUCCESS);
	}
	expect_eq(expect_wc(qp->peer->recv_cq, RECEIVE, IBV_WC_SUCCESS).byte_len, 0);
}

/* The specification leaves it open; what matters is that the READ does not hang. */
TEST(a_read_depth_of_zero_counts_as_one)
{
	expect_transfer(qp_connect(qp_create(a, .rd_atomic = 0), qp_create(b)),
			.opcode = IBV_WR_RDMA_READ, .length = 9000);
}

TEST(a_bad_last_sge_stops_the_whole_message)
{
	struct qp *qp = qp_pair(a, b, .sges = 2);
	struct ibv_send_wr wr;
	struct ibv_sge sges[2];

	pattern_fill(qp->buf->data, qp->buf->length, 1);
	build_send(qp, REQUEST(.opcode = IBV_WR_RDMA_WRITE, .length = 16 * KIB), &wr, sges);
	sges[wr.num_sge++] = buffer_sge(qp->buf, qp->buf->length, 1);
	ok(try_post_wr(qp, &wr));
	expect_wc(qp->send_cq, 0, IBV_WC_LOC_PROT_ERR);
	expect_zero(qp->peer->buf->data, qp->peer->buf->length);
}

/* A READ that was asked for before the bad request still gets its data. */
TEST(replies_come_before_the_nak)
{
	struct qp *qp = qp_pair(a, b, .buffer = 256 * KIB);
	struct ibv_send_wr read, write;
	struct ibv_sge sges[2];

	pattern_fill(qp->peer->buf->data, 256 * KIB, 1);
	build_send(qp, REQUEST(.opcode = IBV_WR_RDMA_READ, .id = GOOD, .length = 256 * KIB), &read,
		   &sges[0]);
	build_send(qp, REQUEST(.opcode = IBV_WR_RDMA_WRITE, .id = BAD, .length = 8,
			       .remote_offset = MIB), &write, &sges[1]);
	read.next = &write;
	ok(try_post_wr(qp, &read));
	expect_wc(qp->send_cq, GOOD, IBV_WC_SUCCESS);
	expect_wc(qp->send_cq, BAD, IBV_WC_REM_ACCESS_ERR);
	expect_pattern(qp->buf->data, 256 * KIB, 1);
}

TEST(a_failed_pair_works_again_after_reset)
{
	struct qp *qp = qp_pair(a, b);

	post(qp, .opcode = IBV_WR_RDMA_WRITE, .id = BAD, .length = 8, .remote_offset = MIB);
	expect_wc(qp->send_cq, BAD, IBV_WC_REM_ACCESS_ERR);
	expect_event(b, IBV_EVENT_QP_ACCESS_ERR, qp->peer->qp);
	reconnect(qp);
	expect_transfer(qp, .opcode = IBV_WR_SEND, .length = 9000);
	expect_transfer(qp->peer, .opcode = IBV_WR_RDMA_READ, .length = 9000);
}

/* rxe does the same, so programs that were written for it may count on this. */
TEST(an_atomic_uses_8_bytes_of_a_longer_buffer)
{
	struct qp *qp = qp_pair(a, b);

	memset(qp->buf->data, 0xff, 9);
	post(qp, .opcode = IBV_WR_ATOMIC_FETCH_AND_ADD, .length = 9, .compare_add = 1);
	expect_eq(expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS).byte_len, 8);
	expect_zero(qp->buf->data, 8);
	expect_eq(qp->buf->data[8], 0xff);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
