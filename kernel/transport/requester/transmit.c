// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Sending as much of a request as the window, the pacer and this host's queues allow.
 *
 * Only the first transmission of an RC message may refer to the region's pages.
 * UC and UD complete at once, and a resend may be needed because they changed.
 */
#include "trace.h"
#include "transport/requester/run.h"

/* A zroce peer acknowledges unasked within two jiffies, which must be well inside the timeout. */
#define LAZY_ACK_MIN_TIMEOUT (60 * NSEC_PER_MSEC)

/* Return: how many of @count packets from @psn on come before the one that @pager is for. */
static noinline int before_absent_page(struct zroce_run *run, struct zroce_pager *pager, u32 psn,
				       int count)
{
	enum zroce_pager_state state = zroce_pager_state(pager);
	struct zroce_qp *qp = run->qp;

	if (state == ZROCE_PAGER_DONE)
		zroce_retry_excuse(&qp->req.retry, run->now);
	if (state == ZROCE_PAGER_IDLE || state == ZROCE_PAGER_DONE)
		return count;
	/* An earlier transmission has got through meanwhile. */
	if (psn_before(pager->psn, qp->req.board.una)) {
		zroce_pager_reset(pager);
		return count;
	}
	if (state == ZROCE_PAGER_FAILED && psn == pager->psn)
		zroce_wqe_fail(qp, zroce_wqe_with(qp, psn), IB_WC_LOC_PROT_ERR);
	return min_t(int, count, pager->psn - psn);
}

/* Return: how many of @count packets may leave now, from @psn on. If none, the run stops. */
static u32 allow(struct zroce_run *run, u32 psn, int count)
{
	struct zroce_requester *req = &run->qp->req;

	if (zroce_pager_in_use(&req->gather) || zroce_pager_in_use(&req->scatter)) {
		count = before_absent_page(run, &req->gather, psn, count);
		count = before_absent_page(run, &req->scatter, psn, count);
	}
	if (unlikely(run->paced) && count > 0)
		count = min_t(u32, count, zroce_pace(run->qp, &req->slice, &req->timer, run->now));
	if (likely(count > 0 && !run->batch->status))
		return count;
	run->stop = ZROCE_STOP_BLOCKED;
	return 0;
}

/* Return: how many of @count packets fit in this host's queues, and in the run's budget. */
static int host_room(struct zroce_run *run, int count)
{
	struct zroce_qp *qp = run->qp;

	/* What is still in the batch has not been counted. */
	if (run->room <= 0 && count > 0 && !zroce_batch_flush(run->batch))
		run->room = qp->peer ? zroce_peer_room(qp->peer, &qp->req.waiter) : SZ_1G;
	return min(count, (min(run->room, run->budget) + (int)zroce_mtu(qp) - 1) >> qp->mtu_shift);
}

static void charge(struct zroce_run *run, u32 packets, u32 bytes)
{
	run->packets += packets;
	run->budget -= max_t(u32, bytes, ZROCE_REQUEST_COST);
	run->room -= bytes + packets * ZROCE_MAX_HEADER;
	if (unlikely(run->paced))
		zroce_slice_spend(&run->qp->req.slice, packets, bytes);
	if (unlikely(run->batch->status))
		run->stop = ZROCE_STOP_BLOCKED;
}

/* The payload of packet @psn could not be read. */
static noinline void source_failed(struct zroce_run *run, struct zroce_request *request,
				   const struct zroce_message *message, u32 psn)
{
	struct zroce_qp *qp = run->qp;

	if (message->from.status != ZROCE_CURSOR_ABSENT) {
		zroce_wqe_fail(qp, request, IB_WC_LOC_PROT_ERR);
		return;
	}
	zroce_qp_fetch_page(qp, &qp->req.gather, &message->from, message->left, psn);
	zroce_batch_abandon(run->batch, psn);
	run->page_absent = true;
}

/* Packets count as sent even if the batch fails, which the caller then undoes. */
static u32 add_data(struct zroce_run *run, struct zroce_request *request, u32 psn, u32 count,
		    bool ack_request, bool zerocopy)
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
		source_failed(run, request, &message, pkt.psn);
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

static void note_sent(struct zroce_run *run, u32 count, u32 flags, bool ack_request, bool ends_turn)
{
	struct zroce_requester *req = &run->qp->req;

	zroce_retry_sent(&req->retry, req->board.una == req->board.max_psn, run->now);
	zroce_scoreboard_sent(&req->board, count, sent_now(run, flags), ack_request);
	zroce_multipath_sent(&req->multipath, count, ends_turn, req->cwnd.size);
	zroce_bdp_sent(&req->bdp, count, req->cwnd.size, run->now);
}

