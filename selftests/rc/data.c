// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Every operation carries its data. Either end may be another RoCEv2 device. */
#include "../lib/test.h"

#define MAX_SGES 32
#define MAX_INLINE 512

static const struct operation reliable[] = { RC_OPERATIONS };
static const struct operation outgoing[] = { UC_OPERATIONS };
static const struct operation datagrams[] = { UD_OPERATIONS };

TEST_EACH(sizes, reliable)
{
	size_t largest = test_quick ? 70 * KIB : MIB;

	transfer_each_size(qp_pair(a, b, .buffer = largest + 8 * KIB), row->opcode, largest);
}

TEST_EACH(datagram_sizes, datagrams)
{
	transfer_each_size(qp_pair(a, b, .type = IBV_QPT_UD), row->opcode, mtu_bytes(a->mtu));
}

TEST(atomics)
{
	struct qp *qp = qp_pair(a, b);
	uint64_t *result = (uint64_t *)qp->buf->data, *cells = (uint64_t *)qp->peer->buf->data;
	uint64_t model[4] = {};

	for (int i = 0; i < 48; i++) {
		uint64_t cell = random_below(ARRAY_SIZE(model)), value = random_below(UINT64_MAX);
		bool add = i % 3 == 0, equal = i % 3 == 1;
		struct ibv_wc wc;

		post(qp, .opcode = add ? IBV_WR_ATOMIC_FETCH_AND_ADD : IBV_WR_ATOMIC_CMP_AND_SWP,
		     .id = i, .remote_offset = 8 * cell, .swap = value,
		     .compare_add = add ? value : model[cell] ^ (uint64_t)!equal << (i + 16));
		wc = expect_wc(qp->send_cq, i, IBV_WC_SUCCESS);
		expect_eq(wc.opcode, add ? IBV_WC_FETCH_ADD : IBV_WC_COMP_SWAP);
		expect_eq(wc.byte_len, 8);
		expect_eq(*result, model[cell]);
		if (add || equal)
			model[cell] = add ? model[cell] + value : value;
		expect_same(cells, model, sizeof(model));
	}
}

/* Inline data needs no key, and its buffer is free again as soon as the post returns. */
TEST(inline_data)
{
	struct qp *qp = qp_pair(a, b, .max_inline = MAX_INLINE, .mtu = IBV_MTU_256);
	const size_t lengths[] = { 1, 63, 64, 255, 256, 257, MAX_INLINE };

	for (size_t i = 0; i < ARRAY_SIZE(lengths) * ARRAY_SIZE(outgoing); i++) {
		struct request request = {
			.opcode = outgoing[i % ARRAY_SIZE(outgoing)].opcode,
			.length = lengths[i / ARRAY_SIZE(outgoing)],
			.flags = IBV_SEND_INLINE,
			.lkey = 0xdeadbeef,
			.id = i,
		};

		transfer_prepare(qp, &request);
		ok(try_post(qp, &request));
		memset(qp->buf->data, 0, request.length);
		transfer_check(qp, &request);
	}
}

/* Cuts @length bytes into pieces, some empty, which lie in the buffer in falling order. */
static int scatter(struct buffer *buf, struct ibv_sge *sges, size_t length)
{
	int count = random_below(2) ? MAX_SGES : 1 + random_below(MAX_SGES);
	size_t end = buf->length;

	for (int i = 0; i < count; i++) {
		size_t piece = i == count - 1 ? length : random_below(2 * length / (count - i) + 1);

		if (i < count - 1 && !random_below(8))
			piece = 0;
		end -= piece + 1 + random_below(64);
		sges[i] = buffer_sge(buf, end, piece);
		length -= piece;
	}
	return count;
}

static void fill_pieces(const struct ibv_sge *sges, int count, const uint8_t *message)
{
	for (int i = 0; i < count; message += sges[i++].length)
		memcpy((void *)sges[i].addr, message, sges[i].length);
}

/* The pieces hold the message, and the rest of the buffer holds nothing. */
static void expect_pieces(struct buffer *buf, const struct ibv_sge *sges, int count,
			  const uint8_t *message)
{
	for (int i = 0; i < count; message += sges[i++].length) {
		expect_same((void *)sges[i].addr, message, sges[i].length);
		memset((void *)sges[i].addr, 0, sges[i].length);
	}
	expect_zero(buf->data, buf->length);
}

