// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A process that abuses its rings harms its own QP, and reaches nothing else. */
#include <stdatomic.h>
#include <infiniband/zrocedv.h>

#include "abuse.h"
#include "common/mix.h"
#include "common/support.h"

/* A PD for the abuse on each device, and memory in another PD to keep from it. */
struct side {
	struct endpoint *ep;
	struct ibv_pd *pd;
	struct buffer *own, *secret;
};

static struct side open_side(struct endpoint *ep)
{
	struct side side = { .ep = ep, .pd = must(ibv_alloc_pd(ep->context)) };

	side.own = buffer_create(side.pd, LENGTH, ACCESS_ALL);
	side.secret = secret_create(ep);
	return side;
}

static struct qp *connect_sides(const struct side sides[2], enum ibv_qp_type type,
				struct ibv_srq *srq)
{
	struct qp_options options = *QP_OPTIONS(.type = type, .depth = 8, .sges = 4, .buffer = 0,
						.timeout = 12, .retries = 1, .rnr_retries = 1);
	struct qp *qp;

	options.pd = sides[0].pd;
	qp = qp_create_with(sides[0].ep, &options);
	options.pd = sides[1].pd;
	options.srq = srq;
	return qp_connect(qp, qp_create_with(sides[1].ep, &options));
}

static void disconnect(struct qp *qp)
{
	qp_destroy(qp->peer);
	qp_destroy(qp);
}

static struct zroce_sge some_sge(const struct side *side)
{
	const struct buffer *buf = rarely() ? side->secret : side->own;

	return (struct zroce_sge){ (uintptr_t)buf->data + random_below(LENGTH - 200),
				   random_below(256), buf->mr->lkey };
}

static void fill_send(void *slot, const struct qp *qp, const struct side sides[2])
{
	struct zroce_sge sge = some_sge(&sides[0]), remote = some_sge(&sides[1]);
	struct zroce_send_wqe *wqe = zrocedv_prep_write(slot, 1, random_below(16), &sge,
							remote.addr & -8, remote.lkey);
	uint32_t ah;

	wqe->opcode = random_below(rarely() ? 18 : 7);
	wqe->inline_length = random_below(70);
	if (qp->ah) {
		ok(zrocedv_query_ah(qp->ah, &ah));
		zrocedv_wqe_set_ud_addr(wqe, ah, qp->peer->qp->qp_num, TEST_QKEY);
		wqe->opcode = rarely() ? wqe->opcode : ZROCE_WR_SEND;
	}
	spoil(slot, sizeof(*wqe) + sizeof(sge), 3);
}

static void fill_recv(void *slot, const struct side *side)
{
	struct zroce_sge sge = some_sge(side);

	sge.length += 200;
	zrocedv_prep_recv(slot, 2, &sge);
	spoil(slot, sizeof(struct zroce_recv_wqe) + sizeof(sge), 3);
}

struct rings {
	struct qp *qp;
	const struct side *sides;
	struct zrocedv_wq sq, rq;
	struct zrocedv_cq cqs[2];
	atomic_bool done;
};

static void advance(const struct zrocedv_wq *wq)
{
	__atomic_fetch_add(&wq->control->tail, random_below(wq->slot_count + 1), __ATOMIC_SEQ_CST);
}

static void scribble(const struct rings *rings)
{
	void *controls[] = { rings->sq.control, rings->rq.control, rings->cqs[0].control,
			     rings->cqs[1].control };

	for (uint32_t i = 0; i < rings->sq.slot_count; i++)
		fill_send(zrocedv_wq_slot(&rings->sq, i), rings->qp, rings->sides);
	for (uint32_t i = 0; i < rings->rq.slot_count; i++)
		fill_recv(zrocedv_wq_slot(&rings->rq, i), &rings->sides[1]);
	if (rarely())
		noise(controls[random_below(ARRAY_SIZE(controls))],
		      sizeof(struct zroce_wq_control));
	if (rarely())
		noise(rings->cqs[random_below(2)].slots, rings->cqs[0].slot_count * 64);
}

static void *keep_scribbling(void *argument)
{
	struct rings *rings = argument;

	for (int turn = 1; !rings->done; turn++) {
		scribble(rings);
		if (turn % 16 == 0)
			usleep(10);
	}
	return NULL;
}

