// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What leaves as a batch, what the gate lets in, and the bound on this host's queue. */
#include "script.h"

CASE(the_outer_headers_are_the_paths)
{
	const struct seen *seen;

	for (int ecn = 0; ecn < 2; ecn++) {
		network.ipv6 = false;
		create(IB_QPT_RC);
		setting(congestion_control) = ecn;
		connect();
		QP->path.traffic_class = 0x6b;
		post(SEND, 8);
		seen = sent(SEND_ONLY, 0);
		same(seen->outer.v4.ip.version << 4 | seen->outer.v4.ip.ihl, 0x45);
		same(seen->outer.v4.ip.tos, 0x68 | ecn << 1);
		same(ntohs(seen->outer.v4.ip.frag_off), 0x4000);
		same(seen->outer.v4.ip.ttl, IPDEFTTL);
		same(seen->outer.v4.ip.protocol, 17);
		same(ntohl(seen->outer.v4.ip.saddr), 0x0a000000);
		same(ntohs(seen->outer.v4.udp.source), QP->path.source_port);
		same(ntohs(seen->outer.v4.udp.dest), 4791);
		same(ntohs(seen->outer.v4.udp.len), 8 + 12 + 8 + 4);
		same(seen->checksum, false);
	}
	network.ipv6 = true;
	create(IB_QPT_RC);
	connect_extended();
	QP->path.flow_label = 0x12345;
	script.lane ^= 6;
	inject(PROBE, 0);
	seen = sent(SACK, 0);
	same(get_unaligned_be32((u8 *)&seen->outer), 0x60212343);
	same(seen->outer.v6.ip.nexthdr, 17);
	same(seen->outer.v6.ip.hop_limit, IPDEFTTL);
}

CASE(packets_of_one_size_share_a_batch)
{
	const struct seen *seen;

	create(IB_QPT_RC);
	setting(congestion_control) = 0;
	connect();
	write_request(SEND, 2 * MTU + 4);
	write_request(SEND, 4);
	post(SEND, 8);
	same(sent(SEND_FIRST, 0)->batch, 3);
	sent(SEND_MIDDLE, 1);
	sent(SEND_LAST, 2);
	seen = sent(SEND_ONLY, 3);
	same(seen->batch, 1);
	same(seen->checksum, true);
	same(count_sent(), 1);
	same(counter(tx_packets), 5);
	same(counter(tx_batches), 1);
	same(counter(tx_copied_bytes), 2 * MTU + 16);
	same(counter(tx_bytes), 2 * MTU + 16 + 5 * 44);
	same(counter(tx_multicast_packets), 0);
	post(SEND, 200 * MTU);
	while ((seen = next_packet()))
		within(ntohs(seen->outer.v4.ip.id) + seen->batch, 1, ZROCE_IP_IDS);
	same(counter(tx_batches), 1 + 4);
	setting(wire) = ZROCE_WIRE_STRICT;
	post(SEND, 2 * MTU);
	seen = next_packet();
	same(seen->batch, 1);
	same(seen->checksum, false);
}

static void arm(enum zroce_injection kind, int count, u32 qpn)
{
	zroce_countdown_set(&near.host->nic.port.inject[kind], count, (struct zroce_scope) { qpn });
}

CASE(a_fault_strikes_the_packet_and_the_qp_that_it_names)
{
	create(IB_QPT_RC);
	connect();
	arm(ZROCE_INJECT_DROP, 1, QP->qpn ^ 1);
	post(SEND, 8);
	sent(SEND_ONLY, 0);
	arm(ZROCE_INJECT_DROP, 2, QP->qpn);
	post(SEND, 3 * MTU);
	sent(SEND_FIRST, 1);
	sent(SEND_LAST, 3);
	same(counter(tx_drop_injected), 1);
	same(zroce_port_injecting(&near.host->nic.port), false);
}

static void bad_opcode(u8 *packet, u32 *size)
{
	packet[0] = 0x15;
}

static void bad_version(u8 *packet, u32 *size)
{
	packet[1] |= 1;
}

static void bad_pkey(u8 *packet, u32 *size)
{
	packet[3] = 0;
}

static void longer_headers(u8 *packet, u32 *size)
{
	packet[0] = ZROCE_OP_CMP_SWAP;
}

static void runt(u8 *packet, u32 *size)
{
	*size = 11;
}

