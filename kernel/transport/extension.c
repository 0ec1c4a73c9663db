// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Which of the extension's packets to send, and which to heed. */
#include "transport/extension.h"

#define MAX_HELLOS		6
#define HELLO_INTERVAL_NS	(20 * NSEC_PER_MSEC)
#define PROBE_INTERVAL_NS	(200 * NSEC_PER_USEC)
#define PROBE_BURST		64

enum news {
	HEARD		= BIT(0),
	PEER_SUMS	= BIT(1),
	SIGN_SEEN	= BIT(2),
};

void zroce_extension_reset(struct zroce_extension *ext, u8 offered)
{
	*ext = (struct zroce_extension) { .offered = offered };
}

/*
 * An unknown opcode may be fatal on some hardware, so a HELLO needs a sign that
 * the peer is zroce. One is a UDP checksum, which neither hardware nor rxe sends.
 * A version 1 responder may send none, and is known by its ACKs: MigReq set, no
 * credits, and the source port that this QP has too.
 *
 * Return: what @pkt shows that is not known yet, or 0. This needs no lock.
 */
u8 zroce_extension_news(const struct zroce_extension *ext, const struct zroce_origin *origin,
			const struct zroce_packet *pkt, u16 source_port)
{
	bool sums = origin->ipv4 ? origin->outer.v4.udp.check : origin->outer.v6.udp.check;
	bool acks_like_us = pkt->flags & ZROCE_PKT_AETH && pkt->syndrome == ZROCE_AETH_NO_CREDITS &&
			    origin->migrated && origin->source_port == source_port;

	return (READ_ONCE(ext->heard) ? 0 : HEARD) |
	       (sums && !READ_ONCE(ext->peer_sums) ? PEER_SUMS : 0) |
	       ((sums || acks_like_us) && !READ_ONCE(ext->sign_seen) ? SIGN_SEEN : 0);
}

/* Return: whether @news has the first sign that the peer is zroce. */
bool zroce_extension_learn(struct zroce_extension *ext, u8 news)
{
	WRITE_ONCE(ext->heard, true);
	if (news & PEER_SUMS)
		WRITE_ONCE(ext->peer_sums, true);
	if (!(news & SIGN_SEEN) || ext->sign_seen)
		return false;
	WRITE_ONCE(ext->sign_seen, true);
	return true;
}

/* Return: how many HELLOs to send now. */
u32 zroce_extension_take_hellos(struct zroce_extension *ext, const struct zroce_peer *peer, u64 now)
{
	if (!ext->sign_seen && !READ_ONCE(peer->is_zroce))
		return 0;
	if (ext->hellos == MAX_HELLOS || now < ext->hello_at)
		return 0;
	ext->hello_at = now + (HELLO_INTERVAL_NS << 2 * ext->hellos++);
	/* The first goes twice: if it is lost, the next loss costs a whole window. */
	return ext->hellos == 1 ? 2 : 1;
}

/*
 * Many QPs that all probe every lane would use up the link and the CPU, and cause
 * the silence that they probe. Return: whether one more optional probe may leave.
 */
bool zroce_peer_may_probe(struct zroce_peer *peer, u64 now)
{
	u64 at = max(READ_ONCE(peer->probe_at), now);

	if (at > now + PROBE_BURST * PROBE_INTERVAL_NS)
		return false;
	/* A race here lets one more through. */
	WRITE_ONCE(peer->probe_at, at + PROBE_INTERVAL_NS);
	return true;
}

/* A HELLO, a PROBE or a SACK shows that the peer has it. Return: whether to heed @pkt. */
bool zroce_extension_accept(struct zroce_extension *ext, struct zroce_port *port,
			    struct zroce_peer *peer, const struct zroce_packet *pkt)
{
	/* A HELLO offers every version up to its own. */
	u8 version = pkt->opcode == ZROCE_OP_HELLO ? min(pkt->version, ext->offered) : pkt->version;
	u8 agreed = READ_ONCE(ext->agreed);

	if (!version || version > ext->offered || (agreed && version != agreed)) {
		zroce_stat_inc(port, rx_drop_bad_opcode);
		return false;
	}
	if (!agreed) {
		WRITE_ONCE(ext->agreed, version);
		WRITE_ONCE(peer->is_zroce, true);
		zroce_stat_inc(port, extension_agreed);
	}
	WRITE_ONCE(ext->peer_features, version > 1 ? pkt->features : 0);
	return true;
}
