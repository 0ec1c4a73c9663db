// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sending as many of a request's packets as the window and the pacer allow.
 *
 * Only the first transmission of an RC message may refer to the region's pages.
 * UC and UD complete at once, and a resend may be needed because they changed.
 */
#include "trace.h"
#include "transport/requester/run.h"

/* A zroce peer acknowledges unasked within two jiffies, which must be well inside the timeout. */
#define LAZY_ACK_MIN_TIMEOUT (60 * NSEC_PER_MSEC)

/* Return: how many of @count packets may leave now. If none, the run stops. */
static u32 allow(struct zroce_run *run, int count)
{
	struct zroce_requester *req = &run->qp->req;

	if (unlikely(run->paced) && count > 0)
		count = min_t(u32, count, zroce_pace(run->qp, &req->slice, &req->timer, run->now));
	if (likely(count > 0 && !run->batch->status))
		return count;
	run->stop = ZROCE_STOP_BLOCKED;
	return 0;
}

static __always_inline void charge(struct zroce_run *run, u32 packets, u32 bytes)
{
	run->packets += packets;
	run->budget -= max_t(u32, bytes, ZROCE_REQUEST_COST);
	if (unlikely(run->paced))
		zroce_slice_spend(&run->qp->req.slice, packets, bytes);
	if (unlikely(run->batch->status))
		run->stop = ZROCE_STOP_BLOCKED;
}

/* Packets count as sent even if the batch fails, which the caller then undoes. */
static __always_inline u32 add_data(struct zroce_run *run, struct zroce_request *request, u32 psn,
				    u32 count, bool ack_request, bool zerocopy)
{
	struct zroce_message message __uninitialized;
	struct zroce_packet pkt __uninitialized;
	struct zroce_qp *qp = run->qp;
	u32 bytes;

	zroce_open_message(&message, &pkt, qp, request, psn);
	message.ack_request = ack_request;
	message.zerocopy = zerocopy ? &qp->req.zerocopy : NULL;
	bytes = message.left;
	if (unlikely(zroce_add_message(run->batch, qp, &pkt, &message, count)))
		zroce_wqe_fail(qp, request, IB_WC_LOC_PROT_ERR);
	zroce_cursor_close(&message.from);
	bytes -= message.left;
	charge(run, count, bytes);
	return bytes;
}

static void add_read_request(struct zroce_run *run, struct zroce_request *request, u32 psn,
			     u32 count)
{
	struct zroce_packet pkt __uninitialized;

	zroce_build_read_request(&pkt, run->qp, request, psn, count);
	zroce_batch_add(run->batch, &pkt, &request->wqe.atomic.compare_add, 1);
	run->bytes_requested += pkt.reth.length;
	charge(run, 1, 0);
}

static struct zroce_sent sent_now(const struct zroce_run *run, u32 flags)
{
	return (struct zroce_sent) { zroce_ns_to_us(run->now), run->qp->req.multipath.lane, flags };
}

static noinline void note_resent(struct zroce_run *run, u32 psn, u32 count, u32 packets, u32 bytes)
{
	struct zroce_qp *qp = run->qp;

	trace_zroce_resend(qp->qpn, psn, count);
	zroce_stat_add(&qp->nic->port, tx_resent_packets, packets);
	zroce_stat_add(&qp->nic->port, tx_resent_bytes, bytes);
	zroce_zerocopy_resent(&qp->req.zerocopy, run->now);
}

static __always_inline void note_sent(struct zroce_run *run, u32 count, u32 flags,
				      bool ack_request, bool ends_turn)
{
	struct zroce_requester *req = &run->qp->req;

	if (req->retry.active_at != run->now || req->board.una == req->board.max_psn)
		zroce_retry_sent(&req->retry, req->board.una == req->board.max_psn, run->now);
	zroce_scoreboard_sent(&req->board, count, sent_now(run, flags), ack_request);
	zroce_multipath_sent(&req->multipath, count, ends_turn, req->cwnd.size);
}

