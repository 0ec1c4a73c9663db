/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Agreeing with the peer on the extension: selective resending over many paths. */
#ifndef ZROCE_TRANSPORT_EXTENSION_H
#define ZROCE_TRANSPORT_EXTENSION_H

#include "wire/peer.h"

struct zroce_extension {
	/* These are versions, or 0 for none. */
	u8 offered;			/* fixed from RTR on */
	u8 agreed;			/* either half may set it, under its own lock */
	u8 peer_features;		/* the latest that it offered; set likewise */
	/* The rest changes under the requester's lock. */
	bool heard;			/* a packet has come from the peer */
	bool peer_sums;			/* one with a UDP checksum has */
	bool sign_seen;			/* one that looks like zroce's has */
	u8 hellos;
	u64 hello_at;
};

#define zroce_extension_pending(ext)	(!READ_ONCE((ext)->agreed) && (ext)->offered)
/* What this end's packets carry. */
#define zroce_extension_version(ext)	(READ_ONCE((ext)->agreed) ?: (ext)->offered)

void zroce_extension_reset(struct zroce_extension *ext, u8 offered);
u8 zroce_extension_news(const struct zroce_extension *ext, const struct zroce_origin *origin,
			const struct zroce_packet *pkt, u16 source_port);
bool zroce_extension_learn(struct zroce_extension *ext, u8 news);
u32 zroce_extension_take_hellos(struct zroce_extension *ext, const struct zroce_peer *peer,
				u64 now);
bool zroce_peer_may_probe(struct zroce_peer *peer, u64 now);
bool zroce_extension_accept(struct zroce_extension *ext, struct zroce_port *port,
			    struct zroce_peer *peer, const struct zroce_packet *pkt);

#endif
