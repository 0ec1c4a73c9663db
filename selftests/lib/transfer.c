// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <arpa/inet.h>
#include <string.h>

#include "transfer.h"

#define MARGIN 16

struct span {
	uint8_t *data;
	size_t before, after;		/* how much of the margin the buffer has room for */
};

static bool has_immediate(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND_WITH_IMM || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

static bool is_write(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

bool takes_receive(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_INV || has_immediate(opcode);
}

static size_t header_size(const struct qp *qp)
{
	return qp->options.type == IBV_QPT_UD ? GRH_SIZE : 0;
}

static struct span find_span(const struct qp *qp, const struct request *request, bool target)
{
	bool remote = target != (request->opcode == IBV_WR_RDMA_READ);
	struct buffer *buf = remote ? request->remote ?: qp->peer->buf : request->local ?: qp->buf;
	size_t offset = remote ? request->remote_offset + header_size(qp) : request->offset;
	size_t rest = buf->length - offset - request->length;

	expect_that(offset + request->length, <=, buf->length);
	return (struct span){
		.data = buf->data + offset,
		.before = header_size(qp) || offset < MARGIN ? 0 : MARGIN,
		.after = rest < MARGIN ? rest : MARGIN,
	};
}

void transfer_prepare(struct qp *qp, const struct request *request)
{
	struct span target = find_span(qp, request, true);
	size_t room = header_size(qp) + request->length + target.after;

	pattern_fill(find_span(qp, request, false).data, request->length, request->id);
	memset(target.data - target.before, 0, target.before + request->length + target.after);
	if (takes_receive(request->opcode))
		post_recv(qp->peer, .id = request->id, .local = request->remote,
			  .offset = request->remote_offset,
			  .length = is_write(request->opcode) ? 0 : room);
}

static void check_send_completion(struct qp *qp, const struct request *request)
{
	struct ibv_wc wc = expect_wc(qp->send_cq, request->id, IBV_WC_SUCCESS);

	expect_eq(wc.qp_num, qp->qp->qp_num);
	if (request->opcode == IBV_WR_RDMA_READ) {
		expect_eq(wc.opcode, IBV_WC_RDMA_READ);
		expect_eq(wc.byte_len, request->length);
	} else {
		expect_eq(wc.opcode, is_write(request->opcode) ? IBV_WC_RDMA_WRITE : IBV_WC_SEND);
	}
}

static void check_receive_completion(struct qp *qp, const struct request *request)
{
	struct ibv_wc wc = expect_wc(qp->peer->recv_cq, request->id, IBV_WC_SUCCESS);
	bool invalidates = request->opcode == IBV_WR_SEND_WITH_INV;
	unsigned int flags = header_size(qp) ? IBV_WC_GRH : 0;

	expect_eq(wc.qp_num, qp->peer->qp->qp_num);
	expect_eq(wc.opcode, is_write(request->opcode) ? IBV_WC_RECV_RDMA_WITH_IMM : IBV_WC_RECV);
	expect_eq(wc.byte_len, header_size(qp) + request->length);
	if (header_size(qp))
		expect_eq(wc.src_qp, qp->qp->qp_num);
	if (has_immediate(request->opcode)) {
		flags |= IBV_WC_WITH_IMM;
		expect_eq(ntohl(wc.imm_data), request->imm);
	} else if (invalidates) {
		flags |= IBV_WC_WITH_INV;
		expect_eq(wc.invalidated_rkey, request->imm);
	}
	/* rxe hands over the kernel's flags, not those of user space. */
	if (is_zroce(qp->peer->ep))
		expect_eq(wc.wc_flags, flags);
}

void transfer_check(struct qp *qp, const struct request *request)
{
	struct span target = find_span(qp, request, true);
	size_t length = request->length;

	if (!request->quiet)
		check_send_completion(qp, request);
	if (takes_receive(request->opcode))
		check_receive_completion(qp, request);
	else if (length && (qp->options.type == IBV_QPT_UC || request->quiet))
		wait_until(__atomic_load_n(target.data + length - 1, __ATOMIC_ACQUIRE));

	expect_pattern(target.data, length, request->id);
	expect_zero(target.data - target.before, target.before);
	expect_zero(target.data + length, target.after);
}

void transfer(struct qp *qp, struct request *request)
{
	request->id = random_below(UINT64_MAX);
	if (has_immediate(request->opcode))
		request->imm = random_below(UINT32_MAX);
	test_context("opcode %d of %zu bytes", request->opcode, request->length);
	transfer_prepare(qp, request);
	ok(try_post(qp, request));
	transfer_check(qp, request);
}

static void transfer_unaligned(struct qp *qp, enum ibv_wr_opcode opcode, size_t length)
{
	expect_transfer(qp, .opcode = opcode, .length = length, .offset = random_below(4 * KIB),
			.remote_offset = random_below(4 * KIB));
}

void transfer_each_size(struct qp *qp, enum ibv_wr_opcode opcode, size_t largest)
{
	size_t mtu = mtu_bytes(qp->options.mtu ?: qp->ep->mtu);

	for (size_t length = 0; length <= 67; length += test_quick ? 13 : 1)
		transfer_unaligned(qp, opcode, length);
	for (size_t length = mtu - 3; length <= mtu + 3 && length < largest; length++)
		transfer_unaligned(qp, opcode, length);
	transfer_unaligned(qp, opcode, largest);
}
