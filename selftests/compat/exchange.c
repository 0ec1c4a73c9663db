// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Checked traffic between two machines. Each runs "exchange DEVICE DEVICE PEER_ADDRESS" with the
 * same options and seed, so each knows what the other sends. TCP keeps them in step.
 */
#include <arpa/inet.h>
#include <netdb.h>

#include "../lib/test.h"

#define PORT		"18515"
#define SLOTS		28
#define SLOT		(64 * KIB)
#define ROUNDS		6

/* Each end's buffer has these parts, of SLOTS slots each, and then the word for atomics. */
enum part { OUTGOING, INCOMING, READABLE, PARTS };

#define WORD		(PARTS * SLOTS * SLOT)

struct end {
	struct qp *qp;
	int socket;
	int side;			/* 0 on the machine with the lower address, or 1 */
	uint64_t word;			/* what the peer's must hold */
};

struct message {
	enum ibv_wr_opcode opcode;
	size_t length;
	uint64_t seed;
};

/* UD tests take the first two, and UC tests the first three. */
static const enum ibv_wr_opcode opcodes[] = {
	IBV_WR_SEND, IBV_WR_SEND_WITH_IMM, IBV_WR_RDMA_WRITE_WITH_IMM, IBV_WR_RDMA_WRITE,
	IBV_WR_RDMA_READ, IBV_WR_ATOMIC_FETCH_AND_ADD, IBV_WR_ATOMIC_CMP_AND_SWP,
};

static bool is_atomic(enum ibv_wr_opcode opcode)
{
	return opcode == IBV_WR_ATOMIC_FETCH_AND_ADD || opcode == IBV_WR_ATOMIC_CMP_AND_SWP;
}

static size_t offset_of(enum part part, int slot)
{
	return (part * SLOTS + slot) * SLOT;
}

static uint8_t *data_of(const struct end *end, enum part part, int slot)
{
	return end->qp->buf->data + offset_of(part, slot);
}

static bool dial(struct end *end, const struct addrinfo *peer)
{
	end->socket = socket(peer->ai_family, SOCK_STREAM, 0);
	if (!connect(end->socket, peer->ai_addr, peer->ai_addrlen))
		return true;
	close(end->socket);
	usleep(50000);
	return false;
}

static void answer(struct end *end)
{
	struct sockaddr_in6 any = { .sin6_family = AF_INET6, .sin6_port = htons(atoi(PORT)) };
	int listener = socket(AF_INET6, SOCK_STREAM, 0);

	ok(setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	ok(bind(listener, (struct sockaddr *)&any, sizeof(any)));
	ok(listen(listener, 1));
	wait_until(readable(listener));
	end->socket = accept(listener, NULL, NULL);
	close(listener);
}

/* Sends @size bytes, and replaces them with the peer's. */
static void trade(const struct end *end, void *data, size_t size)
{
	expect_eq(write(end->socket, data, size), size);
	wait_until(readable(end->socket));
	if (recv(end->socket, data, size, MSG_WAITALL) != (ssize_t)size)
		fail("the other end has gone");
}

static void wait_for_peer(const struct end *end)
{
	trade(end, &(char){ 0 }, 1);
}

static struct end *meet(struct endpoint *ep, enum ibv_qp_type type)
{
	struct addrinfo *peer, hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };
	struct end *end = must(calloc(1, sizeof(*end)));
	union ibv_gid gid = ep->gid;
	struct qp_card card;

	ok(getaddrinfo(must(test_arguments[0]), PORT, &hints, &peer));
	inet_pton(peer->ai_family, test_arguments[0], gid.raw + 12 * ep->ipv4);
	end->side = memcmp(&ep->gid, &gid, sizeof(gid)) > 0;
	if (end->side)
		answer(end);
	else
		wait_until(dial(end, peer));

	/* The PSNs wrap early on. An emulated guest may stand still for seconds. */
	end->qp = qp_create(ep, .type = type, .depth = SLOTS, .buffer = WORD + sizeof(uint64_t),
			    .psn = 0xffff00 - end->side, .timeout = 18);
	card = qp_card(end->qp);
	trade(end, &card, sizeof(card));
	qp_connect_to(end->qp, &card);
	return end;
}

static struct message message(const struct end *end, int sender, int round, int slot)
{
	uint64_t state = ((test_seed * ROUNDS + round) * SLOTS + slot) * 2 + sender;
	size_t mtu = mtu_bytes(end->qp->ep->mtu), kinds = ARRAY_SIZE(opcodes), longest = SLOT - 1;
	struct message message = { .seed = random_next(&state) };

	/* Nothing resends these, so they stay small enough for every queue on the way. */
	if (end->qp->options.type == IBV_QPT_UC) {
		kinds = 3;
		longest = 4 * mtu;
	} else if (end->qp->options.type == IBV_QPT_UD) {
		kinds = 2;
		longest = mtu;
	}
	message.opcode = opcodes[slot % kinds];
	message.length = random_next(&state) % (1 + (message.seed % 4 ? longest : 64));
	return message;
}