static void abuse(struct qp *qp, const struct side sides[2], bool racing)
{
	struct rings rings = { .qp = qp, .sides = sides };
	struct zrocedv_wq unused;
	pthread_t thread;

	ok(zrocedv_query_qp(qp->qp, &rings.sq, &unused));
	if (qp->peer->qp->srq)
		ok(zrocedv_query_srq(qp->peer->qp->srq, &rings.rq));
	else
		ok(zrocedv_query_qp(qp->peer->qp, &unused, &rings.rq));
	ok(zrocedv_query_cq(qp->send_cq, &rings.cqs[0]));
	ok(zrocedv_query_cq(qp->peer->recv_cq, &rings.cqs[1]));
	scribble(&rings);
	if (racing)
		ok(pthread_create(&thread, NULL, keep_scribbling, &rings));
	for (int i = 0; i < 4; i++) {
		advance(&rings.rq);
		advance(&rings.sq);
		ok(zrocedv_notify_qp(qp->qp));
		ok(zrocedv_notify_qp(qp->peer->qp));
		usleep(20);
	}
	rings.done = true;
	if (racing)
		ok(pthread_join(thread, NULL));
}

TEST_EACH(noise, abuses)
{
	struct side sides[] = { open_side(a), open_side(b) };
	struct ibv_srq_init_attr init = { .attr = { 8, 1 } };
	struct mix *bystander = mix_create(a, b, 17);
	uint64_t failures = counter(a, "req_cqe_error");
	const void *zeros = map_memory(LENGTH);

	pattern_fill(sides[0].own->data, LENGTH, 1);
	/* Go on until some requests have been good enough to run. */
	for (int round = 0; round < (test_quick ? 10 : 150) ||
			    !memcmp(sides[1].own->data, zeros, LENGTH); round++) {
		struct ibv_srq *srq = row->shared ? must(ibv_create_srq(sides[1].pd, &init)) : NULL;
		struct qp *qp = connect_sides(sides, row->type, srq);

		test_context("round %d", round);
		expect_that(round, <, 2000);
		abuse(qp, sides, row->racing);
		if (round % 10 == 0)
			mix_run(bystander, 1);
		disconnect(qp);
		if (srq)
			ok(ibv_destroy_srq(srq));
		expect_secret_kept(sides[0].secret, sides[0].own);
		expect_secret_kept(sides[1].secret, sides[1].own);
	}
	mix_finish(bystander);
	expect_that(counter(a, "req_cqe_error"), >, failures);
}

TEST(wild_tails)
{
	struct qp *qp = qp_pair(a, b), *other = qp_pair(a, b, .timeout = SHORT_TIMEOUT);
	struct zrocedv_wq sq, rq;

	ok(zrocedv_query_qp(qp->qp, &sq, &rq));
	sq.control->tail += sq.slot_count + 1;
	ok(zrocedv_notify_qp(qp->qp));
	expect_event(a, IBV_EVENT_QP_FATAL, qp->qp);

	expect_send_works(other, 1);
	ok(zrocedv_query_qp(other->peer->qp, &sq, &rq));
	rq.control->tail -= 1;
	post(other, .opcode = IBV_WR_SEND);
	expect_event(b, IBV_EVENT_QP_FATAL, other->peer->qp);
	expect(next_wc(other->send_cq).status != IBV_WC_SUCCESS);
	expect_no_wc(other->peer->recv_cq);
}

TEST(slot_changed_before_a_resend)
{
	struct qp *qp = qp_pair(a, b, .rnr_timer = 18);
	uint64_t refused = counter(b, "out_of_buffer");
	struct zrocedv_wq sq, rq;

	ok(zrocedv_query_qp(qp->qp, &sq, &rq));
	pattern_fill(qp->buf->data, 100, 1);
	post(qp, .opcode = IBV_WR_SEND, .id = 7, .length = 100);
	wait_until(counter(b, "out_of_buffer") > refused);
	noise(sq.slots, sq.slot_count * sq.slot_size);
	post_recv(qp->peer, .length = 100);
	expect_wc(qp->send_cq, 7, IBV_WC_SUCCESS);
	expect_pattern(qp->peer->buf->data, 100, 1);
}

static const struct {
	const char *name;
	enum ibv_wr_opcode opcode;
	int side;			/* whose secret the request names */
	enum ibv_wc_status status;
} trespasses[] = {
	{ "send_from", IBV_WR_SEND, 0, IBV_WC_LOC_PROT_ERR },
	{ "read_into", IBV_WR_RDMA_READ, 0, IBV_WC_LOC_PROT_ERR },
	{ "atomic_into", IBV_WR_ATOMIC_FETCH_AND_ADD, 0, IBV_WC_LOC_PROT_ERR },
	{ "receive_into", IBV_WR_SEND, 1, IBV_WC_REM_OP_ERR },
	{ "write_to", IBV_WR_RDMA_WRITE, 1, IBV_WC_REM_ACCESS_ERR },
	{ "read_from", IBV_WR_RDMA_READ, 1, IBV_WC_REM_ACCESS_ERR },
	{ "atomic_on", IBV_WR_ATOMIC_FETCH_AND_ADD, 1, IBV_WC_REM_ACCESS_ERR },
};