/* Return: how many packets may follow next_psn. */
static __always_inline int window_room(const struct zroce_requester *req)
{
	const struct zroce_scoreboard *board = &req->board;

	/* After an RNR NAK, find out with one packet whether the peer is ready. */
	if (unlikely(req->retry.rnr_retries))
		return !psn_before(board->acked, board->next_psn);
	return min_t(int, req->cwnd.size - zroce_in_flight(board),
		     board->una + ZROCE_WINDOW - board->next_psn);
}

static noinline void send_read_request(struct zroce_run *run, struct zroce_request *request)
{
	struct zroce_qp *qp = run->qp;
	const struct zroce_scoreboard *board = &qp->req.board;
	const struct zroce_multipath *mp = &qp->req.multipath;
	u32 psn = board->next_psn, count = zroce_chunk_left(request, psn);
	bool again = psn != board->max_psn;

	if (!allow(run, window_room(&qp->req) > 0 && psn + count - board->una <= ZROCE_WINDOW &&
			(again || board->nr_reads < qp->max_rd_atomic)))
		return;
	add_read_request(run, request, psn, count);
	if (unlikely(again))
		note_resent(run, psn, count, 1, 0);
	note_sent(run, count, ZROCE_SENT_RESPONSE | (again ? ZROCE_SENT_RESENT : 0), true,
		  mp->turn_sent + count >= mp->turn_size);
}

/* A zroce peer acknowledges soon by itself, so ask only when someone is waiting. */
static bool ack_wanted(const struct zroce_qp *qp, const struct zroce_request *request)
{
	return !zroce_extended(qp) || zroce_wqe_is_seen(qp, request) ||
	       (qp->timeout && qp->timeout <= LAZY_ACK_MIN_TIMEOUT);
}

static void send_reliably(struct zroce_run *run, struct zroce_request *request, int count)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;
	int room = window_room(req), turn_left = req->multipath.turn_size - req->multipath.turn_sent;
	u32 psn = req->board.next_psn, total = request->end_psn - request->first_psn, bytes;
	bool again = psn != req->board.max_psn, last, ack_request, ends_turn;

	count = min3(count, room, max(turn_left, 1));
	if (unlikely(again))
		count = min_t(int, count, req->board.max_psn - psn);
	count = allow(run, count);
	if (!count)
		return;

	last = psn + count == request->end_psn;
	ack_request = (last && ack_wanted(qp, request)) || count == room || run->paced;
	turn_left -= count;
	/* A turn ends a little early where a batch would end anyway. */
	ends_turn = turn_left <= 0 || (last && (ack_request || total > 1) &&
				       turn_left < max(total, req->multipath.turn_size / 2));
	ack_request |= ends_turn;
	bytes = add_data(run, request, psn, count, ack_request, !again);
	if (unlikely(again))
		note_resent(run, psn, count, count, bytes);
	note_sent(run, count, again ? ZROCE_SENT_RESENT : 0, ack_request, ends_turn);
}

static noinline void send_unreliably(struct zroce_run *run, struct zroce_request *request,
				     u32 count)
{
	struct zroce_scoreboard *board = &run->qp->req.board;

	count = allow(run, min_t(u32, count, ZROCE_MAX_SEGMENTS));
	if (!count)
		return;
	add_data(run, request, board->next_psn, count, false, false);
	zroce_scoreboard_skip(board, count, false);
}

void zroce_transmit_connected(struct zroce_run *run, struct zroce_request *request)
{
	struct zroce_qp *qp = run->qp;
	u32 psn = qp->req.board.next_psn, flags = zroce_gso_flags(&qp->req.gso, psn);
	u32 count = min(request->end_psn - psn, psns_for(run->budget, qp->mtu_shift));

	if (qp->service != ZROCE_OP_RC) {
		zroce_steer(run->batch, qp, 0, flags ?: ZROCE_TX_CHECKSUM);
		send_unreliably(run, request, count);
		return;
	}
	zroce_steer(run->batch, qp, qp->req.multipath.lane, flags);
	if (request->traits & ZROCE_AWAITS_REPLY)
		send_read_request(run, request);
	else
		send_reliably(run, request, count);
}

