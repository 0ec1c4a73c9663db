// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A plain requester: what it sends, and what it makes of each answer. */
#include "script.h"

/* With no window to cut, only the QP's own timeout makes it resend. */
static void create_steady(void)
{
	create(IB_QPT_RC);
	setting(congestion_control) = 0;
}

CASE(a_message_is_cut_at_the_mtu)
{
	const struct seen *seen;
	struct zroce_cqe cqe;

	create(IB_QPT_RC);
	connect();
	post(WRITE_IMM, 2 * MTU + 5, .flags = ZROCE_SEND_SIGNALED | ZROCE_SEND_SOLICITED,
	     .imm_data = 77);
	seen = sent(WRITE_FIRST, 0);
	same(seen->pkt.reth.va, far.buffer.extent.iova);
	same(seen->pkt.reth.rkey, far.buffer.key);
	same(seen->pkt.reth.length, 2 * MTU + 5);
	same(seen->pkt.ack_request | seen->pkt.solicited, false);
	same(sent(WRITE_MIDDLE, 1)->pkt.length, MTU);
	seen = sent(WRITE_LAST_IMM, 2);
	same(seen->pkt.length, 5);
	same(seen->pkt.imm, 77);
	same(seen->pkt.ack_request & seen->pkt.solicited, true);
	same(memcmp(seen->payload, pool + 2 * MTU, 5), 0);
	ack(1);
	same(none_completed(), true);
	ack(2);
	cqe = completed(1, SUCCESS);
	same(cqe.opcode, IB_WC_RDMA_WRITE);
	same(cqe.byte_len, 2 * MTU + 5);
	same(counter(doorbells), 1);
	same(counter(req_cqe_error) + counter(failed_completions), 0);
	post(WRITE, 8, .flags = ZROCE_SEND_SOLICITED);
	seen = sent(WRITE_ONLY, 3);
	same(seen->pkt.solicited, false);
	same(seen->pkt.ack_request, true);
	ack(3);
	same(none_completed(), true);
}

CASE(requests_that_want_a_reply_carry_their_operands)
{
	u64 word = 0x1122334455667788;
	const struct seen *seen;

	create(IB_QPT_RC);
	connect();
	post(CMP_SWAP, 8, .atomic = { 1, 2 });
	seen = sent(CMP_SWAP, 0);
	same(seen->pkt.compare, 1);
	same(seen->pkt.swap_add, 2);
	same(seen->pkt.ack_request, true);
	post(FETCH_ADD, 16, .atomic = { 3 });
	same(sent(FETCH_ADD, 1)->pkt.swap_add, 3);
	post(ATOMIC_WRITE, 0, .atomic = { word });
	same(memcmp(sent(ATOMIC_WRITE, 2)->payload, &word, 8), 0);
	post(FLUSH, 0, .flush = { 99, 0x11, 0 });
	seen = sent(FLUSH, 3);
	same(seen->pkt.feth, ZROCE_FETH_GLOBAL);
	same(seen->pkt.reth.length, 99);
	post(FLUSH, 0, .flush = { 0, 2, 1 });
	same(sent(FLUSH, 4)->pkt.feth, ZROCE_FETH_PERSISTENT | ZROCE_FETH_WHOLE_REGION);
	inject(ATOMIC_ACK, 0, .original = word);
	same(completed(1, SUCCESS).opcode, IB_WC_COMP_SWAP);
	same(buffer_holds(0, &word, 8), true);
	inject(ATOMIC_ACK, 1);
	same(completed(2, SUCCESS).byte_len, 8);
	same(buffer_holds(8, pool + 8, 8), true);
}

