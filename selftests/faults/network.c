// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Traffic over a bad network: the one that switched_pair in common/lib.sh builds. */
#include "common/mix.h"
#include "common/support.h"

#define RESENT	"tx_resent_packets"
#define EARLY	"out_of_sequence rx_held_packets"

static void set_qdisc(bool at_hosts, const char *qdisc)
{
	if (at_hosts)
		shell("for n in a b; do tc -n $n qdisc replace dev eth0 root %s || exit; done",
		      qdisc);
	else
		shell("printf 'qd rep dev to_%%s root %%s\n' a '%s' b '%s' | tc -n switch -b -",
		      qdisc, qdisc);
}

static void heal(bool at_hosts)
{
	set_qdisc(at_hosts, "pfifo limit 10000");
}

static uint64_t both(struct endpoint *a, struct endpoint *b, const char *names)
{
	return counters(a, names) + counters(b, names);
}

static const struct {
	const char *name, *qdisc;
	const char *evidence;		/* counters that show it to have struck */
	bool at_hosts;
} impairments[] = {
	{ "loss_1", "netem loss 1%", RESENT, false },
	{ "loss_5", "netem loss 5%", RESENT, false },
	{ "reordering", "netem delay 1ms reorder 80%", EARLY, false },
	{ "duplication", "netem delay 100us duplicate 10%", "duplicate_request", false },
	{ "corruption", "netem corrupt 3%", RESENT, false },
	{ "delay", "netem delay 4ms 2ms limit 10000", EARLY, false },
	{ "full_switch", "netem rate 500mbit limit 8", RESENT, false },
	{ "full_qdisc", "netem rate 500mbit limit 2", "tx_drop_queue_full", true },
	{ "all_at_once", "netem delay 500us 400us loss 2% duplicate 2% corrupt 1%", RESENT, false },
};

TEST_EACH(mix, impairments)
{
	struct mix *mix = mix_create(a, b, SHORT_TIMEOUT + 2);
	uint64_t before = both(a, b, row->evidence);

	set_qdisc(row->at_hosts, row->qdisc);
	mix_run(mix, test_quick ? 30 : 500);
	while (both(a, b, row->evidence) < before + (test_quick ? 1 : 10)) {
		expect_that(mix->checked, <, 10000);
		mix_run(mix, 50);
	}
	mix_finish(mix);
	heal(row->at_hosts);
}

static const struct {
	const char *name, *begin, *end;
	bool loses_ipv6_address;
} outages[] = {
	{ "blackout", "tc -n switch qdisc replace dev to_b root netem loss 100%",
	  "tc -n switch qdisc replace dev to_b root pfifo limit 10000", false },
	{ "carrier_flap", "ip -n switch link set to_a down", "ip -n switch link set to_a up",
	  false },
	{ "link_flap", "ip -n a link set eth0 down", "ip -n a link set eth0 up", true },
};

TEST_EACH(mix_across, outages)
{
	/* Seven retries at 1.07 s leave time to find the neighbour again. */
	struct mix *mix = mix_create(a, b, test_quick ? 20 : 18);
	uint64_t before = both(a, b, RESENT);

	if (row->loses_ipv6_address)
		shell("ip netns exec a sysctl -qw net.ipv6.conf.eth0.keep_addr_on_down=1");
	mix_start(mix);
	shell("%s && sleep 1 && %s", row->begin, row->end);
	mix_stop(mix);
	mix_finish(mix);
	mix_run(mix, test_quick ? 20 : 100);
	mix_finish(mix);
	expect_that(both(a, b, RESENT), >, before);
}

static void *keep_writing(void *argument)
{
	struct buffer *buf = argument;

	for (uint8_t value = 1;; value = value % 255 + 1) {
		memset(buf->data, value, buf->length);
		usleep(200);
	}
	return NULL;
}

static const struct {
	const char *name;
	enum ibv_wr_opcode opcode;
} copies[] = {
	{ "read", IBV_WR_RDMA_READ },
	{ "write", IBV_WR_RDMA_WRITE },
};

/* The delay lets the writer run while packets wait, even on one CPU. */
TEST_EACH(changing_source, copies)
{
	struct qp *qp = qp_pair(a, b, .buffer = 64 * KIB, .timeout = SHORT_TIMEOUT + 2);
	bool read = row->opcode == IBV_WR_RDMA_READ;
	struct buffer *source = read ? qp->peer->buf : qp->buf;
	struct buffer *target = read ? qp->buf : qp->peer->buf;
	uint64_t damaged = counter(a, "rx_drop_bad_icrc");
	pthread_t writer;

	set_qdisc(false, "netem delay 2ms");
	memset(source->data, 1, source->length);
	ok(pthread_create(&writer, NULL, keep_writing, source));
	for (int i = 0; i < (test_quick ? 2 : 20); i++) {
		memset(target->data, 0, target->length);
		post(qp, .opcode = row->opcode, .length = source->length);
		expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
		expect(!memchr(target->data, 0, target->length));
	}
	expect_eq(counter(a, "rx_drop_bad_icrc"), damaged);
	heal(false);
}

static const struct {
	const char *name;
	enum ibv_qp_type type;
	size_t length, header;
} services[] = {
	{ "rc", IBV_QPT_RC, 32 * KIB, 0 },
	{ "uc", IBV_QPT_UC, 32 * KIB, 0 },
	{ "ud", IBV_QPT_UD, KIB, GRH_SIZE },
};

TEST_EACH(reused_buffer, services)
{
	struct qp *qp = qp_pair(a, b, .type = row->type);

	set_qdisc(false, "netem delay 5ms");
	for (int seed = 0; seed < (test_quick ? 2 : 10); seed++) {
		pattern_fill(qp->buf->data, row->length, seed);
		post_recv(qp->peer, .length = row->header + row->length);
		post(qp, .opcode = IBV_WR_SEND, .length = row->length);
		expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
		memset(qp->buf->data, 0, row->length);
		expect_wc(qp->peer->recv_cq, 0, IBV_WC_SUCCESS);
		expect_pattern(qp->peer->buf->data + row->header, row->length, seed);
	}
	heal(false);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
