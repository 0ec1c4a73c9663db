// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Each allocation of a verb fails in turn. The verb then either copes or gives
 * an error, and what existed before still works. Leaks are left to kmemleak.
 */
#include <fcntl.h>
#include <infiniband/zrocedv.h>

#include "faults/common/support.h"

struct scene {
	struct endpoint *a;
	struct qp *qp, *fresh, *datagram;
	struct ibv_srq *srq;
	struct buffer *spare;
	void *made;
};

static bool keep(struct scene *s, void *made)
{
	s->made = made;
	return made;
}

static bool open_device(struct scene *s)
{
	return keep(s, ibv_open_device(s->a->context->device));
}

static void close_device(struct scene *s)
{
	ok(ibv_close_device(s->made));
}

static bool create_cq(struct scene *s)
{
	return keep(s, ibv_create_cq(s->a->context, 100, NULL, NULL, 0));
}

static void destroy_cq(struct scene *s)
{
	ok(ibv_destroy_cq(s->made));
}

static bool create_srq(struct scene *s)
{
	return keep(s, ibv_create_srq(s->a->pd, &(struct ibv_srq_init_attr){ .attr = { 8, 1 } }));
}

static void destroy_srq(struct scene *s)
{
	ok(ibv_destroy_srq(s->made));
}

static bool create_qp(struct scene *s)
{
	return keep(s, ibv_create_qp(s->a->pd, &(struct ibv_qp_init_attr){
		.send_cq = s->fresh->send_cq, .recv_cq = s->fresh->recv_cq,
		.cap = { 8, 8, 1, 1, 0 }, .qp_type = IBV_QPT_RC }));
}

static void destroy_qp(struct scene *s)
{
	ok(ibv_destroy_qp(s->made));
}

static bool reg_mr(struct scene *s)
{
	return keep(s, ibv_reg_mr(s->a->pd, s->spare->data, s->spare->length, ACCESS_ALL));
}

static void dereg_mr(struct scene *s)
{
	ok(ibv_dereg_mr(s->made));
}

static bool alloc_mw(struct scene *s)
{
	return keep(s, ibv_alloc_mw(s->a->pd, IBV_MW_TYPE_2));
}

static void dealloc_mw(struct scene *s)
{
	ok(ibv_dealloc_mw(s->made));
}

static bool create_ah(struct scene *s)
{
	struct ibv_ah_attr route = endpoint_route(s->a, &s->qp->peer->ep->gid);

	return keep(s, ibv_create_ah(s->a->pd, &route));
}

static void destroy_ah(struct scene *s)
{
	ok(ibv_destroy_ah(s->made));
}

static bool create_counter(struct scene *s)
{
	return keep(s, zrocedv_create_counter(s->a->context));
}

static const union ibv_gid group = { .raw = { [10] = 0xff, 0xff, 239, 1, 2, 3 } };

static bool attach_mcast(struct scene *s)
{
	return !ibv_attach_mcast(s->datagram->qp, &group, 0);
}

static void detach_mcast(struct scene *s)
{
	ok(ibv_detach_mcast(s->datagram->qp, &group, 0));
}

/* A move that fails leaves the QP where it was, so the next attempt starts there. */
static bool connect_qp(struct scene *s)
{
	for (enum ibv_qp_state state = s->fresh->qp->state + 1; state <= IBV_QPS_RTS; state++) {
		struct ibv_qp_attr attr;

		if (ibv_modify_qp(s->fresh->qp, &attr, qp_transition(s->fresh, state, &attr)))
			return false;
	}
	return true;
}

static void use_and_reset_qp(struct scene *s)
{
	qp_restart(s->fresh->peer);
	expect_send_works(s->fresh, 100);
	qp_move(s->fresh, IBV_QPS_RESET);
}

static bool resize_cq(struct scene *s)
{
	return !ibv_resize_cq(s->qp->send_cq, s->qp->send_cq->cqe > 100 ? 64 : 200);
}

