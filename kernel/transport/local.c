// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The requester runs its peer's responder itself, on up to a budget of packets at
 * once. PSNs advance as on the wire, so either path can take over at any packet,
 * and whatever is unusual is left to the wire.
 */
#include <linux/uio.h>

#include "transport/completer.h"
#include "transport/datagram.h"
#include "transport/describe.h"
#include "transport/execute.h"
#include "transport/hold.h"
#include "transport/local.h"
#include "transport/payload.h"
#include "transport/reply.h"
#include "transport/report.h"
#include "wire/address.h"

static noinline bool connected(struct zroce_qp *qp, const struct zroce_qp *peer)
{
	if (peer->service != qp->service || peer->dest_qpn != qp->qpn ||
	    peer->mtu_shift != qp->mtu_shift || peer->congestion.limit ||
	    peer->path.netns != qp->path.netns ||
	    !ipv6_addr_equal(&peer->path.daddr, &qp->path.saddr) ||
	    !ipv6_addr_equal(&peer->path.saddr, &qp->path.daddr))
		return false;
	qp->req.peer_revision = peer->revision;
	return true;
}

static bool in_step(struct zroce_qp *qp, const struct zroce_qp *peer)
{
	const struct zroce_responder *resp = &peer->resp;

	return zroce_qp_receives(peer) &&
	       (likely(peer->revision == qp->req.peer_revision) || connected(qp, peer)) &&
	       !((resp->epsn ^ qp->req.nxt) & ZROCE_PSN_MASK) && !resp->fault &&
	       !zroce_reply_owed(resp) && zroce_hold_empty(&resp->hold);
}

static __always_inline enum zroce_verdict push(struct zroce_qp *qp, struct zroce_qp *peer,
					       struct zroce_request *request,
					       struct zroce_packet *pkt, u32 count)
{
	u32 psn = qp->req.nxt, offset = (psn - request->first_psn) << qp->mtu_shift;
	struct zroce_cursor from __uninitialized, to __uninitialized;
	enum zroce_verdict verdict;

	zroce_cursor_init(&to);
	pkt->length = min(request->length - offset, count << qp->mtu_shift);
	zroce_open_request(&from, qp, request, offset, 0);
	/* A bad lkey must not cost the peer a receive. */
	if (pkt->length && !zroce_cursor_peek(&from))
		return ZROCE_BAD_SOURCE;
	if (request->wqe.opcode == ZROCE_WR_WRITE && request->length <= from.contiguous &&
	    pkt->length == request->length &&
	    zroce_execute_plain_write(peer, &request->wqe, from.addr, pkt->length, &to)) {
		verdict = ZROCE_EXECUTED;
	} else {
		zroce_describe_message(pkt, qp, request);
		zroce_describe_position(pkt, qp, &request->wqe, !offset,
					psn + count == request->end_psn);
		verdict = zroce_execute_data(peer, pkt, &to, &from);
	}
	zroce_cursor_close(&to);
	zroce_cursor_close(&from);
	return verdict;
}

static noinline enum zroce_verdict pull(struct zroce_qp *qp, struct zroce_qp *peer,
					struct zroce_request *request, struct zroce_packet *pkt,
					u32 count)
{
	struct kvec word = { &request->wqe.atomic.compare_add, sizeof(u64) };
	u32 psn = qp->req.nxt;
	struct zroce_cursor from, to;
	enum zroce_verdict verdict;
	u64 original;

	*pkt = (struct zroce_packet) {};
	zroce_describe_ask(pkt, qp, request, psn, count);
	if (pkt->opcode == ZROCE_OP_READ_REQUEST) {
		verdict = zroce_execute_read(peer, pkt, &from);
		pkt->length = pkt->dma_length;
	} else {
		pkt->payload = &word;
		verdict = zroce_execute_word(peer, pkt, &original);
		pkt->length = request->length;
		zroce_cursor_open_buffer(&from, &original, sizeof(original));
	}
	if (verdict)
		return verdict;
	zroce_open_request(&to, qp, request, (psn - request->first_psn) << qp->mtu_shift,
			   IB_ACCESS_LOCAL_WRITE);
	if (zroce_place(&to, pkt, &from))
		verdict = ZROCE_BAD_SOURCE;
	zroce_cursor_close(&to);
	zroce_cursor_close(&from);
	return verdict;
}

