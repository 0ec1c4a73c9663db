// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Pacing the halves of a QP, and answering ECN marks with CNPs. */
#include "transport/qp.h"

static void book_slice(struct zroce_qp *qp, struct zroce_slice *slice, u64 now)
{
	struct zroce_congestion *congestion = &qp->congestion;
	u32 cap = zroce_setting(&qp->nic->port, max_rate_mbps) * 1000;
	u32 rate = zroce_dcqcn_rate(&congestion->dcqcn, now), bytes;

	rate = min_not_zero(rate, qp->rate_limit);
	bytes = zroce_slice_renew(slice, min_not_zero(rate, cap), zroce_mtu(qp), now);
	zroce_dcqcn_sent(&congestion->dcqcn, bytes);
	zroce_slice_book(slice, &congestion->pacer, bytes, rate, now);
	zroce_slice_book(slice, &qp->nic->pacer, bytes, cap, now);
}

/*
 * The caller spends what it sends from @slice.
 * Return: how many packets a half may send now. If none, @timer has been set.
 */
noinline u32 zroce_pace(struct zroce_qp *qp, struct zroce_slice *slice, struct zroce_timer *timer,
			u64 now)
{
	if (slice->credit <= 0)
		book_slice(qp, slice, now);
	if (slice->start <= now)
		return psns_for(slice->credit, qp->mtu_shift);
	zroce_timer_set_fine(timer, slice->start);
	return 0;
}

/* The packets, which are for @qp, came marked CE. The caller holds either lock. */
void zroce_congestion_marked(struct zroce_qp *qp, const struct zroce_origin *origin,
			     const struct zroce_packet *packets, unsigned int count)
{
	struct zroce_port *port = &qp->nic->port;
	struct zroce_packet cnp = {
		.qpn = qp->service == ZROCE_OP_UD ? packets->src_qpn : qp->dest_qpn,
	};
	/* The marked packet's source port tells a zroce sender which lane it was. */
	struct zroce_path path = {
		.netns = origin->netns,
		.saddr = origin->daddr,
		.daddr = origin->saddr,
		.ifindex = origin->ifindex,
		.source_port = origin->source_port,
		.traffic_class = zroce_setting(port, cnp_dscp) << 2,
		.hop_limit = IPDEFTTL,
		.priority = zroce_setting(port, cnp_dscp) >> 3,
		.ipv4 = origin->ipv4,
	};
	struct zroce_batch *batch;
	u64 now = ktime_get_ns();

	/* Slowing a QP down would not make it send fewer ACKs or CNPs. */
	if (packets->flags & (ZROCE_PKT_CNP | ZROCE_PKT_EXT) ||
	    (zroce_op_is(packets, ACK) && count == 1))
		return;
	zroce_stat_add(port, np_ecn_marked_roce_packets, count);
	if (!zroce_setting(port, congestion_control) || origin->multicast ||
	    now - READ_ONCE(qp->congestion.cnp_sent_at) <
	    (u64)zroce_setting(port, cnp_interval_us) * NSEC_PER_USEC)
		return;
	WRITE_ONCE(qp->congestion.cnp_sent_at, now);
	zroce_packet_set_opcode(&cnp, ZROCE_OP_CNP);
	batch = zroce_batch_start(port, NULL);
	batch->sender = qp->sender;
	zroce_batch_steer(batch, &path, path.source_port, ZROCE_TX_SINGLE);
	zroce_batch_add(batch, &cnp, NULL, 1);
	if (!zroce_batch_flush(batch))
		zroce_stat_inc(port, np_cnp_sent);
}
