// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* When to send a HELLO, and which of the extension's packets to heed. */
#include "transport/extension.h"

#define MAX_HELLOS		6
#define HELLO_INTERVAL_NS	(20 * NSEC_PER_MSEC)

void zroce_extension_reset(struct zroce_extension *ext, bool offered)
{
	*ext = (struct zroce_extension) { .offered = offered };
}

/* Return: how many HELLOs to send now. */
u32 zroce_extension_take_hellos(struct zroce_extension *ext, u64 now)
{
	if (ext->hellos == MAX_HELLOS || now < ext->hello_at)
		return 0;
	ext->hello_at = now + (HELLO_INTERVAL_NS << 2 * ext->hellos++);
	/* The first goes twice: if it is lost, the next loss costs a whole window. */
	return ext->hellos == 1 ? 2 : 1;
}

/* A HELLO, a PROBE or a SACK shows that the peer has it. Return: whether to heed @pkt. */
bool zroce_extension_accept(struct zroce_extension *ext, struct zroce_port *port,
			    const struct zroce_packet *pkt)
{
	/* A HELLO offers every version up to its own. */
	if (!ext->offered || (pkt->opcode != ZROCE_OP_HELLO && pkt->version != ZROCE_EXT_VERSION)) {
		zroce_stat_inc(port, rx_drop_bad_opcode);
		return false;
	}
	if (!READ_ONCE(ext->agreed)) {
		WRITE_ONCE(ext->agreed, true);
		zroce_stat_inc(port, extension_agreed);
	}
	return true;
}
