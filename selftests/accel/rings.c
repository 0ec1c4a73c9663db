// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Driving the rings with loads and stores, from a stand-in that can make no system call. */
#include <arpa/inet.h>
#include <signal.h>
#include <sys/socket.h>

#include "accel.h"

#define ROUNDS		100
#define INBOX		(SHARED_SIZE / 2)

/* Kernels run under strict seccomp, so they report by their result alone. */
static bool completes(const struct zrocedv_cq *cq, uint64_t id, struct zroce_cqe *cqe)
{
	enum zrocedv_result result;

	do
		result = zrocedv_cq_poll(cq, cqe);
	while (result == ZROCEDV_AGAIN);
	return result == ZROCEDV_OK && cqe->wr_id == id && cqe->status == IBV_WC_SUCCESS;
}

static struct zroce_sge piece(const struct rings *rings, size_t offset, uint32_t length)
{
	return (struct zroce_sge){ rings->memory.addr + offset, length, rings->memory.lkey };
}

static uint32_t length_in(int round)
{
	return 1 + round * round * 3;
}

static int ping(void *arg)
{
	const struct rings *rings = arg;
	uint8_t *out = (void *)(uintptr_t)rings->memory.addr, *in = out + INBOX;
	struct zroce_cqe cqe;

	for (int round = 0; round < ROUNDS; round++) {
		struct zroce_sge outbox = piece(rings, 0, length_in(round));
		struct zroce_sge inbox = piece(rings, INBOX, INBOX);

		pattern_fill(out, outbox.length, round);
		zrocedv_prep_recv(next_slot(&rings->rq), round, &inbox);
		ring_all(&rings->rq);
		zrocedv_prep_send(next_slot(&rings->sq), round, ZROCE_SEND_SIGNALED, &outbox);
		ring_all(&rings->sq);
		if (!completes(&rings->send_cq, round, &cqe))
			return 1;
		if (!completes(&rings->recv_cq, round, &cqe) || cqe.byte_len != outbox.length)
			return 2;
		pattern_fill(out, outbox.length, ROUNDS + round);
		if (memcmp(in, out, outbox.length))
			return 3;
	}
	return 0;
}

TEST(stand_in_plays_ping_pong_with_ordinary_verbs)
{
	struct qp *qp = qp_connect(dv_create(a, ZROCE_QP_POLLED), qp_create(b, .buffer = INBOX));
	uint64_t packets = port_counter(b, "port_rcv_packets");
	struct rings rings = rings_of(qp);
	struct qp *peer = qp->peer;
	pid_t stand_in = stand_in_start(ping, &rings);

	for (int round = 0; round < ROUNDS; round++) {
		post_recv(peer, .id = round, .length = INBOX);
		expect_eq(expect_wc(peer->recv_cq, round, IBV_WC_SUCCESS).byte_len,
			  length_in(round));
		expect_pattern(peer->buf->data, length_in(round), round);
		pattern_fill(peer->buf->data, length_in(round), ROUNDS + round);
		post(peer, .opcode = IBV_WR_SEND, .id = round, .length = length_in(round));
		expect_wc(peer->send_cq, round, IBV_WC_SUCCESS);
	}
	expect_eq(stand_in_wait(stand_in), 0);
	expect_that(port_counter(b, "port_rcv_packets") - packets, >=, ROUNDS);
}

static int call_doorbell(void *qp)
{
	return zrocedv_notify_qp(qp);
}

static int open_socket(void *arg __maybe_unused)
{
	return socket(AF_INET, SOCK_DGRAM, 0) < 0;
}

static int write_command(void *context)
{
	return write(((struct ibv_context *)context)->cmd_fd, "", 1) < 0 ? errno : 0;
}

TEST(stand_in_has_no_other_way_out)
{
	expect_eq(stand_in_wait(stand_in_start(call_doorbell, dv_pair(a, b, 0)->qp)),
		  128 + SIGKILL);
	expect_eq(stand_in_wait(stand_in_start(open_socket, NULL)), 128 + SIGKILL);
	expect_eq(stand_in_wait(stand_in_start(write_command, a->context)), EBADF);
}

struct job {
	struct rings rings;
	uint64_t remote;
	uint32_t rkey;
};

/* Local and remote memory have the same plan: two atomic results, then two blocks. */
enum { ADDED = 0, SWAPPED = 8, WRITTEN = 4096, READ = 16384, BLOCK = 10000 };

