// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <fcntl.h>
#include <stdlib.h>

#include "../../tools/lib/connect.h"
#include "qp.h"

static struct ibv_cq *cq_for(struct endpoint *ep, const struct qp_options *options)
{
	return must(ibv_create_cq(ep->context, 2 * options->depth + 2, NULL, options->channel, 0));
}

struct qp *qp_adopt(struct endpoint *ep, struct ibv_qp *made, const struct qp_options *options)
{
	struct qp *qp = must(malloc(sizeof(*qp)));

	*qp = (struct qp){
		.ep = ep,
		.options = *options,
		.qp = made,
		.send_cq = made->send_cq,
		.recv_cq = made->recv_cq,
		.srq = made->srq,
	};
	qp->options.type = made->qp_type;
	if (options->buffer)
		qp->buf = buffer_create(made->pd ?: options->pd ?: ep->pd, options->buffer,
					ACCESS_ALL | options->on_demand * IBV_ACCESS_ON_DEMAND);
	return qp;
}

struct ibv_xrcd *xrcd_open(struct endpoint *ep, const char *path)
{
	struct ibv_xrcd_init_attr init = {
		.comp_mask = IBV_XRCD_INIT_ATTR_FD | IBV_XRCD_INIT_ATTR_OFLAGS,
		.fd = path ? open(path, O_RDONLY | O_CREAT, 0600) : -1,
		.oflags = O_CREAT,
	};

	return must(ibv_open_xrcd(ep->context, &init));
}

struct ibv_srq *xrc_srq_create(struct ibv_xrcd *xrcd, struct ibv_pd *pd, struct ibv_cq *cq)
{
	struct ibv_srq_init_attr_ex init = {
		.attr = { .max_wr = 64, .max_sge = 1 },
		.comp_mask = IBV_SRQ_INIT_ATTR_TYPE | IBV_SRQ_INIT_ATTR_PD |
			     IBV_SRQ_INIT_ATTR_XRCD | IBV_SRQ_INIT_ATTR_CQ,
		.srq_type = IBV_SRQT_XRC,
		.pd = pd,
		.xrcd = xrcd,
		.cq = cq,
	};

	return must(ibv_create_srq_ex(pd->context, &init));
}

static struct qp *create_target(struct endpoint *ep, const struct qp_options *options)
{
	struct ibv_qp_init_attr_ex init = {
		.qp_type = IBV_QPT_XRC_RECV,
		.comp_mask = IBV_QP_INIT_ATTR_XRCD,
		.xrcd = options->xrcd ?: xrcd_open(ep, NULL),
	};
	struct qp *qp = qp_adopt(ep, must(ibv_create_qp_ex(ep->context, &init)), options);

	qp->options.xrcd = init.xrcd;
	qp->recv_cq = cq_for(ep, options);
	qp->srq = xrc_srq_create(init.xrcd, options->pd ?: ep->pd, qp->recv_cq);
	return qp;
}

static struct qp *create_with_queues(struct endpoint *ep, const struct qp_options *options)
{
	struct ibv_qp_init_attr_ex init = {
		.send_cq = options->send_cq ?: cq_for(ep, options),
		.recv_cq = options->recv_cq ?: cq_for(ep, options),
		.srq = options->srq,
		.cap = {
			.max_send_wr = options->depth,
			.max_recv_wr = options->srq ? 0 : options->depth,
			.max_send_sge = options->sges,
			.max_recv_sge = options->srq ? 0 : options->sges,
			.max_inline_data = options->max_inline,
		},
		.qp_type = options->type,
		.sq_sig_all = options->signal_all,
		.comp_mask = IBV_QP_INIT_ATTR_PD,
		.pd = options->pd ?: ep->pd,
		.send_ops_flags = options->send_ops,
	};
	struct qp *qp;

	if (options->send_ops)
		init.comp_mask |= IBV_QP_INIT_ATTR_SEND_OPS_FLAGS;
	qp = qp_adopt(ep, must(ibv_create_qp_ex(ep->context, &init)), options);
	qp->cap = init.cap;
	return qp;
}

struct qp *qp_create_with(struct endpoint *ep, const struct qp_options *options)
{
	return options->type == IBV_QPT_XRC_RECV ? create_target(ep, options) :
						   create_with_queues(ep, options);
}

void qp_destroy(struct qp *qp)
{
	ok(ibv_destroy_qp(qp->qp));
	if (qp->ah)
		ok(ibv_destroy_ah(qp->ah));
	if (!qp->options.send_cq)
		ok(ibv_destroy_cq(qp->send_cq));
	if (!qp->options.recv_cq && qp->recv_cq != qp->send_cq)
		ok(ibv_destroy_cq(qp->recv_cq));
	if (qp->buf)
		buffer_destroy(qp->buf);
	free(qp);
}

