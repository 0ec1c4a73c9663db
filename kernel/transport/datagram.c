// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A datagram lands behind 40 bytes that hold its IP header. */
#include <net/ip.h>

#include "transport/datagram.h"
#include "transport/execute.h"
#include "transport/payload.h"
#include "transport/report.h"

/* The header that the packet had, or would have had if it had not come in a batch. */
static void build_grh(union rdma_network_hdr *grh, const struct zroce_origin *origin,
		      const struct zroce_packet *pkt)
{
	u32 length = sizeof(struct udphdr) + zroce_opcodes[pkt->opcode].header_size +
		     round_up(pkt->length, 4) + ZROCE_ICRC_SIZE;

	if (origin->ipv4) {
		memset(grh->reserved, 0, sizeof(grh->reserved));
		grh->roce4grh = origin->outer.v4.ip;
		grh->roce4grh.tot_len = htons(sizeof(struct iphdr) + length);
		ip_send_check(&grh->roce4grh);
	} else {
		memcpy(&grh->ibgrh, &origin->outer.v6.ip, sizeof(grh->ibgrh));
		grh->ibgrh.paylen = htons(length);
	}
}

static enum zroce_verdict place(struct zroce_qp *qp, const struct zroce_origin *origin,
				const struct zroce_packet *pkt, struct zroce_cursor *from)
{
	const struct zroce_domain *domain = &qp->resp.recv_domain;
	enum zroce_move_result moved = ZROCE_MOVE_BAD_TARGET;
	const struct zroce_recv *recv = qp->resp.recv;
	union rdma_network_hdr grh;
	struct zroce_cursor to;

	if (sizeof(grh) + pkt->length > recv->length)
		return ZROCE_RECV_TOO_SHORT;
	if (recv->num_sge > 1 && !zroce_sges_allow(domain, recv->sge, recv->num_sge,
						   sizeof(grh) + pkt->length,
						   IB_ACCESS_LOCAL_WRITE))
		return ZROCE_RECV_BAD_LKEY;
	build_grh(&grh, origin, pkt);
	zroce_cursor_open_sges(&to, domain, recv->sge, recv->num_sge, 0, IB_ACCESS_LOCAL_WRITE);
	if (zroce_cursor_write(&to, &grh, sizeof(grh)))
		moved = zroce_place(&to, pkt, from);
	zroce_cursor_close(&to);
	if (!moved)
		return ZROCE_EXECUTED;
	return moved == ZROCE_MOVE_BAD_SOURCE ? ZROCE_BAD_SOURCE : ZROCE_RECV_BAD_LKEY;
}

bool zroce_datagram_receive(struct zroce_qp *qp, const struct zroce_origin *origin,
			    const struct zroce_packet *pkt, struct zroce_cursor *from)
{
	struct zroce_cqe cqe = {
		.opcode = IB_WC_RECV,
		.byte_len = sizeof(struct ib_grh) + pkt->length,
		.src_qp = pkt->src_qpn,
		.wc_flags = ZROCE_WC_GRH,
		.sl = origin->ipv4 ? ZROCE_PACKET_IPV4 : ZROCE_PACKET_IPV6,
		.vlan_id = origin->vlan_id,
	};
	enum zroce_verdict verdict;

	if (!zroce_qp_receives(qp)) {
		zroce_qp_count(qp, rx_drop_qp_state);
		return true;
	}
	if (pkt->qkey != qp->qkey) {
		zroce_qp_count(qp, rx_drop_bad_qkey);
		return true;
	}
	verdict = zroce_take_recv(qp) ?: place(qp, origin, pkt, from);
	if (likely(!verdict)) {
		if (pkt->flags & ZROCE_PKT_IMM) {
			cqe.wc_flags |= ZROCE_WC_WITH_IMM;
			cqe.imm_data = pkt->imm;
		}
		zroce_report_recv(qp, &cqe, pkt->solicited);
	} else if (verdict != ZROCE_RECV_TOO_SHORT) {
		zroce_unreliable_refuse(qp, verdict);
	} else if (qp->qpn == 1) {
		/* ib_mad does not replace a receive that fails. */
		zroce_qp_count(qp, rx_drop_bad_length);
	} else {
		/* Anyone can send one, so it must not stop the QP. */
		zroce_report_recv_error(qp, IB_WC_LOC_LEN_ERR);
	}
	return verdict != ZROCE_BAD_SOURCE;
}
