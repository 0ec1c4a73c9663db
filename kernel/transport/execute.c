// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The responder's checks, in the order of the specification, and what follows a fault. */
#include "transport/execute.h"
#include "transport/hold.h"
#include "transport/payload.h"
#include "transport/report.h"

/* IB_ACCESS_FLUSH_GLOBAL, which older kernels neither name nor grant. */
#define ACCESS_FLUSH_GLOBAL BIT(8)

/* The responder hears of a fault by a receive's completion if it has one, else by an event. */
static const struct {
	u8 syndrome;
	u8 recv_status;
	u8 event;
} faults[] = {
	[ZROCE_BAD_OPERATION]		= { ZROCE_NAK_INVALID, 0, IB_EVENT_QP_REQ_ERR },
	[ZROCE_BAD_REQUEST]		= { ZROCE_NAK_INVALID, 0, IB_EVENT_QP_ACCESS_ERR },
	[ZROCE_BAD_RKEY]		= { ZROCE_NAK_ACCESS, 0, IB_EVENT_QP_ACCESS_ERR },
	[ZROCE_BAD_RKEY_WITH_RECV]	= { ZROCE_NAK_ACCESS, IB_WC_LOC_ACCESS_ERR },
	[ZROCE_RECV_TOO_SHORT]		= { ZROCE_NAK_INVALID, IB_WC_LOC_LEN_ERR },
	[ZROCE_RECV_BAD_LKEY]		= { ZROCE_NAK_OPERATION, IB_WC_LOC_PROT_ERR },
	[ZROCE_RECV_MALFORMED]		= { ZROCE_NAK_OPERATION, IB_WC_LOC_QP_OP_ERR },
	[ZROCE_RECV_RING_WILD]		= { ZROCE_NAK_OPERATION, 0, IB_EVENT_QP_FATAL },
};

u8 zroce_fault_syndrome(enum zroce_verdict fault)
{
	return faults[fault].syndrome;
}

void zroce_fault_fail(struct zroce_qp *qp, enum zroce_verdict fault)
{
	zroce_qp_count(qp, rx_refused_requests);
	if (qp->resp.message == ZROCE_PKT_WRITE)
		zroce_count(qp, ZROCE_COUNT_REMOTE_WRITE, false);
	if (!faults[fault].recv_status) {
		zroce_fail(qp, faults[fault].event);
	} else if (zroce_set_error(qp)) {
		zroce_report_recv_error(qp, faults[fault].recv_status);
		zroce_flush_recvs(qp);
	}
}

/* UC and UD drop the message and keep the receive, unless the receive is at fault. */
void zroce_unreliable_refuse(struct zroce_qp *qp, enum zroce_verdict verdict)
{
	if (verdict >= ZROCE_RECV_TOO_SHORT)
		zroce_fault_fail(qp, verdict);
	else if (verdict >= ZROCE_BAD_OPERATION)
		zroce_qp_count(qp, rx_refused_requests);
	qp->resp.message = 0;
}

void zroce_note_established(struct zroce_qp *qp)
{
	qp->resp.established = true;
	if (qp->state == IB_QPS_RTR)
		zroce_report_event(qp, IB_EVENT_COMM_EST);
}

enum zroce_verdict zroce_take_recv(struct zroce_qp *qp)
{
	struct zroce_responder *resp = &qp->resp;
	enum zroce_take_result result;

	if (resp->has_recv)
		return ZROCE_EXECUTED;
	result = zroce_rq_take(resp->rq, resp->recv);
	resp->has_recv = result < ZROCE_TAKE_EMPTY;
	if (likely(result == ZROCE_TAKEN))
		return ZROCE_EXECUTED;
	if (result != ZROCE_TAKE_EMPTY)
		return resp->has_recv ? ZROCE_RECV_MALFORMED : ZROCE_RECV_RING_WILD;
	zroce_qp_count(qp, out_of_buffer);
	return ZROCE_NOT_READY;
}

static enum zroce_verdict accept_send(struct zroce_qp *qp, const struct zroce_packet *pkt,
				      struct zroce_cursor *to)
{
	struct zroce_responder *resp = &qp->resp;
	const struct zroce_recv *recv = resp->recv;

	if (pkt->flags & ZROCE_PKT_FIRST) {
		enum zroce_verdict verdict = zroce_take_recv(qp);

		if (verdict)
			return verdict;
		resp->offset = 0;
	}
	if (pkt->length > recv->length - resp->offset)
		return ZROCE_RECV_TOO_SHORT;
	if (pkt->flags & ZROCE_PKT_FIRST && recv->num_sge > 1 &&
	    !zroce_sges_allow(&resp->recv_domain, recv->sge, recv->num_sge, pkt->length,
			      IB_ACCESS_LOCAL_WRITE))
		return ZROCE_RECV_BAD_LKEY;
	if (pkt->flags & ZROCE_PKT_IETH &&
	    !zroce_region_may_invalidate(&qp->domain, pkt->invalidate_key))
		return ZROCE_BAD_RKEY_WITH_RECV;
	if (!to->region)
		zroce_cursor_open_sges(to, &resp->recv_domain, recv->sge, recv->num_sge,
				       resp->offset, IB_ACCESS_LOCAL_WRITE);
	resp->message = ZROCE_PKT_SEND;
	return ZROCE_EXECUTED;
}

