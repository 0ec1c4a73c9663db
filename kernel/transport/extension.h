/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Agreeing on the extension: selective resending over many paths. */
#ifndef ZROCE_TRANSPORT_EXTENSION_H
#define ZROCE_TRANSPORT_EXTENSION_H

#include "transport/qp.h"

/* A HELLO, a PROBE or a SACK shows that the peer has it. Return: whether to heed @pkt. */
static inline bool zroce_extension_accept(struct zroce_qp *qp, const struct zroce_packet *pkt)
{
	/* A HELLO offers every version up to its own. */
	if (!qp->may_extend ||
	    (pkt->opcode != ZROCE_OP_HELLO && pkt->version != ZROCE_EXT_VERSION)) {
		zroce_qp_count(qp, rx_drop_bad_opcode);
		return false;
	}
	if (!zroce_extended(qp)) {
		WRITE_ONCE(qp->extended, true);
		zroce_qp_count(qp, extension_agreed);
	}
	return true;
}

#endif
