// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* When packets have a seal in place of their ICRC, and that damage is caught even so. */
#include <linux/ethtool.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "../lib/test.h"

#define LENGTH	(64 * KIB)
#define ROUNDS	4

static void set_icrc(const struct endpoint *ep, const char *mode)
{
	char path[128];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/class/infiniband/%s/zroce/icrc", ep->device);
	file = fopen(path, "w");
	expect(file && fputs(mode, file) >= 0 && !fclose(file));
}

/* With no offload, veth fills checksums in and has them verified, as a wire does. */
static void set_wire(const struct endpoint *from, bool wired)
{
	struct ethtool_value offload = { ETHTOOL_STXCSUM, !wired };
	struct ifreq request = { .ifr_name = "eth0", .ifr_data = (void *)&offload };

	endpoint_enter(from);
	ok(ioctl(socket(AF_INET, SOCK_DGRAM, 0), SIOCETHTOOL, &request));
}

static uint64_t both(struct endpoint *a, struct endpoint *b, const char *name)
{
	return counter(a, name) + counter(b, name);
}

/* Return: how many in a hundred of the packets that this takes are sealed, rounded up. */
static uint64_t percent_sealed(struct qp *qp)
{
	struct endpoint *a = qp->ep, *b = qp->peer->ep;
	uint64_t sealed = both(a, b, "tx_sealed_packets"), all = both(a, b, "tx_packets");

	for (int i = 0; i < ROUNDS; i++) {
		expect_transfer(qp, .opcode = IBV_WR_RDMA_WRITE, .length = LENGTH - i);
		expect_transfer(qp->peer, .opcode = IBV_WR_SEND, .length = 1 + i);
		if (qp->options.type == IBV_QPT_RC)
			expect_transfer(qp, .opcode = IBV_WR_RDMA_READ, .length = LENGTH - i);
	}
	all = both(a, b, "tx_packets") - all;
	return (100 * (both(a, b, "tx_sealed_packets") - sealed) + all - 1) / all;
}

static struct qp *sealed_pair(struct endpoint *a, struct endpoint *b, const char *mode, bool wired)
{
	struct qp *qp = qp_pair(a, b, .buffer = LENGTH);

	set_icrc(a, mode);
	set_icrc(b, mode);
	set_wire(a, wired);
	set_wire(b, wired);
	expect_that(percent_sealed(qp), >, 50);
	return qp;
}

static const struct {
	const char *name, *mode_a, *mode_b;
	bool wired, sealed, unreliable;
	const char *lessened;		/* a setting that is one less at b */
} agreements[] = {
	{ "auto_in_memory", "auto", "auto", .sealed = true },
	{ "udp_and_auto_in_memory", "udp", "auto", .sealed = true },
	{ "always_at_one_end", "udp", "always", .sealed = false },
	{ "no_extension", "udp", "udp", .lessened = "extension" },
	{ "version_1", "udp", "udp", .lessened = "extension_version" },
	{ "uc", "udp", "udp", .unreliable = true },
	{ "auto_on_a_wire", "auto", "auto", .wired = true },
	{ "udp_at_one_end_of_a_wire", "udp", "auto", .wired = true },
	{ "udp_on_a_wire", "udp", "udp", .wired = true, .sealed = true },
};

TEST_EACH(agreement, agreements)
{
	uint64_t dropped = both(a, b, "rx_drop_sealed");
	struct qp *qp;

	set_icrc(a, row->mode_a);
	set_icrc(b, row->mode_b);
	set_wire(a, row->wired);
	set_wire(b, row->wired);
	if (row->lessened)
		set_setting(b, row->lessened, setting(b, row->lessened) - 1);
	qp = qp_pair(a, b, .type = row->unreliable ? IBV_QPT_UC : IBV_QPT_RC, .buffer = LENGTH);
	if (row->lessened)
		set_setting(b, row->lessened, setting(b, row->lessened) + 1);
	if (row->sealed)
		expect_that(percent_sealed(qp), >, 50);
	else
		expect_eq(percent_sealed(qp), 0);
	expect_eq(both(a, b, "rx_drop_sealed"), dropped);
}

static const struct {
	const char *name;
	bool at_a, wire;
} changes[] = {
	{ "wire_from_a", true, true },
	{ "wire_from_b", false, true },
	{ "always_at_a", true, false },
	{ "always_at_b", false, false },
};

TEST_EACH(the_icrc_returns, changes)
{
	struct qp *qp = sealed_pair(a, b, "auto", false);
	uint64_t timeouts = both(a, b, "local_ack_timeout_err");
	uint64_t dropped = both(a, b, "rx_drop_sealed");

	if (row->wire)
		set_wire(row->at_a ? a : b, true);
	else
		set_icrc(row->at_a ? a : b, "always");
	percent_sealed(qp);
	expect_eq(percent_sealed(qp), 0);
	expect_eq(both(a, b, "local_ack_timeout_err"), timeouts);
	if (row->wire)
		expect_that(both(a, b, "rx_drop_sealed"), >, dropped);
}

static const struct {
	const char *name;
	bool wired;
} modes[] = {
	{ "auto", false },
	{ "udp", true },
};

TEST_EACH(injected_damage_is_caught, modes)
{
	struct qp *qp = sealed_pair(a, b, row->name, row->wired);
	uint64_t damaged = counter(b, "rx_drop_bad_icrc");

	inject(a, "corrupt_packet", 3);
	expect_transfer(qp, .opcode = IBV_WR_RDMA_WRITE, .length = LENGTH);
	expect_eq(counter(b, "rx_drop_bad_icrc"), damaged + 1);
}

static uint64_t checksum_errors(const struct endpoint *ep)
{
	endpoint_enter(ep);
	return atoll(shell("awk '/^Udp: [0-9]/ { print $8 }' /proc/net/snmp"));
}

TEST_EACH(damage_by_netem_is_caught, modes)
{
	struct qp *qp = sealed_pair(a, b, row->name, row->wired);
	uint64_t errors = checksum_errors(b);

	shell("tc -n %s qdisc add dev eth0 root netem corrupt 30%%", a->netns);
	for (int i = 0; i < 3; i++)
		percent_sealed(qp);
	expect_that(checksum_errors(b), >, errors);
	if (row->wired)
		expect_that(percent_sealed(qp), >, 0);
	shell("tc -n %s qdisc del dev eth0 root", a->netns);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
