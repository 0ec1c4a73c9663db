// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* RDS sockets: datagrams, and RDMA into memory that the kernel registers on the fly. */
#include <netinet/in.h>
#include <sys/socket.h>
#include <linux/rds.h>

#include "../lib/test.h"

#define RDMA_LENGTH (512 * KIB + 3)
#define RDMA_OFFSET 5

struct rds_socket {
	int fd;
	struct sockaddr_in address;
};

union control {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(struct rds_rdma_args))];
};

static struct rds_socket rds_open(const struct endpoint *ep)
{
	struct rds_socket s = { socket(AF_RDS, SOCK_SEQPACKET, 0), { .sin_family = AF_INET } };
	socklen_t length = sizeof(s.address);

	expect_that(s.fd, >=, 0);
	memcpy(&s.address.sin_addr, ep->gid.raw + 12, sizeof(s.address.sin_addr));
	ok(bind(s.fd, (struct sockaddr *)&s.address, length));
	ok(getsockname(s.fd, (struct sockaddr *)&s.address, &length));
	return s;
}

/* An empty datagram with one control message. */
static void send_control(struct rds_socket *from, struct rds_socket *to, int type,
			 const void *data, size_t length)
{
	union control control = {
		.header = { .cmsg_len = CMSG_LEN(length), .cmsg_level = SOL_RDS, .cmsg_type = type }
	};
	struct msghdr message = {
		.msg_name = &to->address, .msg_namelen = sizeof(to->address),
		.msg_control = &control, .msg_controllen = CMSG_SPACE(length),
	};

	memcpy(CMSG_DATA(&control.header), data, length);
	ok(sendmsg(from->fd, &message, 0));
}

static void receive_control(struct rds_socket *s, int type, void *data, size_t length)
{
	union control control = {};
	struct msghdr message = { .msg_control = &control, .msg_controllen = sizeof(control) };

	wait_until(recvmsg(s->fd, &message, MSG_DONTWAIT) == 0);
	expect_eq(control.header.cmsg_type, type);
	memcpy(data, CMSG_DATA(&control.header), length);
}

static void send_datagram(struct rds_socket *from, struct rds_socket *to, size_t length)
{
	static char sent[128 * KIB], received[sizeof(sent)];
	ssize_t got;

	test_context("%zu bytes", length);
	pattern_fill(sent, length, length);
	expect_eq(sendto(from->fd, sent, length, 0, (struct sockaddr *)&to->address,
			 sizeof(to->address)), length);
	wait_until((got = recv(to->fd, received, sizeof(received), MSG_DONTWAIT)) >= 0);
	expect_eq(got, length);
	expect_pattern(received, length, length);
}

TEST(datagrams)
{
	struct rds_socket left = rds_open(a), right = rds_open(b);

	for (size_t length = 0; length < 128 * KIB; length += length / 2 + 1) {
		send_datagram(&left, &right, length);
		send_datagram(&right, &left, length);
	}
}

static const struct {
	const char *name;
	bool write;
} directions[] = { { "read", false }, { "write", true } };

TEST_EACH(rdma, directions)
{
	struct rds_socket initiator = rds_open(a), owner = rds_open(b);
	uint8_t *local = map_memory(MIB), *remote = (uint8_t *)map_memory(MIB) + RDMA_OFFSET;
	struct rds_iovec local_vec = { (uintptr_t)local, RDMA_LENGTH };
	struct rds_get_mr_args region = {
		.vec = { (uintptr_t)remote, RDMA_LENGTH }, .flags = RDS_RDMA_USE_ONCE,
	};
	struct rds_rdma_args transfer = {
		.remote_vec = { 0, RDMA_LENGTH },
		.local_vec_addr = (uintptr_t)&local_vec, .nr_local = 1,
		/* The fence keeps the owner from freeing the region under a READ. */
		.flags = RDS_RDMA_NOTIFY_ME | (row->write ? RDS_RDMA_READWRITE : RDS_RDMA_FENCE),
	};
	struct rds_rdma_notify done;

	/* Registration needs a connection. */
	send_datagram(&owner, &initiator, 1);

	pattern_fill(row->write ? local : remote, RDMA_LENGTH, 1);
	send_control(&owner, &initiator, RDS_CMSG_RDMA_MAP, &region, sizeof(region));
	receive_control(&initiator, RDS_CMSG_RDMA_DEST, &transfer.cookie, sizeof(transfer.cookie));
	send_control(&initiator, &owner, RDS_CMSG_RDMA_ARGS, &transfer, sizeof(transfer));
	receive_control(&initiator, RDS_CMSG_RDMA_STATUS, &done, sizeof(done));
	expect_eq(done.status, RDS_RDMA_SUCCESS);
	expect_pattern(row->write ? remote : local, RDMA_LENGTH, 1);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
