// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Building the IP and UDP headers of a path. */
#include <net/inet_ecn.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <rdma/ib_verbs.h>

#include "wire/route.h"

/* Lengths, checksums and the IPv4 ID are left at zero. */
void zroce_path_headers(const struct zroce_path *path, u16 source_port, bool ecn,
			union zroce_outer *outer)
{
	u8 traffic_class = (path->traffic_class & ~INET_ECN_MASK) | (ecn ? INET_ECN_ECT_0 : 0);
	struct udphdr udp = {
		.source = htons(source_port),
		.dest = htons(ROCE_V2_UDP_DPORT),
	};

	if (path->ipv4) {
		outer->v4.ip = (struct iphdr) {
			.version = 4,
			.ihl = sizeof(struct iphdr) / 4,
			.tos = traffic_class,
			.frag_off = htons(IP_DF),
			.ttl = path->hop_limit,
			.protocol = IPPROTO_UDP,
		};
		outer->v4.ip.saddr = path->saddr.s6_addr32[3];
		outer->v4.ip.daddr = path->daddr.s6_addr32[3];
		outer->v4.udp = udp;
	} else {
		/* Switches may hash the label instead of the port, so each lane has its own. */
		u32 label = path->flow_label ^ source_port ^ (path->source_port ?: source_port);

		ip6_flow_hdr(&outer->v6.ip, traffic_class, htonl(label));
		outer->v6.ip.payload_len = 0;
		outer->v6.ip.nexthdr = IPPROTO_UDP;
		outer->v6.ip.hop_limit = path->hop_limit;
		outer->v6.ip.saddr = path->saddr;
		outer->v6.ip.daddr = path->daddr;
		outer->v6.udp = udp;
	}
}
