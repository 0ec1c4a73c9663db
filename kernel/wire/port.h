/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the wire knows of a device. */
#ifndef ZROCE_WIRE_PORT_H
#define ZROCE_WIRE_PORT_H

#include <linux/atomic.h>
#include <linux/in6.h>

#include "settings.h"
#include "stats.h"
#include "wire/icrc.h"

struct zroce_netns;

enum zroce_injection {
	ZROCE_INJECT_DROP,
	ZROCE_INJECT_DUPLICATE,
	ZROCE_INJECT_CORRUPT,
	ZROCE_NR_INJECTIONS
};

/*
 * Whether an skb has crossed a wire. Its UDP checksum is filled in before it does,
 * and before netem damages it. But GRO makes a batch look as if that is yet to come.
 */
enum zroce_journey {
	ZROCE_JOURNEY_UNKNOWN,
	ZROCE_JOURNEY_MEMORY,
	ZROCE_JOURNEY_WIRE,
	ZROCE_NR_JOURNEYS
};

/* What the packets of one received skb have in common. */
struct zroce_origin {
	struct zroce_netns *netns;
	struct in6_addr saddr;		/* both as GIDs */
	struct in6_addr daddr;
	union zroce_outer outer;	/* of the first packet */
	int ifindex;
	u16 source_port;
	u16 vlan_id;
	bool ipv4;
	bool multicast;
	bool congested;
	bool migrated;			/* the MigReq bit */
	bool sealed;			/* none of them has an ICRC */
	u8 journey;
};

struct zroce_port {
	struct zroce_stats __percpu *stats;
	struct zroce_settings settings;
	struct net_device *netdev;	/* ib_core holds the reference */

	/* Given checked packets, under RCU with bottom halves off. */
	void (*receive)(struct zroce_port *port, const struct zroce_origin *origin,
			struct zroce_packet *packets, unsigned int count);

	/* How many packets from now each injection strikes; 0 for never. */
	atomic_t inject[ZROCE_NR_INJECTIONS];
};

static inline bool zroce_port_injecting(const struct zroce_port *port)
{
	return atomic_read(&port->inject[ZROCE_INJECT_DROP]) |
	       atomic_read(&port->inject[ZROCE_INJECT_DUPLICATE]) |
	       atomic_read(&port->inject[ZROCE_INJECT_CORRUPT]);
}

#endif