CASE(a_bad_packet_is_counted_and_costs_its_batch_nothing)
{
	static const struct {
		void (*damage)(u8 *packet, u32 *size);
		enum zroce_stat stat;
	} rows[] = {
		{ bad_opcode, ZROCE_STAT_rx_drop_bad_opcode },
		{ bad_version, ZROCE_STAT_rx_drop_bad_header },
		{ bad_pkey, ZROCE_STAT_rx_drop_bad_pkey },
		{ longer_headers, ZROCE_STAT_rx_drop_bad_length },
		{ NULL, ZROCE_STAT_rx_drop_sealed },
	};

	for_each_row(row, rows) {
		create(IB_QPT_RC);
		connect();
		stage(WRITE_ONLY, 0, RETH(0, 3), .length = 3);
		script.damage = row->damage;
		script.sealed = !row->damage;
		stage(WRITE_ONLY, 1, RETH(8, 3), .length = 3);
		script = (struct script) {};
		inject(WRITE_ONLY, 1, RETH(16, 3), .length = 3, .ack_request = true);
		acked(1);
		same(near.host->stats.value[row->stat], 1);
		same(buffer_holds(8, pool + 8, 8) && buffer_holds(16, PAYLOAD, 3), true);
		same(counter(rx_packets), 3);
		same(counter(rx_bytes), 3 * (28 + 36));
		same(counter(rx_batches), 1);
		same(counter(rx_batched_packets), 3);
		same(counter(rx_multicast_packets), 0);
	}
	script.damage = runt;
	inject(WRITE_ONLY, 2);
	same(counter(rx_drop_bad_length), 1);
	same(counter(rx_batches), 1);
}

CASE(another_ip_id_is_forgiven_only_with_a_checksum)
{
	create(IB_QPT_RC);
	connect();
	script.ip_id = 0xabcd;
	inject(WRITE_ONLY, 0);
	same(counter(rx_drop_bad_icrc), 1);
	script.checksum = true;
	for (u32 psn = 0; psn < 200; psn++)
		stage(WRITE_ONLY, psn);
	arrive();
	same(counter(rx_write_requests), 200);
}

CASE(but_only_if_it_is_one_of_ours)
{
	for (u32 id = ZROCE_IP_IDS - 1; id <= ZROCE_IP_IDS; id++) {
		create(IB_QPT_RC);
		connect();
		script = (struct script) { .ip_id = 0xabcd, .checksum = true, .damage = bad_pkey };
		for (u32 i = 0; i < id; i++)
			stage(WRITE_ONLY, 0);
		script.damage = NULL;
		inject(WRITE_ONLY, 0);
		same(counter(rx_drop_bad_icrc), id == ZROCE_IP_IDS);
	}
}

CASE(a_packet_may_have_as_many_pieces_as_an_skb)
{
	for (u32 pieces = MAX_SKB_FRAGS + 1; pieces <= MAX_SKB_FRAGS + 2; pieces++) {
		create(IB_QPT_RC);
		connect();
		script.block = 28;
		inject(WRITE_ONLY, 0, RETH(0, 28 * pieces), .length = 28 * pieces);
		same(counter(rx_drop_bad_length), pieces > MAX_SKB_FRAGS + 1);
		same(buffer_holds(0, PAYLOAD, 28 * pieces), pieces == MAX_SKB_FRAGS + 1);
	}
}

static u32 turns;

static void count_turn(struct zroce_runnable *runnable)
{
	turns++;
}

CASE(while_the_work_item_starves_turns_come_four_times_a_millisecond)
{
	struct zroce_runnable runnable = { .run = count_turn };

	sim_kernel.work_delay = 4 * NSEC_PER_SEC;
	zroce_runqueue_add(&runnable);
	run_for(MS);
	for (u32 count = 1; count < 4; count++) {
		same(turns, count);
		zroce_runqueue_add(&runnable);
		run_for(250 * US);
	}
}

static u32 wakes;

static void count_wake(struct zroce_peer_waiter *waiter)
{
	wakes++;
}

static struct zroce_peer *start_peer(struct zroce_peer_waiter *waiters, u32 count)
{
	create(IB_QPT_RC);
	connect();
	while (count--)
		zroce_peer_waiter_init(&waiters[count], count_wake);
	return QP->peer;
}

static u32 room(struct zroce_peer_waiter *waiter, u32 queued)
{
	u32 bytes;

	QP->peer->socket->charged = 1 + queued;
	local_bh_disable();
	bytes = zroce_peer_room(QP->peer, waiter);
	local_bh_enable();
	return bytes;
}

CASE(qps_take_turns_once_this_hosts_queue_is_full)
{
	struct zroce_peer_waiter waiters[3] = {};
	struct zroce_peer *peer = start_peer(waiters, 3);

	same(room(&waiters[0], 1000), SZ_512K - 1000);
	/* One that has been quiet may send a packet, but only one. */
	same(room(&waiters[0], SZ_512K), 1);
	same(room(&waiters[0], SZ_512K), 0);
	same(room(&waiters[0], SZ_512K), 0);
	same(room(&waiters[1], SZ_1M), 0);
	same(room(&waiters[2], 0), 1);
	same(room(&waiters[2], 0), 0);
	same(peer->nr_waiters, 3);
	local_bh_disable();
	zroce_peer_leave(peer, &waiters[1]);
	local_bh_enable();
	same(waiters[1].backlogged, false);
	peer->socket->charged = 1 + SZ_1M;
	run_for(MS);
	same(wakes, 0);
	peer->socket->charged = 1;
	run_for(250 * US);
	same(wakes, 2);
	same(room(&waiters[0], 0), SZ_64K);
	same(room(&waiters[2], 0), SZ_64K);
	same(peer->granted, 0);
	same(room(&waiters[2], 0), peer->limit);
	same(waiters[2].backlogged, false);
}

