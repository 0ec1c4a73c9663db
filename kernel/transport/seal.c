// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Agreeing with the peer to leave out the ICRC.
 *
 * Nothing damages a packet that stays in memory, and on a wire UDP's checksum
 * may be thought enough. Every HELLO, PROBE and SACK offers what its sender would
 * rely on, and requests have a constant, the seal, while both ends offer the same.
 *
 * The gate drops a seal that its device does not trust. That is a loss, which
 * brings a SACK with the new offer: those three packets always have an ICRC.
 */
#include "transport/qp.h"

void zroce_seal_reset(struct zroce_seal *seal)
{
	*seal = (struct zroce_seal) {};
}

/* Packets have come from the peer, of which @pkt is the first. */
void zroce_seal_received(struct zroce_seal *seal, const struct zroce_origin *origin,
			 const struct zroce_packet *pkt)
{
	if (unlikely(!READ_ONCE(seal->came_by[origin->journey])))
		WRITE_ONCE(seal->came_by[origin->journey], true);
	if (!(pkt->flags & ZROCE_PKT_RESPONSE))
		seal->requests_sealed = origin->sealed;
}

/* Return: the extension's features for this end's next HELLO, PROBE or SACK. */
u8 zroce_seal_offer(const struct zroce_qp *qp)
{
	u32 mode = zroce_setting(&qp->nic->port, icrc);

	if (mode == ZROCE_ICRC_ALWAYS)
		return 0;
	return (READ_ONCE(qp->seal.came_by[ZROCE_JOURNEY_WIRE]) ? 0 : ZROCE_EXT_SEAL_IN_MEMORY) |
	       (mode == ZROCE_ICRC_UDP ? ZROCE_EXT_SEAL_ON_WIRE : 0);
}

/* Return: ZROCE_TX_SEAL or 0, like the next. */
u32 zroce_seal_requests(const struct zroce_qp *qp)
{
	u8 agreed = zroce_seal_offer(qp) & READ_ONCE(qp->extension.peer_features);

	/* So far there may have been only batches, which hide a wire. */
	if (!READ_ONCE(qp->seal.came_by[ZROCE_JOURNEY_MEMORY]))
		agreed &= ZROCE_EXT_SEAL_ON_WIRE;
	return agreed ? ZROCE_TX_SEAL : 0;
}

/* Only the requester learns that responses are being dropped, so they follow its lead. */
u32 zroce_seal_responses(const struct zroce_qp *qp)
{
	return qp->seal.requests_sealed ? zroce_seal_requests(qp) : 0;
}