static struct ibv_ah_attr route_to_peer(const struct qp *qp)
{
	struct ibv_ah_attr route = endpoint_route(qp->ep, &qp->peer->ep->gid);

	route.grh.traffic_class = qp->options.traffic_class;
	route.grh.flow_label = qp->options.flow_label;
	route.sl = qp->options.service_level;
	return route;
}

int qp_transition(const struct qp *qp, enum ibv_qp_state state, struct ibv_qp_attr *attr)
{
	const struct qp_options *options = &qp->options;
	const struct qp *peer = qp->peer;

	*attr = (struct ibv_qp_attr){
		.qp_state = state,
		.port_num = 1,
		.qkey = TEST_QKEY,
		.qp_access_flags = options->access,
		.sq_psn = options->psn,
		.max_rd_atomic = options->rd_atomic,
		.max_dest_rd_atomic = options->rd_atomic,
		.min_rnr_timer = options->rnr_timer,
		.timeout = options->timeout,
		.retry_cnt = options->retries,
		.rnr_retry = options->rnr_retries,
	};
	if (state == IBV_QPS_RTR && options->type != IBV_QPT_UD) {
		enum ibv_mtu both = qp->ep->mtu < peer->ep->mtu ? qp->ep->mtu : peer->ep->mtu;

		attr->ah_attr = route_to_peer(qp);
		attr->path_mtu = options->mtu ?: both;
		attr->dest_qp_num = peer->qp->qp_num;
		attr->rq_psn = peer->options.psn;
	}

	/* Coming back from SQD or SQE needs the state alone. */
	if (state == IBV_QPS_RTS && qp->qp->state != IBV_QPS_RTR)
		return IBV_QP_STATE;
	return connect_mask(options->type, state);
}

void qp_move(struct qp *qp, enum ibv_qp_state state)
{
	struct ibv_qp_attr attr;
	int mask = qp_transition(qp, state, &attr);

	ok(ibv_modify_qp(qp->qp, &attr, mask));
	if (state == IBV_QPS_RTS && qp->options.type == IBV_QPT_UD && qp->peer && !qp->ah) {
		struct ibv_ah_attr route = route_to_peer(qp);

		qp->ah = must(ibv_create_ah(qp->qp->pd, &route));
	}
}

enum ibv_qp_state qp_state(const struct qp *qp)
{
	struct ibv_qp_init_attr init;
	struct ibv_qp_attr attr;

	ok(ibv_query_qp(qp->qp, &attr, IBV_QP_STATE, &init));
	return attr.qp_state;
}

struct qp *qp_connect(struct qp *a, struct qp *b)
{
	a->peer = b;
	b->peer = a;
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++) {
		qp_move(a, state);
		if (b != a)
			qp_move(b, state);
	}
	return a;
}

struct qp_card qp_card(const struct qp *qp)
{
	return (struct qp_card){
		.gid = qp->ep->gid,
		.address = (uintptr_t)qp->buf->data,
		.rkey = qp->buf->mr->rkey,
		.qp_num = qp->qp->qp_num,
		.psn = qp->options.psn,
		.mtu = qp->ep->mtu,
	};
}

void qp_connect_to(struct qp *qp, const struct qp_card *card)
{
	/* Just enough of a QP for the library to connect and post to. */
	struct {
		struct qp qp;
		struct ibv_qp verbs;
		struct endpoint ep;
		struct buffer buf;
		struct ibv_mr mr;
	} *far = must(calloc(1, sizeof(*far)));

	far->verbs.qp_num = card->qp_num;
	far->ep = (struct endpoint){ .gid = card->gid, .mtu = card->mtu };
	far->mr.rkey = card->rkey;
	far->buf = (struct buffer){ .data = (uint8_t *)(uintptr_t)card->address, .mr = &far->mr };
	far->qp = (struct qp){
		.ep = &far->ep, .qp = &far->verbs, .buf = &far->buf, .options.psn = card->psn,
	};
	qp->peer = &far->qp;
	for (enum ibv_qp_state state = IBV_QPS_INIT; state <= IBV_QPS_RTS; state++)
		qp_move(qp, state);
}

struct qp *qp_pair_with(struct endpoint *a, struct endpoint *b, const struct qp_options *options)
{
	struct qp *first = qp_create_with(a, options);
	struct qp_options second = *options;

	if (second.type == IBV_QPT_XRC_SEND)
		second.type = IBV_QPT_XRC_RECV;
	return qp_connect(first, qp_create_with(b, &second));
}