CASE(a_fatal_nak_fails_its_request_and_flushes_the_rest)
{
	static const struct { u8 syndrome, status; } naks[] = {
		{ ZROCE_NAK_INVALID, IB_WC_REM_INV_REQ_ERR },
		{ ZROCE_NAK_ACCESS, IB_WC_REM_ACCESS_ERR },
		{ ZROCE_NAK_OPERATION, IB_WC_REM_OP_ERR },
	};
	struct zroce_cqe cqe;

	for_each_row(row, naks) {
		create(IB_QPT_RC);
		connect();
		post_receive(8);
		post(SEND, 8);
		post(WRITE, 8, .flags = 0);
		post(READ, 8, .flags = 0);
		nak(0, ZROCE_NAK_OPERATION + 2);
		same(counter(rx_drop_bad_header), 1);
		nak(1, row->syndrome);
		completed(1, SUCCESS);
		cqe = take_completion(__FILE__, __LINE__, 2, row->status);
		same(cqe.cause, ZROCE_CAUSE_PEER_REFUSED);
		same(cqe.byte_len, 0);
		same(completed(3, WR_FLUSH_ERR).opcode, IB_WC_RDMA_READ);
		same(completed(RECEIVE_ID, WR_FLUSH_ERR).opcode, IB_WC_RECV);
		same(QP->state, IB_QPS_ERR);
		same(counter(failed_completions), 1);
		same(counter(req_cqe_error), 2);
		same(counter(resp_cqe_error), 1);
		post_receive(8);
		same(QP->rq->ring.wq->flags, ZROCE_RING_NEED_DOORBELL);
		post(SEND, 8);
		completed(4, WR_FLUSH_ERR);
		completed(RECEIVE_ID + 1, WR_FLUSH_ERR);
	}
}

CASE(answers_behind_a_fatal_nak_are_counted)
{
	create(IB_QPT_RC);
	connect();
	post(WRITE, 8);
	stage(ACK, 0, .syndrome = ZROCE_NAK_ACCESS);
	stage(ACK, 0);
	inject(ACK, 0);
	same(counter(rx_drop_qp_state), 2);
}

CASE(a_sequence_nak_costs_one_retry_however_often_it_comes)
{
	create_steady();
	connect(.retry_cnt = 1);
	post(SEND, 3 * MTU + 8);
	same(count_sent(), 4);
	for (u32 psn = 1; psn <= 2; psn++) {
		nak(psn, ZROCE_NAK_SEQUENCE);
		nak(psn, ZROCE_NAK_SEQUENCE);
		sent(SEND_MIDDLE, psn);
		same(count_sent(), 3 - psn);
	}
	same(counter(packet_seq_err), 4);
	same(counter(tx_resent_packets), 5);
	same(counter(tx_resent_bytes), 3 * MTU + 16);
	same(silence(2 * TIMEOUT_NS), U64_MAX);
	completed(1, RETRY_EXC_ERR);
}

CASE(each_timeout_costs_a_retry)
{
	static const struct { u8 code; u64 ns; } timeouts[] = {
		{ 1, 8 * MS }, { 14, TIMEOUT_NS }, { 16, 4 * TIMEOUT_NS },
	};

	for_each_row(row, timeouts) {
		create_steady();
		connect(.timeout = row->code, .retry_cnt = 2);
		post(SEND, 2 * MTU);
		same(sent(SEND_FIRST, 0)->batch, 2);
		sent(SEND_LAST, 1);
		for (int retry = 0; retry < 2; retry++) {
			within(silence(NSEC_PER_SEC), row->ns, row->ns + 2 * TICK_NSEC + 10 * US);
			same(sent(SEND_FIRST, 0)->batch, 1);
			same(sent(SEND_LAST, 1)->checksum, false);
		}
		same(silence(NSEC_PER_SEC), U64_MAX);
		same(completed(1, RETRY_EXC_ERR).cause, ZROCE_CAUSE_NO_ANSWER);
		same(counter(local_ack_timeout_err), 3);
	}
}

CASE(the_timeout_runs_from_the_last_progress)
{
	create_steady();
	connect();
	run_for(TIMEOUT_NS / 2);
	post(WRITE, 8);
	run_for(TIMEOUT_NS / 2);
	post(WRITE, 8);
	post(WRITE, 8);
	same(count_sent(), 3);
	within(silence(NSEC_PER_SEC), TIMEOUT_NS / 2 - MS, TIMEOUT_NS / 2 + 2 * TICK_NSEC);
	same(count_sent(), 3);
	run_for(TIMEOUT_NS / 2);
	ack(0);
	within(silence(NSEC_PER_SEC), TIMEOUT_NS, TIMEOUT_NS + 2 * TICK_NSEC);
	sent(WRITE_ONLY, 1);
}

