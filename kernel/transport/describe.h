/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* The packets that a request becomes, on the wire and on the local path alike. */
#ifndef ZROCE_TRANSPORT_DESCRIBE_H
#define ZROCE_TRANSPORT_DESCRIBE_H

#include "transport/qp.h"

#define ZROCE_CONTROLLED_QKEY BIT(31)

/* Set the opcode for one packet of a SEND or a WRITE, or for several as one. */
static __always_inline void zroce_describe_position(struct zroce_packet *pkt,
						    const struct zroce_qp *qp,
						    const struct zroce_send_wqe *wqe, bool first,
						    bool last)
{
	/* By request: middle, first, last and only. */
	static const u8 opcodes[][4] = {
		[ZROCE_WR_WRITE]     = { ZROCE_OP_WRITE_MIDDLE, ZROCE_OP_WRITE_FIRST,
					 ZROCE_OP_WRITE_LAST, ZROCE_OP_WRITE_ONLY },
		[ZROCE_WR_WRITE_IMM] = { ZROCE_OP_WRITE_MIDDLE, ZROCE_OP_WRITE_FIRST,
					 ZROCE_OP_WRITE_LAST_IMM, ZROCE_OP_WRITE_ONLY_IMM },
		[ZROCE_WR_SEND]      = { ZROCE_OP_SEND_MIDDLE, ZROCE_OP_SEND_FIRST,
					 ZROCE_OP_SEND_LAST, ZROCE_OP_SEND_ONLY },
		[ZROCE_WR_SEND_IMM]  = { ZROCE_OP_SEND_MIDDLE, ZROCE_OP_SEND_FIRST,
					 ZROCE_OP_SEND_LAST_IMM, ZROCE_OP_SEND_ONLY_IMM },
		[ZROCE_WR_SEND_INV]  = { ZROCE_OP_SEND_MIDDLE, ZROCE_OP_SEND_FIRST,
					 ZROCE_OP_SEND_LAST_INV, ZROCE_OP_SEND_ONLY_INV },
	};

	zroce_packet_set_opcode(pkt, qp->service + opcodes[wqe->opcode][first + 2 * last]);
	pkt->solicited = last && wqe->flags & ZROCE_SEND_SOLICITED && wqe->opcode != ZROCE_WR_WRITE;
}

/* What all the packets of a SEND or a WRITE share. */
static inline void zroce_describe_message(struct zroce_packet *pkt, const struct zroce_qp *qp,
					  const struct zroce_request *request)
{
	const struct zroce_send_wqe *wqe = &request->wqe;

	/* This is the immediate data too. */
	pkt->invalidate_key = wqe->key;
	if (qp->service == ZROCE_OP_UD) {
		pkt->qpn = wqe->ud.qpn & ZROCE_QPN_MASK;
		pkt->qkey = wqe->ud.qkey & ZROCE_CONTROLLED_QKEY ? qp->qkey : wqe->ud.qkey;
		pkt->src_qpn = qp->qpn;
	} else {
		pkt->qpn = qp->dest_qpn;
		pkt->va = wqe->remote_addr;
		pkt->rkey = wqe->rkey;
		pkt->dma_length = request->length;
	}
}

/* The packet that asks for @count responses from @psn on. */
static inline void zroce_describe_ask(struct zroce_packet *pkt, const struct zroce_qp *qp,
				      const struct zroce_request *request, u32 psn, u32 count)
{
	const struct zroce_send_wqe *wqe = &request->wqe;
	u32 offset = (psn - request->first_psn) << qp->mtu_shift;

	pkt->qpn = qp->dest_qpn;
	pkt->psn = psn;
	pkt->va = wqe->remote_addr + offset;
	pkt->rkey = wqe->rkey;
	pkt->ack_request = true;
	switch (wqe->opcode) {
	case ZROCE_WR_READ:
		zroce_packet_set_opcode(pkt, ZROCE_OP_READ_REQUEST);
		pkt->dma_length = min(request->length - offset, count << qp->mtu_shift);
		break;
	case ZROCE_WR_CMP_SWAP:
		zroce_packet_set_opcode(pkt, ZROCE_OP_CMP_SWAP);
		pkt->compare = wqe->atomic.compare_add;
		pkt->swap_add = wqe->atomic.swap;
		break;
	case ZROCE_WR_FETCH_ADD:
		zroce_packet_set_opcode(pkt, ZROCE_OP_FETCH_ADD);
		pkt->swap_add = wqe->atomic.compare_add;
		break;
	case ZROCE_WR_ATOMIC_WRITE:
		zroce_packet_set_opcode(pkt, ZROCE_OP_ATOMIC_WRITE);
		pkt->dma_length = sizeof(u64);
		pkt->length = sizeof(u64);
		break;
	default:
		zroce_packet_set_opcode(pkt, ZROCE_OP_FLUSH);
		pkt->dma_length = wqe->flush.length;
		pkt->feth = (wqe->flush.placement & ZROCE_FETH_PLACEMENT) |
			    (wqe->flush.selectivity ? ZROCE_FETH_WHOLE_REGION : 0);
	}
}

/* How many responses one packet asks for from @psn on. A resend keeps to the same ends. */
static inline u32 zroce_chunk_left(const struct zroce_request *request, u32 psn)
{
	return min(request->end_psn - psn,
		   request->chunk - ((psn - request->first_psn) & (request->chunk - 1)));
}

#endif