/* Return: how many packets the congestion window takes now. */
static int cwnd_room(const struct zroce_run *run)
{
	struct zroce_requester *req = &run->qp->req;
	u32 in_flight = zroce_in_flight(&req->board);
	int room = req->cwnd.size - in_flight;

	/* No queue on a long path could take all of its window at once. */
	if (unlikely(in_flight >= ZROCE_WINDOW) && room > 0 && run->now < req->bdp.release_at) {
		zroce_timer_set_fine(&req->timer, req->bdp.release_at);
		return 0;
	}
	return room;
}

/* Return: how many packets may follow next_psn. */
static int window_room(const struct zroce_run *run)
{
	const struct zroce_requester *req = &run->qp->req;
	const struct zroce_scoreboard *board = &req->board;
	int slots = board->una + board->size - board->next_psn;

	/* After an RNR NAK, find out with one packet whether the peer is ready. */
	if (unlikely(req->retry.rnr_retries))
		return psn_before(board->acked, board->next_psn) ? 0 : min(slots, 1);
	return min(cwnd_room(run), slots);
}

/* Whether the responder can queue a reply to one more packet of the newest request. */
static bool reply_fits(const struct zroce_qp *qp)
{
	if (qp->req.board.nr_reads < qp->max_rd_atomic)
		return true;
	/* In version 2, the chunks of a READ that come by one lane share a place. */
	return zroce_extended_v2(qp) && !qp->req.multipath.spreading &&
	       qp->req.wqes.nr_awaiting_reply <= qp->max_rd_atomic;
}