static bool resize_srq(struct scene *s)
{
	static uint32_t size = 8;

	size ^= 8 ^ 64;
	return !ibv_modify_srq(s->srq, &(struct ibv_srq_attr){ .max_wr = size }, IBV_SRQ_MAX_WR);
}

/* To the same place, so that it works whichever way this ends. */
static bool rereg_mr(struct scene *s)
{
	struct buffer *buf = s->qp->buf;

	return !ibv_rereg_mr(buf->mr, IBV_REREG_MR_CHANGE_TRANSLATION, NULL, buf->data,
			     buf->length, 0);
}

static const struct verb {
	const char *name;
	bool (*attempt)(struct scene *s);
	void (*undo)(struct scene *s);
} verbs[] = {
	{ "open_device", open_device, close_device },
	{ "create_cq", create_cq, destroy_cq },
	{ "create_srq", create_srq, destroy_srq },
	{ "create_qp", create_qp, destroy_qp },
	{ "reg_mr", reg_mr, dereg_mr },
	{ "alloc_mw", alloc_mw, dealloc_mw },
	{ "create_ah", create_ah, destroy_ah },
	{ "create_counter", create_counter, NULL },
	{ "attach_mcast", attach_mcast, detach_mcast },
	{ "modify_qp", connect_qp, use_and_reset_qp },
	{ "resize_cq", resize_cq, NULL },
	{ "resize_srq", resize_srq, NULL },
	{ "rereg_mr", rereg_mr, NULL },
};

static struct scene set_scene(struct endpoint *a, struct endpoint *b)
{
	struct scene s = { .a = a, .spare = buffer_create(a->pd, 16 * KIB, ACCESS_ALL) };

	expect(create_srq(&s));
	s.srq = s.made;
	s.qp = qp_connect(qp_create(a, .srq = s.srq), qp_create(b));
	s.datagram = qp_pair(a, b, .type = IBV_QPT_UD);
	s.fresh = qp_pair(a, b);
	qp_move(s.fresh, IBV_QPS_RESET);
	return s;
}

/* A completion and a receive wait in the scene's queues during the attempt. */
static void leave_work(struct scene *s)
{
	post(s->qp, .opcode = IBV_WR_RDMA_WRITE, .id = 1, .length = 8);
	post_recv(s->qp, .id = 2, .length = 100);
}

static void expect_work_intact(struct scene *s, unsigned int seed)
{
	expect_wc(s->qp->send_cq, 1, IBV_WC_SUCCESS);
	pattern_fill(s->qp->peer->buf->data, 100, seed);
	post(s->qp->peer, .opcode = IBV_WR_SEND, .length = 100);
	expect_wc(s->qp->peer->send_cq, 0, IBV_WC_SUCCESS);
	expect_wc(s->qp->recv_cq, 2, IBV_WC_SUCCESS);
	expect_pattern(s->qp->buf->data, 100, seed);
}

/* Return: whether there was an @nth allocation to fail. */
static bool with_failure(int fd, unsigned int nth, bool (*attempt)(struct scene *s),
			 struct scene *s, bool *succeeded)
{
	char text[16];

	expect(pwrite(fd, text, sprintf(text, "%u", nth), 0) > 0);
	*succeeded = attempt(s);
	expect(pread(fd, text, sizeof(text), 0) > 0 && pwrite(fd, "0", 1, 0) > 0);
	return text[0] == '0';
}

TEST_EACH(fails_cleanly, verbs)
{
	int fd = open("/proc/thread-self/fail-nth", O_RDWR);
	struct scene scene = set_scene(a, b);
	unsigned int nth = 0, errors = 0;
	bool struck, succeeded;

	expect(fd >= 0);
	do {
		test_context("allocation %u", ++nth);
		leave_work(&scene);
		struck = with_failure(fd, nth, row->attempt, &scene, &succeeded);
		errors += !succeeded;
		if (row->attempt == connect_qp && !succeeded)
			succeeded = connect_qp(&scene);
		if (succeeded && row->undo)
			row->undo(&scene);
		expect_work_intact(&scene, nth);
	} while (struck);
	expect(succeeded);
	note("%u allocations, %u of them needed", nth - 1, errors);
	expect(errors);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
