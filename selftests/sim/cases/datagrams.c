// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* What a UD QP sends, and what it refuses to. */
#include "script.h"

#define DATAGRAM(key) .ah_number = host_address_handle(near.host, far.host), \
		      .ud = { far.end.qpn, key }

CASE(a_datagram_names_its_sender_and_a_q_key)
{
	const struct seen *seen;

	create(IB_QPT_UD);
	connect();
	post(SEND, 8, DATAGRAM(5));
	seen = sent(SEND_ONLY, 0);
	same(seen->pkt.qkey, 5);
	same(seen->pkt.src_qpn, QP->qpn);
	post(SEND, 4096, DATAGRAM(BIT(31)));
	same(sent(SEND_ONLY, 1)->pkt.qkey, QKEY);
	post(SEND, 4097, DATAGRAM(5));
	same(count_sent(), 0);
	same(counter(tx_drop_too_big), 1);
	setting(max_mtu) = 3000;
	post(SEND, 2049, DATAGRAM(5));
	same(counter(tx_drop_too_big), 2);
	for (int id = 1; id <= 4; id++)
		completed(id, SUCCESS);
}

CASE(a_bad_datagram_stops_only_the_send_queue)
{
	create(IB_QPT_UD);
	connect();
	post_receive(100);
	write_request(SEND, 8, .ah_number = 99);
	post(SEND, 8, DATAGRAM(5));
	same(completed(1, LOC_QP_OP_ERR).cause, ZROCE_CAUSE_BAD_AH);
	completed(2, WR_FLUSH_ERR);
	same(QP->state, IB_QPS_SQE);
	inject(SEND_ONLY, 0, .qkey = QKEY);
	completed(RECEIVE_ID, SUCCESS);
	write_request(SEND, 8, DATAGRAM(5));
	QP->sq.ring.wq->tail += xchg(&near.end.unpublished, 0);
	endpoint_move(&near.end, IB_QPS_RTS);
	completed(3, WR_FLUSH_ERR);
	post(SEND, 8, DATAGRAM(5));
	completed(4, SUCCESS);
	same(count_sent(), 1);
	near.host->destinations[1]->pd = NULL;
	post(SEND, 8, DATAGRAM(5));
	completed(5, LOC_QP_OP_ERR);
}