static enum zroce_verdict accept_write(struct zroce_qp *qp, const struct zroce_packet *pkt,
				       struct zroce_cursor *to)
{
	struct zroce_responder *resp = &qp->resp;
	u32 left;

	if (pkt->flags & ZROCE_PKT_FIRST) {
		if (!(qp->access & IB_ACCESS_REMOTE_WRITE))
			return ZROCE_BAD_OPERATION;
		resp->va = pkt->va;
		resp->rkey = pkt->rkey;
		resp->length = pkt->dma_length;
		resp->offset = 0;
	}
	left = resp->length - resp->offset;
	if (pkt->flags & ZROCE_PKT_LAST ? pkt->length != left :
					  pkt->length >= left || left > ZROCE_MAX_MESSAGE)
		return ZROCE_BAD_REQUEST;
	if (pkt->flags & ZROCE_PKT_IMM) {
		enum zroce_verdict verdict = zroce_take_recv(qp);

		if (verdict)
			return verdict;
	}
	resp->message = ZROCE_PKT_WRITE;
	if (to->region || zroce_cursor_open_key(to, &qp->domain, resp->rkey,
						resp->va + resp->offset, left,
						IB_ACCESS_REMOTE_WRITE))
		return ZROCE_EXECUTED;
	/* On the wire a longer WRITE is refused before the packet that takes the receive. */
	return pkt->flags & ZROCE_PKT_IMM && pkt->length <= zroce_mtu(qp) ?
	       ZROCE_BAD_RKEY_WITH_RECV : ZROCE_BAD_RKEY;
}

static noinline enum zroce_verdict end_message(struct zroce_qp *qp, const struct zroce_packet *pkt)
{
	struct zroce_cqe cqe = { .opcode = IB_WC_RECV, .byte_len = qp->resp.offset };

	if (pkt->flags & ZROCE_PKT_IETH) {
		if (!zroce_region_invalidate(&qp->domain, pkt->invalidate_key, true))
			return ZROCE_BAD_RKEY_WITH_RECV;
		cqe.wc_flags = ZROCE_WC_WITH_INV;
		cqe.invalidated_rkey = pkt->invalidate_key;
	} else if (pkt->flags & ZROCE_PKT_IMM) {
		cqe.wc_flags = ZROCE_WC_WITH_IMM;
		cqe.imm_data = pkt->imm;
		if (pkt->flags & ZROCE_PKT_WRITE)
			cqe.opcode = IB_WC_RECV_RDMA_WITH_IMM;
	}
	cqe.src_qp = qp->dest_qpn;
	zroce_report_recv(qp, &cqe, pkt->solicited);
	return ZROCE_EXECUTED;
}

/**
 * zroce_execute_data() - place a packet of a SEND or a WRITE
 * @qp: the responder
 * @pkt: a packet or, on the local path, any number of them as one
 * @to: closed, or as this left it for the packet before; for the caller to close
 * @from: on the local path, the payload
 *
 * Return: the verdict. Close both cursors before acting on a fault.
 */
enum zroce_verdict zroce_execute_data(struct zroce_qp *qp, const struct zroce_packet *pkt,
				      struct zroce_cursor *to, struct zroce_cursor *from)
{
	u32 flags = pkt->flags, kind = flags & (ZROCE_PKT_SEND | ZROCE_PKT_WRITE);
	struct zroce_responder *resp = &qp->resp;
	enum zroce_move_result moved;
	enum zroce_verdict verdict;

	lockdep_assert_held(&resp->lock);
	if (resp->message != (flags & ZROCE_PKT_FIRST ? 0 : kind))
		return ZROCE_BAD_OPERATION;
	verdict = kind == ZROCE_PKT_SEND ? accept_send(qp, pkt, to) : accept_write(qp, pkt, to);
	if (unlikely(verdict))
		return verdict;
	moved = zroce_place(to, pkt, from);
	if (unlikely(moved))
		return moved == ZROCE_MOVE_BAD_SOURCE ? ZROCE_BAD_SOURCE : ZROCE_RECV_BAD_LKEY;
	resp->offset += pkt->length;
	if (!(flags & ZROCE_PKT_LAST))
		return ZROCE_EXECUTED;