/* Return: the NAK that the peer would have sent, if any. */
static noinline u8 refuse(struct zroce_qp *peer, enum zroce_verdict verdict)
{
	if (peer->service != ZROCE_OP_RC) {
		zroce_unreliable_refuse(peer, verdict);
		return 0;
	}
	if (verdict == ZROCE_NOT_READY)
		return ZROCE_AETH_RNR | peer->min_rnr_timer;
	zroce_fault_fail(peer, verdict);
	return zroce_fault_syndrome(verdict);
}

/* A SEND or a WRITE that went whole, with no earlier request or trouble to settle. */
static bool complete_at_once(struct zroce_qp *qp, const struct zroce_request *request, u32 count)
{
	struct zroce_requester *req = &qp->req;

	if (req->una != request->end_psn || req->una - count != req->progress_psn ||
	    req->next != req->sq.head || request->traits & ZROCE_AWAITS_REPLY ||
	    request->status | req->rnr_retries | req->draining)
		return false;
	req->progress_psn = req->una;
	req->next++;
	zroce_report_send(qp, request, IB_WC_SUCCESS);
	return true;
}

int zroce_local_connected(struct zroce_qp *qp, struct zroce_request *request, u64 now)
{
	struct zroce_qp *peer = zroce_qp_find(qp->nic, qp->dest_qpn);
	struct zroce_requester *req = &qp->req;
	struct zroce_packet pkt __uninitialized;
	enum zroce_verdict verdict;
	u8 syndrome = 0;
	u32 count;

	if (unlikely(!peer))
		return -1;
	spin_lock(&peer->resp.lock);
	if (unlikely(!in_step(qp, peer))) {
		spin_unlock(&peer->resp.lock);
		return -1;
	}
	if (unlikely(!peer->resp.established))
		zroce_note_established(peer);
	if (request->traits & ZROCE_AWAITS_REPLY) {
		count = zroce_chunk_left(request, req->nxt);
		verdict = pull(qp, peer, request, &pkt, count);
	} else {
		count = min_t(u32, request->end_psn - req->nxt, ZROCE_RUN_BUDGET >> qp->mtu_shift);
		if (qp->service == ZROCE_OP_UC && req->nxt == request->first_psn)
			peer->resp.message = 0;
		verdict = push(qp, peer, request, &pkt, count);
	}
	if (unlikely(verdict == ZROCE_BAD_SOURCE))
		request->status = IB_WC_LOC_PROT_ERR;
	else if (unlikely(verdict))
		syndrome = refuse(peer, verdict);
	if (likely(!syndrome && !request->status)) {
		peer->resp.epsn += count;
		peer->resp.nak_sent = false;
		req->nxt += count;
		req->max = req->nxt;
		req->acked = req->nxt;
		req->una = req->nxt;
		if (!verdict)
			zroce_stat_add(&qp->nic->port, local_bytes, pkt.length);
	}
	spin_unlock(&peer->resp.lock);

	if (unlikely(syndrome))
		zroce_completer_nak(qp, req->nxt, syndrome, now);
	else if (!complete_at_once(qp, request, count))
		zroce_complete(qp, now);
	return pkt.length;
}

void zroce_local_datagram(struct zroce_qp *qp, struct zroce_request *request,
			  const struct zroce_path *path)
{
	struct zroce_packet pkt = { .length = request->length };
	struct zroce_origin origin = { .ipv4 = path->ipv4, .vlan_id = path->vlan_id };
	struct zroce_cursor from;
	struct zroce_qp *peer;

	zroce_describe_message(&pkt, qp, request);
	zroce_describe_position(&pkt, qp, &request->wqe, true, true);
	zroce_path_headers(path, path->source_port, false, &origin.outer);
	/* A bad lkey fails the request whatever the peer would have done. */
	if (request->wqe.num_sge &&
	    !zroce_sges_allow(&qp->domain, request->sge, request->wqe.num_sge, pkt.length, 0)) {
		request->status = IB_WC_LOC_PROT_ERR;
		return;
	}
	peer = zroce_qp_find(qp->nic, pkt.qpn);
	if (!peer || peer->service != ZROCE_OP_UD) {
		zroce_qp_count(qp, rx_drop_no_qp);
		return;
	}
	spin_lock(&peer->resp.lock);
	zroce_open_request(&from, qp, request, 0, 0);
	if (zroce_datagram_receive(peer, &origin, &pkt, &from))
		zroce_stat_add(&qp->nic->port, local_bytes, pkt.length);
	else
		request->status = IB_WC_LOC_PROT_ERR;
	zroce_cursor_close(&from);
	spin_unlock(&peer->resp.lock);
}
