/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * Short cuts for a series of like packets, which need few checks that the one
 * before them has not had. Each stops at the first packet that is at all unusual,
 * and returns it. The responder's lock is held, and no packet is.
 */
#ifndef ZROCE_TRANSPORT_SERIES_H
#define ZROCE_TRANSPORT_SERIES_H

#include "transport/payload.h"
#include "transport/report.h"

/* The middle of the message that @to is open for. */
static inline const struct zroce_packet *zroce_series_of_middles(struct zroce_qp *qp,
								 const struct zroce_packet *pkt,
								 const struct zroce_packet *end,
								 struct zroce_cursor *to)
{
	struct zroce_responder *resp = &qp->resp;
	u32 middle = resp->message | ZROCE_PKT_PAYLOAD, mtu = zroce_mtu(qp), epsn = resp->epsn;
	u32 room = zroce_cursor_checked(to);

	if (resp->message == ZROCE_PKT_SEND)
		room = min(room, resp->recv->length - resp->offset);
	for (; pkt != end && room > mtu && pkt->flags == middle && pkt->length == mtu &&
	       pkt->psn == (epsn & ZROCE_PSN_MASK); pkt++, epsn++, room -= mtu) {
		zroce_place_packet(to, pkt);
		resp->ack_due |= pkt->ack_request;
	}
	resp->offset += (epsn - resp->epsn) * mtu;
	resp->epsn = epsn;
	return pkt;
}

/* WRITEs of one packet to one region, after such a WRITE has been executed. */
static inline const struct zroce_packet *zroce_series_of_writes(struct zroce_qp *qp,
								const struct zroce_packet *pkt,
								const struct zroce_packet *end,
								struct zroce_cursor *to)
{
	struct zroce_responder *resp = &qp->resp;
	u32 rkey = pkt->rkey, epsn = resp->epsn, mtu = zroce_mtu(qp);

	if (qp->counted || !zroce_cursor_open_key(to, &qp->domain, rkey, pkt->va, 1,
						  IB_ACCESS_REMOTE_WRITE))
		return pkt;
	for (; pkt != end && pkt->opcode == ZROCE_OP_WRITE_ONLY && pkt->rkey == rkey &&
	       pkt->psn == (epsn & ZROCE_PSN_MASK) && pkt->length == pkt->dma_length &&
	       pkt->length <= mtu && zroce_cursor_seek(to, pkt->va, pkt->length); pkt++, epsn++) {
		zroce_place_packet(to, pkt);
		resp->ack_due |= pkt->ack_request;
	}
	zroce_cursor_close(to);
	zroce_stat_add(&qp->nic->port, rx_write_requests, epsn - resp->epsn);
	resp->msn += epsn - resp->epsn;
	resp->epsn = epsn;
	return pkt;
}

#endif