CASE(a_qp_with_no_timeout_waits_and_says_so)
{
	struct zroce_record record;

	create(IB_QPT_RC);
	connect(.timeout = 0);
	post(SEND, 2 * MTU);
	same(sent(SEND_FIRST, 0)->batch, 1);
	count_sent();
	same(silence(900 * MS), U64_MAX);
	same(zroce_why_next(0, &record), false);
	same(silence(60 * NSEC_PER_SEC), U64_MAX);
	same(zroce_why_next(0, &record), true);
	same(record.cause, ZROCE_CAUSE_NO_ANSWER);
	same(record.count, 1);
	ack(1);
	completed(1, SUCCESS);
}

CASE(probes_are_no_reason_to_say_so)
{
	for (u32 timeout = 0; timeout <= 20; timeout += 20) {
		create(IB_QPT_RC);
		connect_extended(.timeout = timeout);
		post(SEND, 8);
		run_for(timeout ? 3 * NSEC_PER_SEC : 900 * MS);
		same(recorded(NO_ANSWER), 0);
	}
}

CASE(only_the_loss_of_its_second_packet_counts_against_a_batch)
{
	for (u32 psn = 0; psn < 3; psn++) {
		create(IB_QPT_RC);
		connect();
		post(SEND, 4 * MTU);
		nak(psn, ZROCE_NAK_SEQUENCE);
		same(QP->req.gso.failures, psn == 1);
	}
}

CASE(no_more_requests_start_once_the_host_has_refused_a_batch)
{
	create(IB_QPT_RC);
	connect();
	script.verdict = NET_XMIT_DROP;
	for (u32 length = 8; length < 64; length += 8)
		write_request(SEND, length);
	endpoint_publish(&near.end);
	same(QP->req.wqes.started - QP->sq.head, 2);
}

CASE(a_read_has_no_more_sges_than_the_device_allows)
{
	struct zroce_sge sges[2];

	for (u32 most = 1; most <= 2; most++) {
		create(IB_QPT_RC);
		QP->sq.limits.max_sge_rd = most;
		connect();
		sges[0] = (struct zroce_sge) { LOCAL, 8, KEY };
		sges[1] = sges[0];
		endpoint_write(&near.end, &WQE(READ, .num_sge = 2), sges, sizeof(sges));
		endpoint_publish(&near.end);
		same(count_sent(), most - 1);
		same(none_completed(), most - 1);
	}
}

CASE(a_read_behind_a_gap_hurries_probes_until_all_is_done)
{
	create(IB_QPT_RC);
	connect();
	post(SEND, 2 * MTU);
	QP->req.board.reads_blocked = true;
	for (u32 psn = 0; psn < 2; psn++) {
		ack(psn);
		same(QP->req.board.reads_blocked, !psn);
	}
}

CASE(a_qp_that_finds_no_memory_leaves_none_behind)
{
	struct ib_qp_init_attr init = { .cap = { 4, 4, 1, 1 }, .qp_type = IB_QPT_UD };
	struct zroce_qp *qp = NULL;
	u64 before;

	create(IB_QPT_UD);
	before = sim_kernel.allocated;
	for (u32 nth = 1; !qp; nth++) {
		run_for(MS);
		same(sim_kernel.allocated, before);
		sim_kernel.allocations_left = nth;
		qp = zroce_qp_alloc(&near.host->nic, &near.end.ibqp, &init, NULL);
		same(!qp, !sim_kernel.allocations_left);
	}
}

