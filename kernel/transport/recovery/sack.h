/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What a SACK says, in either version of the extension. */
#ifndef ZROCE_RECOVERY_SACK_H
#define ZROCE_RECOVERY_SACK_H

#include "transport/recovery/reorder.h"

/* PSNs that the responder holds, counted from the SACK's own. */
struct zroce_sack_range {
	u16 start;
	u16 end;			/* the first that it does not hold */
};

struct zroce_sack {
	u32 psn;			/* all before this have been executed */
	u8 lane;
	bool echo;			/* it answers a probe, */
	u32 probe_time;			/* which left at this time */
	bool partial;			/* older ranges may have been left out */
	u32 nr_ranges;
	/* Newest first, if the peer is honest. A bitmap can have more than version 2 sends. */
	struct zroce_sack_range ranges[ZROCE_WINDOW / 2];
};

u32 zroce_sack_build(u8 *payload, u8 version, const struct zroce_reorder *queue, u32 psn);
void zroce_sack_parse(struct zroce_sack *sack, const struct zroce_packet *pkt, u32 psn);
bool zroce_sack_lacks_first(const struct zroce_sack *sack);

#endif
