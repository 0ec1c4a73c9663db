// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <arpa/inet.h>

#include "mix.h"

#define SLOT		(40 * KIB)
#define MAX_INLINE	64

static const enum ibv_wr_opcode opcodes[] = {
	IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_WRITE_WITH_IMM,
	IBV_WR_RDMA_READ, IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_ATOMIC_CMP_AND_SWP,
};

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

static uint64_t draw(struct mix_stream *s, uint64_t limit)
{
	return random_next(&s->random) % limit;
}

static size_t draw_length(struct mix_stream *s)
{
	switch (draw(s, 4)) {
	case 0:
		return draw(s, MAX_INLINE + 1);
	case 1:
		return (1 + draw(s, 3)) * mtu_bytes(s->qp->ep->mtu) + draw(s, 7) - 3;
	case 2:
		return draw(s, 8 * KIB);
	default:
		return draw(s, SLOT - 1);
	}
}

/* An atomic that ran twice, or never, changes what all later ones find. */
static void plan_atomic(struct mix_stream *s, struct mix_request *r, struct request *request)
{
	r->seed = s->model;
	request->remote = s->word;
	request->remote_offset = 0;
	request->length = sizeof(uint64_t);
	if (r->opcode == IBV_WR_ATOMIC_FETCH_AND_ADD) {
		request->compare_add = random_next(&s->random);
		s->model += request->compare_add;
		return;
	}
	request->compare_add = s->model + !draw(s, 4);
	request->swap = random_next(&s->random);
	if (request->compare_add == s->model)
		s->model = request->swap;
}

static void plan_transfer(struct mix_stream *s, struct mix_request *r, struct request *request)
{
	bool read = r->opcode == IBV_WR_RDMA_READ;

	r->seed = random_next(&s->random);
	request->length = draw_length(s);
	request->imm = r->seed;
	if (!read && request->length <= MAX_INLINE && draw(s, 2))
		request->flags |= IBV_SEND_INLINE;
	pattern_fill((read ? s->remote : s->local)->data + request->offset, request->length,
		     r->seed);
}

static struct request plan(struct mix_stream *s, uint64_t id)
{
	struct mix_request *r = &s->requests[id % MIX_DEPTH];
	size_t offset = id % MIX_DEPTH * SLOT;
	struct request request = {
		.opcode = opcodes[draw(s, ARRAY_SIZE(opcodes))],
		.id = id,
		.flags = draw(s, 16) ? 0 : IBV_SEND_FENCE,
		.quiet = !draw(s, 3),
		.local = s->local,
		.offset = offset,
		.remote = s->remote,
		.remote_offset = offset,
	};

	/* No late copy of the slot's last request has been placed since it completed. */
	expect_zero(s->local->data + offset, r->length);
	expect_zero(s->remote->data + offset, r->length);
	r->opcode = request.opcode;
	if (is_atomic(r->opcode))
		plan_atomic(s, r, &request);
	else
		plan_transfer(s, r, &request);
	r->length = request.length;
	return request;
}

static const char *post_chain(struct mix_stream *s, unsigned int count)
{
	struct ibv_send_wr wrs[MIX_DEPTH];
	struct ibv_sge sges[MIX_DEPTH];

	for (unsigned int i = 0; i < count; i++) {
		struct request request = plan(s, s->posted++);

		if (takes_receive(request.opcode) &&
		    try_post_recv(s->qp->peer, REQUEST(.id = request.id, .local = s->remote,
						       .offset = request.offset, .length = SLOT)))
			return "a receive was refused";
		request.quiet &= i < count - 1;
		build_send(s->qp, &request, &wrs[i], &sges[i]);
		if (i)
			wrs[i - 1].next = &wrs[i];
	}
	return try_post_wr(s->qp, wrs) ? "a request was refused" : NULL;
}

static void check_receive(struct mix_stream *s, const struct mix_request *r)
{
	struct ibv_wc wc = expect_wc(s->qp->peer->recv_cq, s->checked, IBV_WC_SUCCESS);

	expect_eq(wc.byte_len, r->length);
	expect_eq(!!(wc.wc_flags & IBV_WC_WITH_IMM), r->opcode != IBV_WR_SEND);
	if (r->opcode != IBV_WR_SEND)
		expect_eq(ntohl(wc.imm_data), (uint32_t)r->seed);
}