CASE(the_local_path_reads_a_source_that_has_no_rights)
{
	struct zroce_region *source;

	create(IB_QPT_RC);
	endpoint_connect(&near.end, &near.end, USUAL_ATTR());
	source = zroce_region_create(&near.host->nic.keys, QP->domain.pd, ZROCE_REGION_USER);
	zroce_region_set(source, QP->domain.pd, 0, &near.buffer.extent);
	write_wqe(WQE(WRITE, .remote_addr = LOCAL + 8, .rkey = KEY), 8, source->key);
	endpoint_publish(&near.end);
	completed(1, SUCCESS);
	same(buffer_holds(8, pool, 8), true);
	same(counter(tx_packets), 0);
}

CASE(after_a_loss_plain_rc_resends_early_and_for_free)
{
	create(IB_QPT_RC);
	connect(.retry_cnt = 1);
	post(WRITE, 8);
	run_for(MS);
	ack(0);
	post(WRITE, 8);
	nak(1, ZROCE_NAK_SEQUENCE);
	count_sent();
	/* The round trip, and four times half of it. */
	for (u64 wait = 3 * MS; wait < TIMEOUT_NS / 4; wait *= 2) {
		within(silence(TIMEOUT_NS), wait - 50 * US, wait + 10 * US);
		sent(WRITE_ONLY, 1);
	}
	within(silence(TIMEOUT_NS), TIMEOUT_NS / 4, TIMEOUT_NS / 4 + 10 * US);
	same(counter(tail_probes), 4);
	same(counter(local_ack_timeout_err), 0);
}

CASE(an_rnr_nak_pauses_and_then_one_packet_tries)
{
	create(IB_QPT_RC);
	connect(.rnr_retry = 2);
	post(SEND, 8);
	post(SEND, 8);
	post(SEND, 8);
	count_sent();
	for (int retry = 0; retry < 2; retry++) {
		nak(0, ZROCE_AETH_RNR | 14);
		nak(0, ZROCE_AETH_RNR | 14);
		within(silence(TIMEOUT_NS), 1280 * US, 1290 * US);
		same(sent(SEND_ONLY, 0)->pkt.ack_request, true);
		same(count_sent(), 0);
	}
	ack(0);
	completed(1, SUCCESS);
	same(count_sent(), 2);
	for (int retry = 0; retry < 2; retry++) {
		/* This is longer than all of the QP's timeouts. */
		nak(1, ZROCE_AETH_RNR);
		within(silence(NSEC_PER_SEC), 655360 * US, 655360 * US + 2 * TICK_NSEC);
		same(count_sent(), 1);
	}
	nak(1, ZROCE_AETH_RNR | 1);
	same(completed(2, RNR_RETRY_EXC_ERR).cause, ZROCE_CAUSE_NO_RECEIVE);
	same(counter(rnr_nak_retry_err), 5);
	same(counter(local_ack_timeout_err), 0);
}

CASE(an_rnr_nak_for_a_page_costs_no_retry)
{
	create(IB_QPT_RC);
	connect(.rnr_retry = 0);
	post(WRITE, 8);
	for (int i = 0; i < 20; i++) {
		sent(WRITE_ONLY, 0);
		nak(0, ZROCE_AETH_RNR | 1, .solicited = true);
		if (i < 7)
			within(silence(TIMEOUT_NS), 10 * US, 20 * US);
		else
			within(silence(TIMEOUT_NS), TICK_NSEC, 3 * TICK_NSEC);
	}
}

CASE(a_nak_that_an_ack_has_outdated_is_ignored)
{
	create(IB_QPT_RC);
	connect_extended(.rnr_retry = 0, .retry_cnt = 0);
	post(READ, 8);
	post(SEND, 8);
	post(SEND, 8);
	ack(2);
	count_sent();
	nak(1, ZROCE_AETH_RNR | 1);
	nak(0, ZROCE_NAK_SEQUENCE);
	same(counter(tx_resent_packets), 0);
	same(none_completed(), true);
	nak(0, ZROCE_AETH_RNR | 1);
	completed(1, RNR_RETRY_EXC_ERR);
}