static int use_every_operation(void *arg)
{
	const struct job *job = arg;
	const struct rings *rings = &job->rings;
	struct zroce_sge written = piece(rings, WRITTEN, BLOCK), read = piece(rings, READ, BLOCK);
	struct zroce_sge added = piece(rings, ADDED, 8), swapped = piece(rings, SWAPPED, 8);
	const struct zrocedv_wq *sq = &rings->sq;
	struct zroce_cqe cqe;

	zrocedv_prep_write(next_slot(sq), 0, 0, &written, job->remote + WRITTEN, job->rkey);
	zrocedv_prep_read(next_slot(sq), 1, 0, &read, job->remote + READ, job->rkey);
	zrocedv_prep_fetch_add(next_slot(sq), 2, 0, &added, job->remote, job->rkey, 5);
	zrocedv_prep_cmp_swap(next_slot(sq), 3, 0, &swapped, job->remote, job->rkey, 15, 77);
	zrocedv_wqe_set_imm(zrocedv_prep_write(next_slot(sq), 4, 0, NULL, 0, 0), htonl(44));
	zrocedv_wqe_set_imm(zrocedv_prep_send(next_slot(sq), 5, ZROCE_SEND_SIGNALED, NULL),
			    htonl(55));
	ring_all(sq);
	return !completes(&rings->send_cq, 5, &cqe);
}

TEST(stand_in_uses_every_operation)
{
	struct qp *qp = dv_pair(a, b, ZROCE_QP_POLLED), *peer = qp->peer;
	struct job job = { rings_of(qp), (uintptr_t)peer->buf->data, peer->buf->mr->rkey };
	uint64_t *results = (void *)qp->buf->data, *target = (void *)peer->buf->data;
	struct ibv_wc wc;

	*target = 10;
	pattern_fill(qp->buf->data + WRITTEN, BLOCK, 1);
	pattern_fill(peer->buf->data + READ, BLOCK, 2);
	post_recv(peer, .id = 4);
	post_recv(peer, .id = 5);
	expect_eq(stand_in_wait(stand_in_start(use_every_operation, &job)), 0);

	expect_pattern(peer->buf->data + WRITTEN, BLOCK, 1);
	expect_pattern(qp->buf->data + READ, BLOCK, 2);
	expect(results[0] == 10 && results[1] == 15 && *target == 77);
	wc = expect_wc(peer->recv_cq, 4, IBV_WC_SUCCESS);
	expect(wc.opcode == IBV_WC_RECV_RDMA_WITH_IMM && wc.imm_data == htonl(44));
	wc = expect_wc(peer->recv_cq, 5, IBV_WC_SUCCESS);
	expect(wc.opcode == IBV_WC_RECV && wc.imm_data == htonl(55));
}

TEST(datagram_goes_from_a_ring_to_a_shared_ring)
{
	struct ibv_srq_init_attr attr = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ibv_srq *srq = must(ibv_create_srq(b->pd, &attr));
	struct qp *qp = qp_connect(dv_create(a, ZROCE_QP_POLLED, .type = IBV_QPT_UD),
				   dv_create(b, 0, .type = IBV_QPT_UD, .srq = srq));
	struct rings from = rings_of(qp), to = rings_of(qp->peer);
	struct zroce_sge sge = piece(&from, 0, 100);
	struct zroce_cqe cqe;
	uint32_t ah;

	expect_eq(to.rq.slot_count, 0);
	ok(zrocedv_query_srq(srq, &to.rq));
	zrocedv_prep_recv(next_slot(&to.rq), 3, &to.memory);
	ring_all(&to.rq);

	pattern_fill(qp->buf->data, 100, 1);
	ok(zrocedv_query_ah(qp->ah, &ah));
	zrocedv_wqe_set_ud_addr(zrocedv_prep_send(next_slot(&from.sq), 0, 0, &sge), ah,
				qp->peer->qp->qp_num, TEST_QKEY);
	ring_all(&from.sq);

	wait_until(!zrocedv_cq_poll(&to.recv_cq, &cqe));
	expect(cqe.wr_id == 3 && !cqe.status && cqe.src_qp == qp->qp->qp_num);
	expect_pattern(qp->peer->buf->data + GRH_SIZE, 100, 1);
}