static void prepare(struct end *end, int slot, const struct message *incoming)
{
	memset(data_of(end, INCOMING, slot), 0, SLOT);
	if (incoming->opcode == IBV_WR_RDMA_READ)
		pattern_fill(data_of(end, READABLE, slot), incoming->length, incoming->seed);
	if (takes_receive(incoming->opcode))
		post_recv(end->qp, .id = slot, .offset = offset_of(INCOMING, slot), .length = SLOT);
}

/* Every atomic adds its seed to the word, so one that ran twice or never shows in the next. */
static void send_one(struct end *end, int slot, const struct message *message, uint64_t *word)
{
	struct request request = {
		.opcode = message->opcode,
		.id = slot,
		.length = message->length,
		.offset = offset_of(OUTGOING, slot),
		.remote_offset = offset_of(INCOMING, slot),
		.imm = message->seed,
	};

	memset(data_of(end, OUTGOING, slot), 0, SLOT);
	if (is_atomic(message->opcode)) {
		request.remote_offset = WORD;
		request.length = sizeof(*word);
		request.compare_add =
			message->opcode == IBV_WR_ATOMIC_CMP_AND_SWP ? *word : message->seed;
		*word += message->seed;
		request.swap = *word;
	} else if (message->opcode == IBV_WR_RDMA_READ) {
		request.remote_offset = offset_of(READABLE, slot);
	} else {
		pattern_fill(data_of(end, OUTGOING, slot), message->length, message->seed);
	}
	ok(try_post(end->qp, &request));
}

static void check_sent(struct end *end, int slot, const struct message *message)
{
	uint8_t *data = data_of(end, OUTGOING, slot);

	expect_wc(end->qp->send_cq, slot, IBV_WC_SUCCESS);
	if (is_atomic(message->opcode)) {
		expect_same(data, &end->word, sizeof(end->word));
		end->word += message->seed;
	} else {
		expect_pattern(data, message->length, message->seed);
		expect_zero(data + message->length, 1);
	}
}

static void check_received(struct end *end, int slot, const struct message *message)
{
	size_t header = end->qp->options.type == IBV_QPT_UD ? GRH_SIZE : 0;
	uint8_t *data = data_of(end, INCOMING, slot) + header;

	if (is_atomic(message->opcode) || message->opcode == IBV_WR_RDMA_READ)
		return;
	if (takes_receive(message->opcode)) {
		struct ibv_wc wc = expect_wc(end->qp->recv_cq, slot, IBV_WC_SUCCESS);

		expect_eq(wc.byte_len, header + message->length);
		if (message->opcode != IBV_WR_SEND)
			expect_eq(ntohl(wc.imm_data), (uint32_t)message->seed);
	}
	expect_pattern(data, message->length, message->seed);
	expect_zero(data + message->length, 1);
}

/* Bit N of @senders says that side N sends. */
static void run_round(struct end *end, int round, unsigned int senders)
{
	int sends = senders & 1 << end->side ? SLOTS : 0;
	int receives = senders & 1 << !end->side ? SLOTS : 0;
	struct message outgoing[SLOTS], incoming[SLOTS];
	uint64_t word = end->word;

	test_context("round %d", round);
	for (int slot = 0; slot < receives; slot++) {
		incoming[slot] = message(end, !end->side, round, slot);
		prepare(end, slot, &incoming[slot]);
	}
	wait_for_peer(end);
	for (int slot = 0; slot < sends; slot++) {
		outgoing[slot] = message(end, end->side, round, slot);
		send_one(end, slot, &outgoing[slot], &word);
	}
	for (int slot = 0; slot < sends; slot++)
		check_sent(end, slot, &outgoing[slot]);
	wait_for_peer(end);
	for (int slot = 0; slot < receives; slot++)
		check_received(end, slot, &incoming[slot]);
	expect_no_wc(end->qp->recv_cq);
}

static void exchange(struct endpoint *ep, enum ibv_qp_type type, unsigned int senders)
{
	struct end *end = meet(ep, type);

	for (int round = 0; round < ROUNDS; round++)
		run_round(end, round, senders);
	expect_eq(qp_state(end->qp), IBV_QPS_RTS);
	wait_for_peer(end);
}

static const struct {
	const char *name;
	unsigned int senders;
} directions[] = { { "from_the_first", 1 }, { "from_the_second", 2 }, { "both_ways", 3 } };

TEST_EACH(rc, directions)
{
	uint64_t agreed = counter(a, "extension_agreed");

	exchange(a, IBV_QPT_RC, row->senders);
	expect_eq(counter(a, "extension_agreed") - agreed, setting(a, "extension"));
}

TEST(uc)
{
	exchange(a, IBV_QPT_UC, 3);
}

TEST(ud)
{
	exchange(a, IBV_QPT_UD, 3);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
