// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Whose QP a doorbell rings, when none is needed, and a ring that lies. */
#include "script.h"

CASE(an_impossible_tail_ends_the_qp)
{
	create(IB_QPT_RC);
	connect();
	near.end.unpublished = DEPTH + 1;
	endpoint_publish(&near.end);
	same(had_event(QP_FATAL), true);
	same(count_sent(), 0);
}

CASE(a_doorbell_rings_only_its_owners_qp)
{
	create(IB_QPT_RC);
	connect();
	same(zroce_qp_doorbell(&near.host->nic, QP->qpn, &far.end.owner), -EINVAL);
	same(zroce_qp_doorbell(&near.host->nic, QP->qpn ^ 1, &near.end.owner), -EINVAL);
	same(counter(doorbells), 0);
}

CASE(a_qp_that_waits_for_an_ack_needs_no_doorbell)
{
	create(IB_QPT_RC);
	connect();
	post(WRITE, 17 * MTU);
	same(count_sent(), 16);
	post(WRITE, 8);
	same(counter(doorbells), 1);
	ack(15);
	same(count_sent(), 2);
	post(WRITE, 8);
	same(counter(doorbells), 2);
}