static void move_scattered(struct qp *qp, enum ibv_wr_opcode opcode, size_t length)
{
	struct ibv_sge local[MAX_SGES], remote[MAX_SGES], unused;
	struct ibv_recv_wr *bad, recv = { .sg_list = remote, .num_sge = 1 };
	uint8_t *message = must(malloc(length));
	struct qp *peer = qp->peer;
	struct ibv_send_wr wr;

	test_context("opcode %d of %zu bytes", opcode, length);
	pattern_fill(message, length, length);
	memset(qp->buf->data, 0, qp->buf->length);
	memset(peer->buf->data, 0, peer->buf->length);
	build_send(qp, REQUEST(.opcode = opcode), &wr, &unused);
	wr.sg_list = local;
	wr.num_sge = scatter(qp->buf, local, length);
	remote[0] = buffer_sge(peer->buf, 0, length);
	if (opcode == IBV_WR_SEND) {
		recv.num_sge = scatter(peer->buf, remote, length);
		ok(ibv_post_recv(peer->qp, &recv, &bad));
	}
	if (opcode == IBV_WR_RDMA_READ)
		fill_pieces(remote, recv.num_sge, message);
	else
		fill_pieces(local, wr.num_sge, message);

	ok(try_post_wr(qp, &wr));
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	if (opcode == IBV_WR_SEND)
		expect_eq(expect_wc(peer->recv_cq, 0, IBV_WC_SUCCESS).byte_len, length);
	expect_pieces(qp->buf, local, wr.num_sge, message);
	expect_pieces(peer->buf, remote, recv.num_sge, message);
	free(message);
}

TEST(many_sges)
{
	const enum ibv_wr_opcode opcodes[] = { IBV_WR_SEND, IBV_WR_RDMA_WRITE, IBV_WR_RDMA_READ };
	struct qp *qp = qp_pair(a, b, .sges = MAX_SGES, .buffer = 132 * KIB);

	for (size_t most = 64; most <= 128 * KIB; most *= test_quick ? 32 : 2)
		for (size_t i = 0; i < ARRAY_SIZE(opcodes); i++)
			move_scattered(qp, opcodes[i], most - random_below(most / 2));
}

#define CHAIN 24
#define SLOT (10 * KIB)

/* Runs of one operation and length are what the driver batches across messages. */
static void post_random_chain(struct qp *qp, struct request *requests, size_t base)
{
	struct ibv_send_wr wrs[CHAIN];
	struct ibv_sge sges[CHAIN];
	struct request run = {};

	for (int i = 0; i < CHAIN; i++) {
		if (!i || !random_below(3)) {
			run.opcode = reliable[random_below(ARRAY_SIZE(reliable))].opcode;
			run.length = random_below(random_below(2) ? 200 : 9 * KIB);
		}
		run.id = random_below(UINT64_MAX);
		run.imm = run.id;
		run.offset = base + i * SLOT + 64 + random_below(64);
		run.remote_offset = base + i * SLOT + 64 + random_below(64);
		run.quiet = i < CHAIN - 1 && random_below(2);
		requests[i] = run;
		transfer_prepare(qp, &run);
		build_send(qp, &run, &wrs[i], &sges[i]);
		wrs[i].next = i < CHAIN - 1 ? &wrs[i + 1] : NULL;
	}
	ok(try_post_wr(qp, wrs));
}

TEST(mixed_chains_both_ways)
{
	struct qp *qp = qp_pair(a, b, .buffer = 2 * CHAIN * SLOT, .psn = 0xffffc0);
	struct request out[CHAIN], back[CHAIN];

	for (int round = 0; round < (test_quick ? 1 : 4); round++) {
		post_random_chain(qp, out, 0);
		post_random_chain(qp->peer, back, CHAIN * SLOT);
		for (int i = 0; i < CHAIN; i++) {
			transfer_check(qp, &out[i]);
			transfer_check(qp->peer, &back[i]);
		}
	}
	expect_no_wc(qp->send_cq);
	expect_no_wc(qp->recv_cq);
}

/* Without the fence, the WRITE would leave before the READ had brought its data. */
TEST(fence)
{
	const size_t length = 12 * KIB;
	struct qp *qp = qp_pair(a, b);
	struct ibv_send_wr read, write;
	struct ibv_sge sges[2];

	pattern_fill(qp->peer->buf->data, length, 1);
	build_send(qp, REQUEST(.opcode = IBV_WR_RDMA_READ, .length = length, .quiet = true), &read,
		   &sges[0]);
	build_send(qp, REQUEST(.opcode = IBV_WR_RDMA_WRITE, .length = length,
			       .remote_offset = length, .flags = IBV_SEND_FENCE), &write, &sges[1]);
	read.next = &write;
	ok(try_post_wr(qp, &read));
	expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
	expect_pattern(qp->peer->buf->data + length, length, 1);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
