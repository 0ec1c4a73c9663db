/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Agreeing with the peer on the extension: selective resending over many paths. */
#ifndef ZROCE_TRANSPORT_EXTENSION_H
#define ZROCE_TRANSPORT_EXTENSION_H

#include "wire/port.h"

struct zroce_extension {
	bool offered;			/* fixed from RTR on */
	bool agreed;			/* either half may set it, under its own lock */
	u8 hellos;			/* these two are under the requester's lock */
	u64 hello_at;
};

void zroce_extension_reset(struct zroce_extension *ext, bool offered);
u32 zroce_extension_take_hellos(struct zroce_extension *ext, u64 now);
bool zroce_extension_accept(struct zroce_extension *ext, struct zroce_port *port,
			    const struct zroce_packet *pkt);

#endif