/* It would overtake the packets that wait there, or the rest of the resend would overtake it. */
CASE(a_resend_keeps_to_its_qps_cpu_while_that_is_busy)
{
	struct zroce_peer_waiter unused = {};
	struct zroce_rate *rate;

	start_peer(&unused, 1);
	rate = &QP->req.rate;
	rate->waiter.wake = unused.wake;
	for (int busy = 1; busy >= 0; busy--) {
		rate->waiter.cpu = 1;
		network.other_cpus_busy = busy;
		local_bh_disable();
		same(zroce_rate_allow(rate, zroce_batch_start(rate->port, NULL), 1, 0, true,
				      ktime_get_ns()), !busy);
		local_bh_enable();
		same(rate->waiter.cpu, busy);
		same(wakes, 1);
	}
}

/* A READ has been answered from another CPU, where its response may still be. */
static void answer_from_a_busy_cpu(void)
{
	create(IB_QPT_RC);
	connect();
	inject(READ_REQUEST, 0);
	sent(READ_ONLY, 0);
	QP->resp.replier.rate.waiter.cpu = 1;
	network.other_cpus_busy = true;
}

/* The requester would take the response for lost. */
CASE(no_ack_or_nak_overtakes_a_response_on_another_cpu)
{
	for (int refused = 0; refused < 2; refused++) {
		answer_from_a_busy_cpu();
		inject(WRITE_ONLY, 1, .ack_request = true, .length = 8,
		       .reth = { LOCAL, KEY + refused, 8 });
		same(count_sent(), 0);
		network.other_cpus_busy = false;
		run_for(100 * US);
		naked(1, refused ? ZROCE_NAK_ACCESS : ZROCE_AETH_NO_CREDITS);
		same(QP->state, refused ? IB_QPS_ERR : IB_QPS_RTS);
	}
}

CASE(a_qp_that_stops_waits_for_no_cpu_to_acknowledge)
{
	answer_from_a_busy_cpu();
	inject(WRITE_ONLY, 1, .ack_request = true);
	endpoint_move(&near.end, IB_QPS_ERR);
	acked(1);
}

CASE(the_bound_is_what_leaves_in_two_milliseconds)
{
	struct zroce_peer_waiter waiter = {};
	struct zroce_peer *peer = start_peer(&waiter, 1);

	room(&waiter, SZ_1G);
	for (int poll = 0; poll < 200; poll++) {
		peer->socket->charged -= 12500;
		run_for(250 * US);
	}
	within(peer->limit, 99000, 101000);
	peer->socket->charged = 1 + 100000;
	local_bh_disable();
	zroce_peer_overflowed(peer);
	same(peer->limit, 50000);
	peer->socket->charged = 1;
	zroce_peer_overflowed(peer);
	same(peer->limit, SZ_16K);
	local_bh_enable();
	run_for(250 * US);
	same(peer->limit, SZ_32K);
	same(room(&waiter, 0), SZ_16K);
}

CASE(a_queue_that_never_moves_holds_nobody_up_for_more_than_a_second)
{
	struct zroce_peer_waiter waiter = {};

	start_peer(&waiter, 1);
	room(&waiter, 2 * SZ_1M);
	run_for(990 * MS);
	same(wakes, 0);
	run_for(20 * MS);
	same(wakes, 1);
	same(room(&waiter, 2 * SZ_1M), SZ_64K);
	same(room(&waiter, 2 * SZ_1M), SZ_64K);
	same(room(&waiter, 0), SZ_16K);
	same(room(&waiter, 2 * SZ_1M), 0);
}

CASE(a_peer_is_one_address_and_one_class)
{
	struct zroce_port *port;
	struct zroce_path paths[6];

	create(IB_QPT_RC);
	connect();
	port = &near.host->nic.port;
	for (int i = 0; i < 6; i++)
		paths[i] = QP->path;
	paths[1].netns = NULL;
	paths[2].ifindex++;
	paths[3].traffic_class++;
	paths[4].priority++;
	swap(paths[5].daddr.s6_addr32[0], paths[5].daddr.s6_addr32[2]);
	for (int i = 0; i < 6; i++) {
		struct zroce_peer *peer = zroce_peer_get(port, &paths[i]);

		same(peer == QP->peer, !i);
		zroce_peer_put(peer);
	}
	same(zroce_peer_get(&far.host->nic.port, paths) == QP->peer, false);
}

CASE(a_qps_skbs_count_against_its_peer)
{
	create(IB_QPT_UC);
	connect();
	script.stalled = true;
	for (int i = 0; i < 8; i++)
		post(SEND, SZ_256K);
	run_for(MS);
	within(counter(tx_copied_bytes), SZ_128K, SZ_1M);
	script.stalled = false;
	release();
	run_for(10 * MS);
	same(counter(tx_copied_bytes), 2 * SZ_1M);
}