TEST_EACH(other_pd, trespasses)
{
	struct side sides[] = { open_side(a), open_side(b) };
	struct buffer *local = row->side == 0 ? sides[0].secret : sides[0].own;
	struct buffer *remote = row->side == 1 ? sides[1].secret : sides[1].own;
	struct qp *qp = connect_sides(sides, IBV_QPT_RC, NULL);

	post_recv(qp->peer, .local = remote, .length = 8);
	post(qp, .opcode = row->opcode, .local = local, .remote = remote, .length = 8,
	     .compare_add = 1);
	expect_wc(qp->send_cq, 0, row->status);
	expect_secret_kept(sides[0].secret, sides[0].own);
	expect_secret_kept(sides[1].secret, sides[1].own);
}

/* The device's first keys are the kernel's own, and take any address. */
TEST(kernel_keys)
{
	struct qp *qp = qp_pair(a, b, .type = IBV_QPT_UD, .buffer = 0);
	struct ibv_sge sge = { .addr = 0xffffffff81000000, .length = 8 };
	struct ibv_send_wr wr;

	build_send(qp, REQUEST(.opcode = IBV_WR_SEND), &wr, &sge);
	wr.num_sge = 1;
	for (sge.lkey = 0; sge.lkey < (test_quick ? 2 : 4) << 8; sge.lkey++) {
		test_context("key %#x", sge.lkey);
		ok(try_post_wr(qp, &wr));
		expect_wc(qp->send_cq, 0, IBV_WC_LOC_PROT_ERR);
		qp->qp->state = IBV_QPS_SQE;
		qp_move(qp, IBV_QPS_RTS);
	}
}

static void expect_only_known_fields(const struct zroce_cqe *cqe, const struct qp *qp,
				     uint32_t length)
{
	struct zroce_cqe known = {
		.wr_id = 7,
		.byte_len = cqe->byte_len ? length : 0,
		.qp_num = qp->qp->qp_num,
		.src_qp = cqe->src_qp ? qp->peer->qp->qp_num : 0,
		.status = cqe->status,
		.opcode = cqe->opcode,
		.wc_flags = cqe->wc_flags & ZROCE_WC_GRH,
		.sl = cqe->sl & 3,
		.vlan_id = cqe->vlan_id ? 0xffff : 0,
		.phase = 1,
	};

	expect_same(cqe, &known, sizeof(known));
}

static const struct {
	const char *name;
	enum ibv_qp_type type;
	uint32_t header;
} services[] = {
	{ "rc", IBV_QPT_RC, 0 }, { "uc", IBV_QPT_UC, 0 }, { "ud", IBV_QPT_UD, GRH_SIZE },
};

TEST_EACH(no_kernel_byte, services)
{
	struct qp *qp = qp_pair(a, b, .type = row->type);
	struct zrocedv_cq sends, receives;
	struct zrocedv_wq sq, rq;

	ok(zrocedv_query_qp(qp->qp, &sq, &rq));
	ok(zrocedv_query_cq(qp->send_cq, &sends));
	ok(zrocedv_query_cq(qp->peer->recv_cq, &receives));
	expect_zero(sq.slots, sq.slot_count * sq.slot_size);
	expect_zero(rq.slots, rq.slot_count * rq.slot_size);
	/* As far as the end of the mapping. */
	expect_zero(sends.slots, sends.slot_count * sends.slot_size +
		    (-(uintptr_t)(sends.slots + sends.slot_count) & (getpagesize() - 1)));

	post_recv(qp->peer, .id = 7, .length = KIB);
	post_recv(qp->peer, .id = 7, .length = KIB);
	post(qp, .opcode = IBV_WR_SEND, .id = 7, .length = 5);
	expect_wc(qp->send_cq, 7, IBV_WC_SUCCESS);
	expect_wc(qp->peer->recv_cq, 7, IBV_WC_SUCCESS);
	qp_move(qp->peer, IBV_QPS_ERR);
	expect_wc(qp->peer->recv_cq, 7, IBV_WC_WR_FLUSH_ERR);
	expect_only_known_fields(&sends.slots[0], qp, 5);
	expect_only_known_fields(&receives.slots[0], qp->peer, row->header + 5);
	expect_only_known_fields(&receives.slots[1], qp->peer, 0);
	/* An IPv4 header fills only the second half of a GRH. */
	expect_zero(qp->peer->buf->data, row->header / 2);
	expect_zero(qp->peer->buf->data + row->header, KIB);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
