/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Small things that several of these tests need. */
#ifndef FAULTS_SUPPORT_H
#define FAULTS_SUPPORT_H

#include "test.h"

#define MS 1000000ULL

/* A QP timeout of 17 ms, or of half a second where the kernel is slow. */
#define SHORT_TIMEOUT (test_quick ? 17 : 12)

/* The sum of the counters that @names lists, with spaces between. */
uint64_t counters(const struct endpoint *ep, const char *names);

/* Skips other asynchronous events. */
void await_event(struct endpoint *ep, enum ibv_event_type type);

/* Only for guests whose clock counts instructions, so -q turns it off. */
void expect_within(uint64_t start, uint64_t limit);

/* Other traffic is served and this process woken promptly, whatever else goes on. */
void expect_responsive(struct qp *other);

/* A region of any length that takes little memory: its pages repeat every 2 MiB. */
struct buffer *repeating_buffer(struct ibv_pd *pd, size_t length);

/* Takes a QP from any state to RTS, with the peer that it had. */
void qp_restart(struct qp *qp);

#define await_event(...) MARKED(await_event(__VA_ARGS__))
#define expect_within(...) MARKED(expect_within(__VA_ARGS__))

#endif
