// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A held packet is a copy: it costs what it is charged, and pins no NIC's buffer. */
#include <linux/slab.h>

#include "transport/hold.h"

void zroce_payload_read(const struct zroce_packet *pkt, void *to)
{
	const struct kvec *piece = pkt->payload;
	u32 done;

	for (done = 0; done < pkt->length; done += piece++->iov_len)
		memcpy(to + done, piece->iov_base, piece->iov_len);
}

static long charge_for(u32 length)
{
	return kmalloc_size_roundup(sizeof(struct zroce_held) + length);
}

/* Return: whether a packet with this PSN is now held. */
bool zroce_hold_add(struct zroce_hold *hold, struct zroce_nic *nic, u32 psn,
		    const struct zroce_packet *pkt)
{
	long limit = (long)zroce_setting(&nic->port, hold_limit_kb) * SZ_1K;
	long charge = charge_for(pkt->length);
	struct zroce_held *before, *held = NULL;

	list_for_each_entry_reverse(before, &hold->packets, node) {
		if (before->psn == psn)
			return true;
		if (psn_before(before->psn, psn))
			break;
	}
	if (atomic_long_add_return(charge, &nic->held_bytes) <= limit)
		held = kmalloc(struct_size(held, data, pkt->length), GFP_NOWAIT | __GFP_NOWARN);
	if (!held) {
		atomic_long_sub(charge, &nic->held_bytes);
		zroce_stat_inc(&nic->port, rx_drop_hold_full);
		return false;
	}
	held->psn = psn;
	held->packet = *pkt;
	held->packet.payload = &held->payload;
	held->payload.iov_base = held->data;
	held->payload.iov_len = pkt->length;
	zroce_payload_read(pkt, held->data);
	list_add(&held->node, &before->node);
	zroce_stat_inc(&nic->port, rx_held_packets);
	return true;
}

void zroce_hold_free(struct zroce_held *held, struct zroce_nic *nic)
{
	atomic_long_sub(charge_for(held->packet.length), &nic->held_bytes);
	kfree(held);
}

void zroce_hold_purge(struct zroce_hold *hold, struct zroce_nic *nic)
{
	struct zroce_held *held, *next;

	list_for_each_entry_safe(held, next, &hold->packets, node)
		zroce_hold_free(held, nic);
	INIT_LIST_HEAD(&hold->packets);
}