CASE(a_read_is_asked_for_in_chunks)
{
	const struct seen *seen;

	create_steady();
	connect(.max_rd_atomic = 2);
	post(READ, 130 * MTU + 4);
	same(sent(READ_REQUEST, 0)->pkt.reth.length, 64 * MTU);
	same(sent(READ_REQUEST, 64)->pkt.reth.va, far.buffer.extent.iova + 64 * MTU);
	for (u32 psn = 0; psn < 64; psn++) {
		same(count_sent(), 0);
		inject(READ_MIDDLE, psn, .length = MTU);
	}
	same(sent(READ_REQUEST, 128)->pkt.reth.length, 2 * MTU + 4);
	same(buffer_holds(63 * MTU, PAYLOAD, MTU), true);

	inject(READ_FIRST, 64, .length = MTU);
	inject(READ_MIDDLE, 66, .length = MTU);
	inject(READ_MIDDLE, 67, .length = MTU);
	seen = sent(READ_REQUEST, 65);
	same(seen->pkt.reth.va, far.buffer.extent.iova + 65 * MTU);
	same(seen->pkt.reth.length, 63 * MTU);
	sent(READ_REQUEST, 128);
	same(count_sent(), 0);
	same(counter(out_of_sequence), 2);
	same(counter(implied_nak_seq_err), 1);
	same(counter(tx_resent_packets), 2);
	same(counter(tx_resent_bytes), 0);
	inject(READ_MIDDLE, 64, .length = MTU);
	inject(READ_MIDDLE, 131, .length = MTU);
	same(counter(rx_drop_stale), 2);
}

CASE(a_depth_of_0_still_sends_one_read)
{
	create(IB_QPT_RC);
	connect(.max_rd_atomic = 0);
	post(READ, 8);
	post(READ, 8);
	same(count_sent(), 1);
}

CASE(an_ack_past_a_read_asks_for_it_again)
{
	create(IB_QPT_RC);
	connect();
	post(READ, 8);
	post(WRITE, 8);
	count_sent();
	ack(1);
	same(none_completed(), true);
	sent(READ_REQUEST, 0);
	same(counter(implied_nak_seq_err), 1);
	inject(READ_ONLY, 0, .length = 8);
	completed(1, SUCCESS);
	completed(2, SUCCESS);
}

CASE(a_response_that_does_not_fit_fails_the_request)
{
	static const struct { u8 request, response; u32 asked, length; u16 cause; } rows[] = {
		{ ZROCE_WR_READ, ZROCE_OP_READ_ONLY, 8, 12, ZROCE_CAUSE_PROTOCOL },
		{ ZROCE_WR_READ, ZROCE_OP_ATOMIC_ACK, 0, 0, ZROCE_CAUSE_PATH_MTU },
		{ ZROCE_WR_READ, ZROCE_OP_READ_FIRST, 4096, 512, ZROCE_CAUSE_PATH_MTU },
		{ ZROCE_WR_FETCH_ADD, ZROCE_OP_READ_ONLY, 8, 8, ZROCE_CAUSE_PROTOCOL },
		{ ZROCE_WR_WRITE, ZROCE_OP_READ_ONLY, 8, 8, ZROCE_CAUSE_PROTOCOL },
	};

	for_each_row(row, rows) {
		create(IB_QPT_RC);
		connect();
		post(READ, row->asked, .opcode = row->request);
		inject(READ_ONLY, 0, .opcode = row->response, .length = row->length);
		same(completed(1, BAD_RESP_ERR).cause,
		     row->length ? row->cause : ZROCE_CAUSE_PROTOCOL);
		same(buffer_holds(0, pool, 8), true);
	}
}

CASE(a_buffer_that_goes_before_its_response_fails_the_read)
{
	create(IB_QPT_RC);
	connect();
	post(READ, 8);
	buffer_deregister(&near.buffer);
	inject(READ_ONLY, 0, .length = 8);
	completed(1, LOC_PROT_ERR);
}