void zroce_transmit_datagram(struct zroce_run *run, struct zroce_request *request,
			     const struct zroce_path *path)
{
	struct zroce_qp *qp = run->qp;
	u32 flags = zroce_gso_flags(&qp->req.gso, qp->req.board.next_psn) ?: ZROCE_TX_CHECKSUM;
	u16 port = rdma_get_udp_sport(path->flow_label, qp->qpn,
				      request->wqe.ud.qpn & ZROCE_QPN_MASK);

	/* Connection management has to reach any peer, so it never tries batches. */
	zroce_batch_steer(run->batch, path, port, qp->qpn == 1 ? ZROCE_TX_SINGLE : flags);
	send_unreliably(run, request, 1);
}

/* Return: how many packets from @psn on, up to @limit, are marked lost. */
static u32 count_lost(const struct zroce_scoreboard *board, u32 psn, u32 limit)
{
	u32 count = 0;

	while (count < limit && psn + count != board->next_psn &&
	       zroce_sent_at(board, psn + count)->flags & ZROCE_SENT_LOST)
		count++;
	return count;
}

static void resend(struct zroce_run *run, struct zroce_request *request, u32 psn)
{
	struct zroce_qp *qp = run->qp;
	struct zroce_requester *req = &qp->req;
	u32 flags = ZROCE_SENT_RESENT, count = 1, bytes = 0;

	zroce_steer(run->batch, qp, req->multipath.lane, ZROCE_TX_SINGLE);
	if (request->traits & ZROCE_AWAITS_REPLY) {
		flags |= ZROCE_SENT_RESPONSE;
		count = count_lost(&req->board, psn, zroce_chunk_left(request, psn));
		add_read_request(run, request, psn, count);
	} else {
		bytes = add_data(run, request, psn, 1, true, false);
	}
	/* If the stack refuses it, it will be found lost once more. */
	zroce_batch_flush(run->batch);
	run->batch = zroce_batch_start(&qp->nic->port);
	run->stop = ZROCE_RUNNING;
	note_resent(run, psn, count, 1, bytes);
	zroce_retry_sent(&req->retry, false, run->now);
	zroce_scoreboard_resent(&req->board, psn, count, sent_now(run, flags));
	zroce_gso_lost(&req->gso, &qp->nic->port, psn, psn + count, req->board.max_psn);
}

/* Resend what the scoreboard has marked lost. The batch is empty. */
void zroce_transmit_lost(struct zroce_run *run)
{
	const struct zroce_requester *req = &run->qp->req;
	const struct zroce_scoreboard *board = &req->board;
	u32 psn;

	for (psn = board->una; board->nr_lost && !WARN_ON_ONCE(psn == board->next_psn); psn++) {
		struct zroce_request *request;

		if (!count_lost(board, psn, 1))
			continue;
		request = zroce_wqe_with(run->qp, psn);
		/* The oldest holds up all the rest, so it does not wait for the window. */
		if (!allow(run, !request->status &&
				(psn == board->una || zroce_in_flight(board) < req->cwnd.size)))
			return;
		resend(run, request, psn);
	}
}

/* Send a HELLO or a PROBE. The batch is empty. */
void zroce_transmit_probe(struct zroce_run *run, u8 opcode, u8 lane)
{
	struct zroce_qp *qp = run->qp;
	/* An old PSN gives a peer that does not know the opcode the least reason to mind. */
	struct zroce_packet pkt = {
		.qpn = qp->dest_qpn,
		.psn = qp->req.board.una - 1,
		.version = ZROCE_EXT_VERSION,
		.token = zroce_ns_to_us(run->now),
	};

	zroce_packet_set_opcode(&pkt, opcode);
	run->batch = zroce_batch_start(&qp->nic->port);
	zroce_steer(run->batch, qp, lane, ZROCE_TX_SINGLE);
	zroce_batch_add(run->batch, &pkt, NULL, 1);
	zroce_batch_flush(run->batch);
	run->batch = zroce_batch_start(&qp->nic->port);
	zroce_scoreboard_probed(&qp->req.board, lane, run->now);
}