/* Both buffers are reused at once, while copies of the packets may still be under way. */
static void check_next(struct mix_stream *s)
{
	const struct mix_request *r = &s->requests[s->checked % MIX_DEPTH];
	uint8_t *remote = s->remote->data + s->checked % MIX_DEPTH * SLOT;
	uint8_t *local = s->local->data + s->checked % MIX_DEPTH * SLOT;
	uint8_t *target = r->opcode == IBV_WR_RDMA_READ || is_atomic(r->opcode) ? local : remote;

	test_context("request %lu of QP %u: opcode %d, %zu bytes", s->checked, s->qp->qp->qp_num,
		     r->opcode, r->length);
	if (takes_receive(r->opcode))
		check_receive(s, r);
	if (is_atomic(r->opcode))
		expect_same(target, &r->seed, sizeof(r->seed));
	else
		expect_pattern(target, r->length, r->seed);
	expect_zero(target + r->length, 1);
	memset(local, 0, r->length);
	memset(remote, 0, r->length);
	s->checked++;
}

static const char *reap(struct mix *mix, struct mix_stream *s)
{
	struct ibv_wc wc;
	int polled;

	while ((polled = ibv_poll_cq(s->qp->send_cq, 1, &wc)) > 0) {
		if (wc.status)
			return ibv_wc_status_str(wc.status);
		expect(wc.wr_id >= s->checked && wc.wr_id < s->posted);
		for (; s->checked <= wc.wr_id; mix->checked++)
			check_next(s);
	}
	return polled ? "polling failed" : NULL;
}

/* Return: whether anything is outstanding, once a request has completed or failed. */
static bool step(struct mix *mix, bool posting)
{
	uint64_t before = mix->checked;

	for (struct wait wait = {};; wait_turn(&wait, "a request of the mix to complete")) {
		bool busy = false;

		for (struct mix_stream *s = mix->streams; s < mix->streams + 2 * MIX_QPS; s++) {
			unsigned int room = MIX_DEPTH - (s->posted - s->checked);

			if (posting && room >= MIX_DEPTH / 2)
				mix->error = post_chain(s, 1 + draw(s, MIX_DEPTH / 2));
			mix->error = mix->error ?: reap(mix, s);
			if (mix->error)
				return false;
			busy |= s->posted != s->checked;
		}
		if (!busy || mix->checked != before)
			return busy;
	}
}

static void open_stream(struct mix_stream *s, struct qp *qp)
{
	s->qp = qp;
	s->local = buffer_create(qp->ep->pd, MIX_DEPTH * SLOT, IBV_ACCESS_LOCAL_WRITE);
	s->remote = buffer_create(qp->peer->ep->pd, MIX_DEPTH * SLOT, ACCESS_ALL);
	s->word = qp->peer->buf;
	s->random = random_below(UINT64_MAX);
}

struct mix *mix_create(struct endpoint *a, struct endpoint *b, uint8_t timeout)
{
	static const uint8_t rd_atomic[MIX_QPS] = { 16, 4, 1 };
	struct mix *mix = must(calloc(1, sizeof(*mix)));

	for (int i = 0; i < MIX_QPS; i++) {
		/* Every PSN wraps early in the run. */
		struct qp *qp = qp_pair(a, b, .depth = MIX_DEPTH, .max_inline = MAX_INLINE,
					.buffer = sizeof(uint64_t), .timeout = timeout,
					.rd_atomic = rd_atomic[i],
					.psn = 0xffffff - random_below(200));

		open_stream(&mix->streams[2 * i], qp);
		open_stream(&mix->streams[2 * i + 1], qp->peer);
	}
	return mix;
}

static void expect_no_error(const struct mix *mix)
{
	if (mix->error)
		fail("after %lu requests: %s", mix->checked, mix->error);
}

void mix_run(struct mix *mix, uint64_t requests)
{
	for (uint64_t goal = mix->checked + requests; mix->checked < goal; expect_no_error(mix))
		step(mix, true);
}

void mix_finish(struct mix *mix)
{
	expect_no_error(mix);
	while (step(mix, false))
		;
	expect_no_error(mix);
	for (struct mix_stream *s = mix->streams; s < mix->streams + 2 * MIX_QPS; s++) {
		expect_same(s->word->data, &s->model, sizeof(s->model));
		expect_no_wc(s->qp->recv_cq);
		expect_eq(qp_state(s->qp), IBV_QPS_RTS);
	}
}

static void *keep_going(void *argument)
{
	struct mix *mix = argument;

	while (!mix->stopping && !mix->error)
		step(mix, true);
	mix->ended = true;
	return NULL;
}

void mix_start(struct mix *mix)
{
	uint64_t before = mix->checked;

	mix->stopping = false;
	mix->ended = false;
	ok(pthread_create(&mix->thread, NULL, keep_going, mix));
	wait_until(mix->checked > before + MIX_DEPTH || mix->ended);
	if (mix->ended)
		expect_no_error(mix);
}

void mix_stop(struct mix *mix)
{
	mix->stopping = true;
	ok(pthread_join(mix->thread, NULL));
}
