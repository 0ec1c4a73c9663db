// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Whatever the host would keep from a socket is kept from the device, even in mid-flow. */
#include "common/peer.h"

static const struct {
	const char *name, *impose, *lift;
	bool bad_checksum;
	uint8_t missing;
} refusals[] = {
	{ "firewall", "nft add rule inet host input drop", .lift = "nft flush table inet host" },
	{ "mark", "nft add rule inet host prerouting mark set 7",
	  .lift = "nft flush table inet host" },
	{ "routing_rule", "ip rule add pref 1 dport 4791 blackhole", .lift = "ip rule del pref 1" },
	{ "ipsec_policy", "ip xfrm policy add dir in proto udp action block",
	  .lift = "ip xfrm policy flush" },
	{ "udp_checksum", .bad_checksum = true },
	{ "udp_length", .missing = 4 },
};

static void run_in_a(const char *command)
{
	if (command)
		shell("ip netns exec a %s", command);
}

static void empty_write(struct packet *packet, const struct peer *peer, uint32_t psn)
{
	packet_start(packet, peer, WRITE_ONLY, psn);
	packet_put_reth(packet, 0, 0, 0);
}

static void expect_delivered(const struct peer *peer, uint32_t psn)
{
	struct packet packet;

	empty_write(&packet, peer, psn);
	peer_send(peer, &packet);
	peer_expect(peer, ACK, &packet);
	expect_eq(packet_get(&packet, 9, 3), psn);
}

TEST_EACH(kept_out_by, refusals)
{
	struct peer *peer = peer_open(a, QP_OPTIONS());
	uint64_t before = counter(a, "rx_packets");
	struct packet packet;

	expect_delivered(peer, FIRST_PSN);
	run_in_a(row->impose);
	empty_write(&packet, peer, FIRST_PSN);
	packet.bad_checksum = row->bad_checksum;
	packet.missing = row->missing;
	peer_send(peer, &packet);
	run_in_a(row->lift);
	expect_delivered(peer, FIRST_PSN + 1);
	expect_eq(counter(a, "rx_packets"), before + 2);
}

TEST(a_rule_for_one_source_port)
{
	struct peer *peer = peer_open(a, QP_OPTIONS());
	uint64_t before = counter(a, "rx_packets");
	struct packet packet;

	run_in_a("ip rule add pref 1 sport 49153 blackhole");
	expect_delivered(peer, FIRST_PSN);
	empty_write(&packet, peer, FIRST_PSN);
	packet.lane = 1;
	peer_send(peer, &packet);
	run_in_a("ip rule del pref 1");
	expect_delivered(peer, FIRST_PSN + 1);
	expect_eq(counter(a, "rx_packets"), before + 2);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
