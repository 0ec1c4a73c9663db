/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Executing a request that is next in sequence, whether it came as packets or by
 * the local path. The caller holds the responder's lock.
 */
#ifndef ZROCE_TRANSPORT_EXECUTE_H
#define ZROCE_TRANSPORT_EXECUTE_H

#include "memory/cursor.h"
#include "transport/qp.h"

enum zroce_verdict {
	ZROCE_EXECUTED,
	ZROCE_NOT_READY,
	ZROCE_BAD_SOURCE,		/* local path: the requester's own buffer */

	/* Faults, which end an RC QP. */
	ZROCE_BAD_OPERATION,
	ZROCE_BAD_REQUEST,
	ZROCE_BAD_RKEY,
	ZROCE_BAD_RKEY_WITH_RECV,
	ZROCE_RECV_TOO_SHORT,
	ZROCE_RECV_BAD_LKEY,
	ZROCE_RECV_MALFORMED,
	ZROCE_RECV_RING_WILD,
};

enum zroce_verdict zroce_take_recv(struct zroce_qp *qp);
enum zroce_verdict zroce_execute_data(struct zroce_qp *qp, const struct zroce_packet *pkt,
				      struct zroce_cursor *to, struct zroce_cursor *from);
enum zroce_verdict zroce_execute_read(struct zroce_qp *qp, const struct zroce_packet *pkt,
				      struct zroce_cursor *from);
enum zroce_verdict zroce_execute_word(struct zroce_qp *qp, const struct zroce_packet *pkt,
				      u64 *original);
u8 zroce_fault_syndrome(enum zroce_verdict fault);
void zroce_fault_fail(struct zroce_qp *qp, enum zroce_verdict fault);
void zroce_unreliable_refuse(struct zroce_qp *qp, enum zroce_verdict verdict);
void zroce_note_established(struct zroce_qp *qp);

/* A whole WRITE on the local path. If this declines, zroce_execute_data() will say why. */
static __always_inline bool zroce_execute_plain_write(struct zroce_qp *qp,
						      const struct zroce_send_wqe *wqe,
						      const void *data, u32 length,
						      struct zroce_cursor *to)
{
	if (qp->resp.message || qp->counted || !(qp->access & IB_ACCESS_REMOTE_WRITE) ||
	    !zroce_cursor_open_key(to, &qp->domain, wqe->rkey, wqe->remote_addr, length,
				   IB_ACCESS_REMOTE_WRITE))
		return false;
	zroce_cursor_write(to, data, length);
	qp->resp.msn++;
	zroce_qp_count(qp, rx_write_requests);
	return true;
}

#endif