TEST_EACH(verbs_and_stores_take_turns, doorbells)
{
	struct qp *qp = dv_pair(a, b, row->flags);
	struct rings rings = rings_of(qp);
	struct zroce_cqe cqe;

	for (uint64_t id = 0; id < 5 * DEPTH; id++) {
		if (random_below(2)) {
			post(qp, .opcode = IBV_WR_RDMA_WRITE, .id = id);
		} else {
			zrocedv_prep_write(next_slot(&rings.sq), id, ZROCE_SEND_SIGNALED, NULL,
					   0, 0);
			ring_all(&rings.sq);
			if (!row->flags)
				ok(zrocedv_notify_qp(qp->qp));
		}
		if (random_below(2)) {
			expect_wc(qp->send_cq, id, IBV_WC_SUCCESS);
		} else {
			wait_until(!zrocedv_cq_poll(&rings.send_cq, &cqe));
			expect(cqe.wr_id == id && !cqe.status && cqe.qp_num == qp->qp->qp_num);
		}
	}
}

TEST(verbs_and_a_poster_take_turns)
{
	struct qp *qp = dv_pair(a, b, ZROCE_QP_POLLED);
	struct rings rings = rings_of(qp);
	struct zrocedv_poster *poster = must(malloc(zrocedv_poster_size(&rings.sq)));
	uint32_t index[2];

	for (uint64_t id = 0; id < 4 * DEPTH; id += 4) {
		post(qp, .opcode = IBV_WR_RDMA_WRITE, .id = id);
		zrocedv_poster_init(poster, &rings.sq);
		for (int i = 0; i < 2; i++) {
			ok(zrocedv_poster_reserve(poster, 1, &index[i]));
			ok(zrocedv_poster_room(poster, index[i], 1));
			zrocedv_prep_write(zrocedv_wq_slot(&rings.sq, index[i]), id + 1 + i,
					   ZROCE_SEND_SIGNALED, NULL, 0, 0);
		}
		zrocedv_poster_publish(poster, index[1], 1);
		zrocedv_poster_publish(poster, index[0], 1);
		zrocedv_prep_write(must(next_slot(&rings.sq)), id + 3, ZROCE_SEND_SIGNALED, NULL,
				   0, 0);
		ring_all(&rings.sq);
		for (int i = 0; i < 4; i++)
			expect_wc(qp->send_cq, id + i, IBV_WC_SUCCESS);
	}
}

TEST(reset_forgets_slots_that_were_never_published)
{
	struct qp *qp = dv_pair(a, b, ZROCE_QP_POLLED);
	struct rings rings = rings_of(qp);
	uint32_t index;

	ok(zrocedv_wq_reserve(&rings.sq, DEPTH, &index));
	qp_move(qp, IBV_QPS_RESET);
	qp_move(qp->peer, IBV_QPS_RESET);
	qp_connect(qp, qp->peer);
	zrocedv_prep_write(must(next_slot(&rings.sq)), 1, ZROCE_SEND_SIGNALED, NULL, 0, 0);
	ring_all(&rings.sq);
	expect_wc(qp->send_cq, 1, IBV_WC_SUCCESS);
}

TEST(a_ring_that_was_handed_out_stays_put)
{
	struct ibv_srq_init_attr init = { .attr = { .max_wr = 4, .max_sge = 1 } };
	struct ibv_cq *cq = must(ibv_create_cq(a->context, 4, NULL, NULL, 0));
	struct ibv_srq *srq = must(ibv_create_srq(a->pd, &init));
	struct zrocedv_cq completions;
	struct zrocedv_wq receives;

	ok(ibv_resize_cq(cq, 100));
	ok(zrocedv_query_cq(cq, &completions));
	expect(completions.slot_count >= 100 && completions.slot_size == sizeof(struct zroce_cqe));
	expect_eq(ibv_resize_cq(cq, 1000), EBUSY);

	ok(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = 100 }, IBV_SRQ_MAX_WR));
	ok(zrocedv_query_srq(srq, &receives));
	expect_that(receives.slot_count, >=, 100);
	expect_eq(ibv_modify_srq(srq, &(struct ibv_srq_attr){ .max_wr = 1000 }, IBV_SRQ_MAX_WR),
		  EBUSY);
}

TEST(unknown_flags_are_refused)
{
	expect(zrocedv_is_supported(a->context->device));
	expect(!try_dv_create(a, 1 << 7, QP_OPTIONS()) && errno == EOPNOTSUPP);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
