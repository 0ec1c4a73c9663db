// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A checked stream each way over an SMC socket. The caller checks that it was not TCP. */
#include <netinet/in.h>
#include <sys/socket.h>
#include <linux/genetlink.h>
#include <linux/smc.h>

#include "../lib/test.h"

#define STREAM_LENGTH (4 * MIB)

/* A generic netlink request, or its reply, with room for attributes. */
struct message {
	struct nlmsghdr header;
	struct genlmsghdr generic;
	struct nlattr attribute;
	char value[2048];
};

static void ask(int fd, int family, int command, int attribute, const char *value, int flags,
		struct message *reply)
{
	struct message request = {
		.header = { .nlmsg_type = family, .nlmsg_flags = NLM_F_REQUEST | flags },
		.generic = { .cmd = command, .version = 1 },
		.attribute = { .nla_type = attribute, .nla_len = NLA_HDRLEN + strlen(value) + 1 },
	};

	strcpy(request.value, value);
	request.header.nlmsg_len = NLMSG_LENGTH(GENL_HDRLEN + NLA_ALIGN(request.attribute.nla_len));
	expect_that(send(fd, &request, request.header.nlmsg_len, 0), >, 0);
	expect_that(recv(fd, reply, sizeof(*reply), 0), >, 0);
}

static int smc_family(int fd)
{
	struct message reply;
	struct nlattr *at = &reply.attribute;

	ask(fd, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME, SMC_GENL_FAMILY_NAME, 0,
	    &reply);
	expect_eq(reply.header.nlmsg_type, GENL_ID_CTRL);
	while (at->nla_type != CTRL_ATTR_FAMILY_ID)
		at = (void *)at + NLA_ALIGN(at->nla_len);
	return *(uint16_t *)(at + 1);
}

/* "smcd ueid add": only SMC version 2 speaks RoCEv2, and its peers must share an ID. */
static void add_enterprise_id(void)
{
	int fd = socket(AF_NETLINK, SOCK_RAW, NETLINK_GENERIC), error;
	char id[SMC_MAX_EID_LEN + 1];
	struct message reply;

	snprintf(id, sizeof(id), "%-*s", SMC_MAX_EID_LEN, "ZROCE");
	ask(fd, smc_family(fd), SMC_NETLINK_ADD_UEID, SMC_NLA_EID_TABLE_ENTRY, id, NLM_F_ACK,
	    &reply);
	memcpy(&error, &reply.generic, sizeof(error));
	expect(!error || error == -EEXIST);
}

static int smc_socket(const struct endpoint *ep)
{
	int fd;

	endpoint_enter(ep);
	fd = socket(AF_SMC, SOCK_STREAM, 0);
	expect_that(fd, >=, 0);
	return fd;
}

/* How many bytes a call that must not block has moved. */
static size_t moved(ssize_t result)
{
	if (result < 0)
		expect_eq(errno, EAGAIN);
	return result < 0 ? 0 : result;
}

static void stream(int from, int to, uint64_t seed)
{
	uint8_t *out = map_memory(STREAM_LENGTH), *in = map_memory(STREAM_LENGTH);
	size_t sent = 0, received = 0, got;

	pattern_fill(out, STREAM_LENGTH, seed);
	while (received < STREAM_LENGTH) {
		size_t length = random_below(100 * KIB) + 1;

		if (length > STREAM_LENGTH - sent)
			length = STREAM_LENGTH - sent;
		sent += moved(send(from, out + sent, length, MSG_DONTWAIT));
		if (sent == received)
			continue;
		wait_until(got = moved(recv(to, in + received, sent - received, MSG_DONTWAIT)));
		received += got;
	}
	expect_pattern(in, STREAM_LENGTH, seed);
}

TEST(stream_both_ways)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	int client = smc_socket(a), listener = smc_socket(b), server;
	socklen_t length = sizeof(address);

	add_enterprise_id();
	memcpy(&address.sin_addr, b->gid.raw + 12, sizeof(address.sin_addr));
	ok(bind(listener, (struct sockaddr *)&address, length));
	ok(listen(listener, 1));
	ok(getsockname(listener, (struct sockaddr *)&address, &length));
	ok(connect(client, (struct sockaddr *)&address, length));
	server = accept(listener, NULL, NULL);
	expect_that(server, >=, 0);

	stream(client, server, 1);
	stream(server, client, 2);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