CASE(a_bad_lkey_sends_nothing)
{
	struct zroce_sge sges[2];

	create(IB_QPT_RC);
	connect();
	write_wqe(WQE(READ), 8, KEY ^ 1);
	post(WRITE, 8);
	same(completed(1, LOC_PROT_ERR).cause, ZROCE_CAUSE_LKEY_UNKNOWN);
	completed(2, WR_FLUSH_ERR);
	same(count_sent(), 0);
	create(IB_QPT_RC);
	connect();
	sges[0] = (struct zroce_sge) { LOCAL, 2 * MTU, KEY };
	sges[1] = (struct zroce_sge) { LOCAL - 1, 8, KEY };
	endpoint_write(&near.end, &WQE(SEND, .num_sge = 2), sges, sizeof(sges));
	endpoint_publish(&near.end);
	same(completed(0, LOC_PROT_ERR).cause, ZROCE_CAUSE_LKEY_RANGE);
	same(count_sent(), 0);
}

CASE(a_fence_waits_for_replies_alone)
{
	create(IB_QPT_RC);
	connect();
	post(WRITE, 8, .flags = 0);
	post(READ, 8, .flags = ZROCE_SEND_FENCE);
	post(WRITE, 8, .flags = ZROCE_SEND_FENCE);
	same(count_sent(), 2);
	inject(READ_ONLY, 1, .length = 8);
	sent(WRITE_ONLY, 2);
}

CASE(a_key_changes_only_after_earlier_requests)
{
	struct zroce_region *window;

	create(IB_QPT_RC);
	connect();
	window = zroce_region_create(&near.host->nic.keys, &near.host->pd, ZROCE_WINDOW_TYPE_2);
	post(WRITE, 8, .flags = 0);
	post(BIND_MW, 0, .rkey = window->key, .key = 7, .remote_addr = LOCAL,
	     .bind = { 8, KEY, IB_ACCESS_REMOTE_READ });
	same(window->valid, false);
	ack(0);
	same(completed(2, SUCCESS).opcode, IB_WC_BIND_MW);
	same(window->valid, true);
	post(LOCAL_INV, 0, .key = window->key);
	completed(3, SUCCESS);
	same(window->valid, false);
	same(QP->req.softirq_bytes, ZROCE_REQUEST_COST);
	post(LOCAL_INV, 0, .key = KEY);
	completed(4, MW_BIND_ERR);
}

CASE(sqd_finishes_what_has_started_and_starts_nothing)
{
	struct ib_qp_attr attr;

	create(IB_QPT_RC);
	connect(.sq_psn = 0xffffff, .rq_psn = 0xffffff);
	post(WRITE, 2 * MTU);
	inject(WRITE_ONLY, 0xffffff);
	endpoint_move(&near.end, IB_QPS_SQD);
	post(WRITE, 8);
	same(count_sent(), 2);
	zroce_qp_query(QP, &attr);
	same(attr.qp_state, IB_QPS_SQD);
	same(attr.cur_qp_state, IB_QPS_SQD);
	same(attr.sq_draining, true);
	same(attr.sq_psn, 1);
	same(attr.rq_psn, 0);
	same(modify(IB_QP_RATE_LIMIT), 0);
	same(modify(IB_QP_STATE | IB_QP_CUR_STATE, IB_QPS_RTS, IB_QPS_RTR), -EINVAL);
	same(had_event(SQ_DRAINED), false);
	ack(0);
	same(had_event(SQ_DRAINED), true);
	zroce_qp_query(QP, &attr);
	same(attr.sq_draining, false);
	same(modify(IB_QP_STATE | IB_QP_CUR_STATE, IB_QPS_RTS, IB_QPS_SQD), 0);
	sent(WRITE_ONLY, 1);
	ack(1);
	near.end.events = 0;
	same(modify(IB_QP_STATE, IB_QPS_SQD, .en_sqd_async_notify = true), 0);
	same(had_event(SQ_DRAINED), false);
	endpoint_move(&near.end, IB_QPS_RESET);
	same(modify(IB_QP_RATE_LIMIT), -EINVAL);
}