	/* An invalidation waits for every cursor. */
	zroce_cursor_close(to);
	if (from)
		zroce_cursor_close(from);
	resp->message = 0;
	resp->msn++;
	if (kind == ZROCE_PKT_WRITE) {
		zroce_qp_count(qp, rx_write_requests);
		zroce_count(qp, ZROCE_COUNT_REMOTE_WRITE, true);
		if (!(flags & ZROCE_PKT_IMM))
			return ZROCE_EXECUTED;
	}
	return end_message(qp, pkt);
}

static bool may_answer(const struct zroce_qp *qp, u32 access)
{
	return !qp->resp.message && qp->max_dest_rd_atomic && (qp->access & access) == access;
}

/* If the READ is allowed, @from is open on its data. */
enum zroce_verdict zroce_execute_read(struct zroce_qp *qp, const struct zroce_packet *pkt,
				      struct zroce_cursor *from)
{
	if (!may_answer(qp, IB_ACCESS_REMOTE_READ))
		return ZROCE_BAD_OPERATION;
	if (pkt->dma_length > ZROCE_MAX_MESSAGE)
		return ZROCE_BAD_REQUEST;
	if (!zroce_cursor_open_key(from, &qp->domain, pkt->rkey, pkt->va, pkt->dma_length,
				   IB_ACCESS_REMOTE_READ))
		return ZROCE_BAD_RKEY;
	qp->resp.msn++;
	zroce_qp_count(qp, rx_read_requests);
	return ZROCE_EXECUTED;
}

static enum zroce_verdict execute_flush(struct zroce_qp *qp, const struct zroce_packet *pkt)
{
	bool whole = pkt->feth & ZROCE_FETH_WHOLE_REGION;
	struct zroce_cursor cursor;

	if (!may_answer(qp, 0) || pkt->feth & ~(ZROCE_FETH_PLACEMENT | ZROCE_FETH_WHOLE_REGION))
		return ZROCE_BAD_OPERATION;
	/* No region is ever granted persistence. */
	if ((pkt->feth & ZROCE_FETH_PLACEMENT) != ZROCE_FETH_GLOBAL)
		return ZROCE_BAD_RKEY;
	if (whole ? !zroce_key_allows(&qp->domain, pkt->rkey, ACCESS_FLUSH_GLOBAL) :
		    !zroce_cursor_open_key(&cursor, &qp->domain, pkt->rkey, pkt->va,
					   pkt->dma_length, ACCESS_FLUSH_GLOBAL))
		return ZROCE_BAD_RKEY;
	if (!whole)
		zroce_cursor_close(&cursor);
	/* What has been placed is visible to every CPU before the response leaves. */
	smp_mb();
	qp->resp.msn++;
	return ZROCE_EXECUTED;
}

static u64 change_word(struct zroce_qp *qp, const struct zroce_packet *pkt, atomic64_t *word)
{
	u64 value;

	if (pkt->opcode == ZROCE_OP_ATOMIC_WRITE) {
		zroce_payload_read(pkt, &value);
		atomic64_set_release(word, value);
		zroce_qp_count(qp, rx_write_requests);
		zroce_count(qp, ZROCE_COUNT_REMOTE_WRITE, true);
		return 0;
	}
	zroce_qp_count(qp, rx_atomic_requests);
	if (pkt->opcode == ZROCE_OP_FETCH_ADD)
		return atomic64_fetch_add(pkt->swap_add, word);
	return atomic64_cmpxchg(word, pkt->compare, pkt->swap_add);
}

/* The requests that one packet answers: the atomics, ATOMIC WRITE and FLUSH. */
enum zroce_verdict zroce_execute_word(struct zroce_qp *qp, const struct zroce_packet *pkt,
				      u64 *original)
{
	bool write = pkt->opcode == ZROCE_OP_ATOMIC_WRITE;
	u32 access = write ? IB_ACCESS_REMOTE_WRITE : IB_ACCESS_REMOTE_ATOMIC;
	struct zroce_cursor cursor;
	bool aligned;

	*original = 0;
	if (pkt->opcode == ZROCE_OP_FLUSH)
		return execute_flush(qp, pkt);
	if (!may_answer(qp, access))
		return ZROCE_BAD_OPERATION;
	if (!IS_ALIGNED(pkt->va, sizeof(u64)) || (write && pkt->dma_length != sizeof(u64)))
		return ZROCE_BAD_REQUEST;
	if (!zroce_cursor_open_key(&cursor, &qp->domain, pkt->rkey, pkt->va, sizeof(u64), access))
		return ZROCE_BAD_RKEY;
	/* A zero-based window can shift an aligned address off its alignment. */
	aligned = zroce_cursor_peek(&cursor) == sizeof(u64) &&
		  IS_ALIGNED((uintptr_t)cursor.addr, sizeof(u64));
	if (aligned)
		*original = change_word(qp, pkt, cursor.addr);
	zroce_cursor_close(&cursor);
	if (!aligned)
		return ZROCE_BAD_REQUEST;
	qp->resp.msn++;
	return ZROCE_EXECUTED;
}