static noinline void send_read_request(struct zroce_run *run, struct zroce_request *request)
{
	struct zroce_qp *qp = run->qp;
	const struct zroce_scoreboard *board = &qp->req.board;
	const struct zroce_multipath *mp = &qp->req.multipath;
	u32 psn = board->next_psn, count = zroce_chunk_left(request, psn);
	bool again = psn != board->max_psn;

	if (!allow(run, psn, psn + count - board->una <= board->size && (again || reply_fits(qp)) &&
			     window_room(run) > 0))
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

/* Return: how many packets of SENDs and WRITEs may leave now, on one lane. */
static u32 allow_reliably(struct zroce_run *run, int room, bool again)
{
	const struct zroce_requester *req = &run->qp->req;
	int count = min(room, max_t(int, req->multipath.turn_size - req->multipath.turn_sent, 1));

	if (unlikely(again))
		count = min_t(int, count, req->board.max_psn - req->board.next_psn);
	/* A retry never waits for this host's queue, so one that is stuck still fails the QP. */
	if (!again || req->board.next_psn != req->board.una)
		count = host_room(run, count);
	return allow(run, req->board.next_psn, count);
}

/* Send as much as is allowed of @request, and of the SENDs and WRITEs that follow it. */
static void send_reliably(struct zroce_run *run, struct zroce_request *request)
{
	struct zroce_qp *qp = run->qp;
	const struct zroce_multipath *mp = &qp->req.multipath;
	u32 first = qp->req.board.next_psn, psn = first, bytes = 0;
	bool again = first != qp->req.board.max_psn, ack_request, ends_turn;
	u32 end = first + allow_reliably(run, window_room(run), again);
	u32 turn_end = first + max_t(int, mp->turn_size - mp->turn_sent, 1);

	if (end == first)
		return;
	do {
		u32 total = request->end_psn - request->first_psn;
		u32 count = min(request->end_psn - psn, end - psn);

		psn += count;
		/* Whatever limit ends the run, the QP may then have to wait for an ACK. */
		ack_request = psn == end || ack_wanted(qp, request);
		/* A turn ends a little early where a batch would end anyway. */
		ends_turn = (ack_request || total > 1) &&
			    turn_end - psn < (psn == request->end_psn ?
					      max(total, mp->turn_size / 2) : 1);
		ack_request |= ends_turn;
		bytes += add_data(run, request, psn - count, count, ack_request, !again);
		zroce_wqe_sent(qp, request, psn);
	} while (psn != end && !ends_turn && (request = zroce_wqe_next(run, psn)) &&
		 !(request->traits & ZROCE_AWAITS_REPLY));
	if (unlikely(again))
		note_resent(run, first, psn - first, psn - first, bytes);
	note_sent(run, psn - first, again ? ZROCE_SENT_RESENT : 0, ack_request, ends_turn);
}

static noinline void send_unreliably(struct zroce_run *run, struct zroce_request *request,
				     u32 count)
{
	struct zroce_scoreboard *board = &run->qp->req.board;

	count = allow(run, board->next_psn, host_room(run, min_t(u32, count, ZROCE_MAX_SEGMENTS)));
	if (!count)
		return;
	add_data(run, request, board->next_psn, count, false, false);
	zroce_scoreboard_skip(board, count, false);
}

noinline __flatten void zroce_transmit_connected(struct zroce_run *run,
						 struct zroce_request *request)
{
	struct zroce_qp *qp = run->qp;
	u32 psn = qp->req.board.next_psn, flags = zroce_gso_flags(&qp->req.gso, psn);

	if (!qp->reliable) {
		zroce_steer(run->batch, qp, 0, flags ?: ZROCE_TX_CHECKSUM);
		send_unreliably(run, request, request->end_psn - psn);
		return;
	}
	/* Packets leave singly after a timeout, whose cause may have been the seal. */
	if (!(flags & ZROCE_TX_SINGLE))
		flags |= zroce_seal_requests(qp);
	zroce_steer(run->batch, qp, qp->req.multipath.lane, flags);
	if (request->traits & ZROCE_AWAITS_REPLY)
		send_read_request(run, request);
	else
		send_reliably(run, request);
}

void zroce_transmit_datagram(struct zroce_run *run, struct zroce_request *request,
			     const struct zroce_path *path)
{
	struct zroce_qp *qp = run->qp;
	u32 flags = zroce_gso_flags(&qp->req.gso, qp->req.board.next_psn) ?: ZROCE_TX_CHECKSUM;
	u16 port = rdma_get_udp_sport(path->flow_label, qp->qpn,
				      request->wqe.ud.qpn & ZROCE_QPN_MASK);

	run->batch->sender = qp->sender;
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
	if (run->page_absent)
		return;
	/* If the stack refuses it, it will be found lost once more. */
	zroce_batch_flush(run->batch);
	run->batch = zroce_batch_start(&qp->nic->port, qp->peer);
	run->stop = ZROCE_RUNNING;
	note_resent(run, psn, count, 1, bytes);
	zroce_retry_sent(&req->retry, false, run->now);
	zroce_scoreboard_resent(&req->board, psn, count, sent_now(run, flags));
	zroce_bdp_sent(&req->bdp, count, req->cwnd.size, run->now);
	zroce_gso_lost(&req->gso, &qp->nic->port, psn, psn + count, req->board.max_psn);
}

/* Resend what the scoreboard has marked lost. The batch is empty. */
noinline void zroce_transmit_lost(struct zroce_run *run)
{
	const struct zroce_scoreboard *board = &run->qp->req.board;
	u32 psn = psn_before(board->una, board->lost_psn) ? board->lost_psn : board->una;

	for (; board->nr_lost && run->budget > 0 && !WARN_ON_ONCE(psn == board->next_psn); psn++) {
		struct zroce_request *request;

		if (!count_lost(board, psn, 1))
			continue;
		request = zroce_wqe_with(run->qp, psn);
		/* The oldest holds up all the rest, so it does not wait for the window. */
		if (!allow(run, psn, !request->status && (psn == board->una || cwnd_room(run) > 0)))
			return;
		resend(run, request, psn);
		if (run->page_absent)
			return;
	}
}

/* Send a HELLO or a PROBE. The batch is empty. */
noinline void zroce_transmit_probe(struct zroce_run *run, u8 opcode, u8 lane)
{
	struct zroce_qp *qp = run->qp;
	/* An old PSN gives a peer that does not know the opcode the least reason to mind. */
	struct zroce_packet pkt = {
		.qpn = qp->dest_qpn,
		.psn = qp->req.board.una - 1,
		.version = zroce_extension_version(&qp->extension),
		.features = zroce_seal_offer(qp),
		.token = zroce_ns_to_us(run->now),
	};

	zroce_packet_set_opcode(&pkt, opcode);
	run->batch = zroce_batch_start(&qp->nic->port, qp->peer);
	zroce_steer(run->batch, qp, lane, ZROCE_TX_SINGLE);
	zroce_batch_add(run->batch, &pkt, NULL, 1);
	zroce_batch_flush(run->batch);
	run->batch = zroce_batch_start(&qp->nic->port, qp->peer);
	zroce_scoreboard_probed(&qp->req.board, lane, run->now);
}