CASE(a_cq_that_overflows_ends_the_qp)
{
	struct zroce_record record;

	create(IB_QPT_UC);
	connect();
	for (u32 i = 0; i < near.end.cq.ring.capacity; i++)
		post(WRITE, 0);
	run_for(MS);
	same(QP->state, IB_QPS_RTS);
	post(WRITE, 0);
	post(WRITE, 0);
	run_for(MS);
	same(had_event(QP_FATAL), true);
	same(zroce_why_next(0, &record), true);
	same(record.cause, ZROCE_CAUSE_CQ_OVERFLOW);
	same(record.count, 1);
	endpoint_move(&near.end, IB_QPS_RESET);
	connect();
	post_receive(0);
	inject(WRITE_ONLY, 0);
	zroce_qp_schedule(QP);
	run_for(MS);
	same(QP->state, IB_QPS_RTS);
}

CASE(a_full_queue_is_tried_again_less_and_less_often)
{
	u64 start;

	create(IB_QPT_UC);
	connect();
	script.verdict = NET_XMIT_DROP;
	start = NOW;
	post(WRITE, 8);
	for (u32 tries = 1; tries <= ZROCE_MAX_REFUSALS; tries++) {
		start += 50 * US << min(tries - 1, 7U);
		run_for(start - NOW - US);
		same(counter(tx_drop_queue_full), tries);
		run_for(2 * US);
	}
	completed(1, SUCCESS);
	same(counter(tx_packets), 0);
	script.verdict = 0;
	post(WRITE, 8);
	sent(WRITE_ONLY, 1);
}

CASE(rc_outlasts_a_missing_route_until_its_timeouts_end)
{
	create(IB_QPT_RC);
	connect(.retry_cnt = 1);
	network.unreachable = true;
	post(WRITE, MTU);
	run_for(20 * MS);
	within(counter(tx_drop_no_route), 2, 5);
	network.unreachable = false;
	within(silence(TIMEOUT_NS), 0, 4 * TICK_NSEC);
	sent(WRITE_ONLY, 0);
	ack(0);
	completed(1, SUCCESS);
	network.route_mtu = 28 + 28 + MTU + 4;
	post(WRITE, MTU);
	sent(WRITE_ONLY, 1);
	ack(1);
	completed(2, SUCCESS);
	network.route_mtu--;
	post(WRITE, MTU);
	same(silence(NSEC_PER_SEC), U64_MAX);
	same(completed(3, RETRY_EXC_ERR).cause, ZROCE_CAUSE_CANNOT_SEND);
	within(counter(tx_drop_too_big), 2, 40);
}

CASE(a_request_ends_only_when_its_pages_are_back)
{
	for (int fails = 0; fails < 2; fails++) {
		create(IB_QPT_RC);
		connect(.path_mtu = 5);
		script.stalled = true;
		post(SEND, 8);
		post(SEND, SZ_16K);
		same(sent(SEND_ONLY, 0)->borrowed, false);
		same(sent(SEND_FIRST, 1)->borrowed, true);
		same(counter(tx_zerocopy_bytes), SZ_16K);
		same(counter(tx_copied_bytes), 8);
		nak(4, fails ? ZROCE_NAK_ACCESS : ZROCE_AETH_NO_CREDITS);
		completed(1, SUCCESS);
		same(none_completed(), true);
		same(!atomic_read(&near.buffer.region->loans), false);
		release();
		same(atomic_read(&near.buffer.region->loans), 0);
		take_completion(__FILE__, __LINE__, 2, fails ? IB_WC_REM_ACCESS_ERR : 0);
	}
}

CASE(short_messages_and_resends_are_copied)
{
	create_steady();
	connect(.path_mtu = 5);
	post(SEND, SZ_16K - 1);
	same(counter(tx_zerocopy_bytes), 0);
	ack(3);
	post(SEND, SZ_16K);
	nak(4, ZROCE_NAK_SEQUENCE);
	ack(7);
	run_for(900 * MS);
	post(SEND, SZ_16K);
	ack(11);
	same(counter(tx_zerocopy_bytes), SZ_16K);
	run_for(200 * MS);
	post(SEND, SZ_16K);
	same(counter(tx_zerocopy_bytes), SZ_32K);
}
