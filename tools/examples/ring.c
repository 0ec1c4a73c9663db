// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <errno.h>
#include <netdb.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ring.h"

#define PORT		"18516"
#define CONNECT_TRIES	1200
#define CONNECT_PAUSE	50000

static struct addrinfo *resolve(const char *address)
{
	struct addrinfo *found, hints = { .ai_flags = AI_NUMERICHOST, .ai_socktype = SOCK_STREAM };

	if (getaddrinfo(address, PORT, &hints, &found))
		errx(2, "%s is not an IP address", address);
	return found;
}

static int listen_on(const char *address)
{
	struct addrinfo *at = resolve(address);
	int fd = socket(at->ai_family, SOCK_STREAM, 0), on = 1;

	if (setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, at->ai_addr, at->ai_addrlen) || listen(fd, 1))
		err(1, "cannot listen on %s", address);
	freeaddrinfo(at);
	return fd;
}

/* The hosts may start in any order. */
static int connect_to(const char *address)
{
	struct addrinfo *at = resolve(address);

	for (int tries = 0; tries < CONNECT_TRIES; tries++) {
		int fd = socket(at->ai_family, SOCK_STREAM, 0);

		if (!connect(fd, at->ai_addr, at->ai_addrlen)) {
			freeaddrinfo(at);
			return fd;
		}
		if (errno != ECONNREFUSED)
			break;
		close(fd);
		usleep(CONNECT_PAUSE);
	}
	err(1, "cannot connect to %s", address);
}

static void tell(int fd, const void *data, ssize_t size)
{
	if (send(fd, data, size, MSG_NOSIGNAL) != size)
		errx(1, "a neighbour has gone");
}

static void hear(int fd, void *data, ssize_t size)
{
	if (recv(fd, data, size, MSG_WAITALL) != size)
		errx(1, "a neighbour has gone");
}

static void connect_qps(struct ring *ring, struct ibv_qp *in)
{
	struct card card = host_card(&ring->host, ring->out);

	tell(ring->next_socket, &card, sizeof(card));
	card = host_card(&ring->host, in);
	tell(ring->previous_socket, &card, sizeof(card));

	hear(ring->previous_socket, &card, sizeof(card));
	host_connect(&ring->host, in, &card);
	hear(ring->next_socket, &ring->next, sizeof(ring->next));
	host_connect(&ring->host, ring->out, &ring->next);
}

void ring_join(struct ring *ring, int argc, char **argv, size_t memory, uint32_t depth,
	       uint32_t qp_flags)
{
	char **addresses = argv + 1, *end = NULL;
	struct ibv_qp *in;
	int listener;

	ring->size = argc - 1;
	ring->rank = argc > 0 ? strtol(argv[0], &end, 10) : -1;
	if (ring->size < 2 || ring->size > RING_MAX_HOSTS || *end || ring->rank < 0 ||
	    ring->rank >= ring->size)
		errx(2, "give this host's rank, from 0, then the addresses of all 2 to %d hosts",
		     RING_MAX_HOSTS);

	host_open_address(&ring->host, addresses[ring->rank], memory);
	ring->out = host_create_qp(&ring->host, depth, qp_flags);
	in = host_create_qp(&ring->host, 1, 0);
	ring->arrivals = need(zrocedv_create_counter(ring->host.context), "create a counter");
	check(zrocedv_attach_counter(in, ring->arrivals, ZROCE_COUNT_REMOTE_WRITE), "attach it");

	listener = listen_on(addresses[ring->rank]);
	ring->next_socket = connect_to(addresses[(ring->rank + 1) % ring->size]);
	ring->previous_socket = accept(listener, NULL, NULL);
	close(listener);
	connect_qps(ring, in);
}

/* After n rounds, a host knows that the n before it have arrived. */
void ring_barrier(const struct ring *ring)
{
	char token = 0;

	for (int round = 1; round < ring->size; round++) {
		tell(ring->next_socket, &token, 1);
		hear(ring->previous_socket, &token, 1);
	}
}
