// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <arpa/inet.h>

#include "work.h"

static int build_sge(const struct qp *qp, const struct request *request, size_t length,
		     struct ibv_sge *sge)
{
	if (!length)
		return 0;
	*sge = buffer_sge(request->local ?: qp->buf, request->offset, length);
	if (request->lkey)
		sge->lkey = request->lkey;
	return 1;
}

void build_send(const struct qp *qp, const struct request *request, struct ibv_send_wr *wr,
		struct ibv_sge *sge)
{
	enum ibv_wr_opcode opcode = request->opcode;
	bool atomic = opcode == IBV_WR_ATOMIC_CMP_AND_SWP || opcode == IBV_WR_ATOMIC_FETCH_AND_ADD;
	bool invalidates = opcode == IBV_WR_SEND_WITH_INV || opcode == IBV_WR_LOCAL_INV;
	const struct buffer *remote = request->remote ?: qp->peer ? qp->peer->buf : NULL;
	uint64_t address = (remote ? (uintptr_t)remote->data : 0) + request->remote_offset;
	uint32_t rkey = request->rkey ?: remote ? remote->mr->rkey : 0;

	*wr = (struct ibv_send_wr){
		.wr_id = request->id,
		.sg_list = sge,
		.num_sge = build_sge(qp, request, request->length ?: 8 * atomic, sge),
		.opcode = opcode,
		.send_flags = request->flags | (request->quiet ? 0 : IBV_SEND_SIGNALED),
		.imm_data = invalidates ? request->imm : htonl(request->imm),
	};
	if (qp->options.type == IBV_QPT_XRC_SEND && qp->peer->srq)
		ok(ibv_get_srq_num(qp->peer->srq, &wr->qp_type.xrc.remote_srqn));
	if (qp->options.type == IBV_QPT_UD) {
		wr->wr.ud.ah = qp->ah;
		wr->wr.ud.remote_qpn = qp->peer ? qp->peer->qp->qp_num : 0;
		wr->wr.ud.remote_qkey = TEST_QKEY;
	} else if (atomic) {
		wr->wr.atomic.remote_addr = address;
		wr->wr.atomic.rkey = rkey;
		wr->wr.atomic.compare_add = request->compare_add;
		wr->wr.atomic.swap = request->swap;
	} else {
		wr->wr.rdma.remote_addr = address;
		wr->wr.rdma.rkey = rkey;
	}
}

int try_post_wr(struct qp *qp, struct ibv_send_wr *wr)
{
	struct ibv_send_wr *bad;

	return ibv_post_send(qp->qp, wr, &bad);
}

int try_post(struct qp *qp, const struct request *request)
{
	struct ibv_send_wr wr;
	struct ibv_sge sge;

	build_send(qp, request, &wr, &sge);
	return try_post_wr(qp, &wr);
}

int try_post_recv(struct qp *qp, const struct request *request)
{
	struct ibv_sge sge;
	struct ibv_recv_wr *bad, wr = {
		.wr_id = request->id,
		.sg_list = &sge,
		.num_sge = build_sge(qp, request, request->length, &sge),
	};

	if (qp->srq)
		return ibv_post_srq_recv(qp->srq, &wr, &bad);
	return ibv_post_recv(qp->qp, &wr, &bad);
}

struct ibv_wc (next_wc)(struct ibv_cq *cq)
{
	struct wait wait = {};
	struct ibv_wc wc;
	int polled;

	while (!(polled = ibv_poll_cq(cq, 1, &wc)))
		wait_turn(&wait, "a completion");
	expect_eq(polled, 1);
	return wc;
}

struct ibv_wc (expect_wc)(struct ibv_cq *cq, uint64_t id, enum ibv_wc_status status)
{
	struct ibv_wc wc = next_wc(cq);

	if (wc.wr_id != id || wc.status != status)
		fail("request %lu ended with \"%s\"; expected %lu with \"%s\"", wc.wr_id,
		     ibv_wc_status_str(wc.status), id, ibv_wc_status_str(status));
	return wc;
}

void (expect_no_wc)(struct ibv_cq *cq)
{
	struct ibv_wc wc;
	int polled = ibv_poll_cq(cq, 1, &wc);

	if (polled > 0)
		fail("request %lu ended unexpectedly, with \"%s\"", wc.wr_id,
		     ibv_wc_status_str(wc.status));
	expect_eq(polled, 0);
}

void (expect_cq_event)(struct ibv_cq *cq)
{
	struct ibv_cq *woken;
	void *context;

	wait_until(readable(cq->channel->fd));
	ok(ibv_get_cq_event(cq->channel, &woken, &context));
	ibv_ack_cq_events(woken, 1);
	expect(woken == cq);
}

void (expect_send_works)(struct qp *qp, size_t length)
{
	size_t header = qp->options.type == IBV_QPT_UD ? GRH_SIZE : 0;
	uint64_t id = random_below(UINT64_MAX);
	struct qp *peer = qp->peer;

	pattern_fill(qp->buf->data, length, id);
	post_recv(peer, .id = id, .length = header + length);
	post(qp, .opcode = IBV_WR_SEND, .id = id, .length = length);
	expect_wc(qp->send_cq, id, IBV_WC_SUCCESS);
	expect_eq(expect_wc(peer->recv_cq, id, IBV_WC_SUCCESS).byte_len, header + length);
	expect_pattern(peer->buf->data + header, length, id);
}
