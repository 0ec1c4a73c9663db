/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Connecting a QP without rdma_cm, for the tools, the examples and the tests. */
#ifndef TOOLS_CONNECT_H
#define TOOLS_CONNECT_H

#include <stdbool.h>
#include <infiniband/verbs.h>

static inline struct ibv_ah_attr connect_route(int gid_index, const union ibv_gid *to)
{
	return (struct ibv_ah_attr){
		.grh = { .dgid = *to, .sgid_index = gid_index, .hop_limit = 64 },
		.is_global = 1,
		.port_num = 1,
	};
}

/* The attributes that a QP needs to reach @state on its way from RESET to RTS. */
static inline int connect_mask(enum ibv_qp_type type, enum ibv_qp_state state)
{
	const int path = IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN;
	const int responder = IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
	const int requester = IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY |
			      IBV_QP_MAX_QP_RD_ATOMIC;
	const bool datagram = type == IBV_QPT_UD;
	const bool responds = type == IBV_QPT_RC || type == IBV_QPT_XRC_RECV;
	const bool requests = type == IBV_QPT_RC || type == IBV_QPT_XRC_SEND;

	switch (state) {
	case IBV_QPS_INIT:
		return IBV_QP_STATE | IBV_QP_PKEY_INDEX | IBV_QP_PORT |
		       (datagram ? IBV_QP_QKEY : IBV_QP_ACCESS_FLAGS);
	case IBV_QPS_RTR:
		return IBV_QP_STATE | (datagram ? 0 : path) | (responds ? responder : 0);
	case IBV_QPS_RTS:
		return IBV_QP_STATE | IBV_QP_SQ_PSN | (requests ? requester : 0) |
		       (responds ? IBV_QP_TIMEOUT : 0);
	default:
		return IBV_QP_STATE;
	}
}

/* Takes a QP from RESET to RTS, on the device's only port. Return: 0 or an errno value. */
static inline int connect_qp(struct ibv_qp *qp, struct ibv_qp_attr attr)
{
	int error = 0;

	attr.port_num = 1;
	for (attr.qp_state = IBV_QPS_INIT; attr.qp_state <= IBV_QPS_RTS && !error; attr.qp_state++)
		error = ibv_modify_qp(qp, &attr, connect_mask(qp->qp_type, attr.qp_state));
	return error;
}

#endif
