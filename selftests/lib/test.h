/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The test library. One process drives both ends:
 *
 *	#include "../lib/test.h"
 *
 *	TEST(write_arrives)
 *	{
 *		struct qp *qp = qp_pair(a, b, .depth = 4);
 *
 *		pattern_fill(qp->buf->data, 100, 1);
 *		post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 100, .id = 7);
 *		expect_wc(qp->send_cq, 7, IBV_WC_SUCCESS);
 *		expect_pattern(qp->peer->buf->data, 100, 1);
 *	}
 *
 *	int main(int argc, char **argv)
 *	{
 *		return run_tests(argc, argv);
 *	}
 *
 * Run it as "PROGRAM [-t 'write*'] zr0@a zr1@b/6". Each test has a process of
 * its own, so it need free nothing, and any helper that fails ends the test.
 */
#ifndef SELFTESTS_TEST_H
#define SELFTESTS_TEST_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "buffer.h"
#include "endpoint.h"
#include "qp.h"
#include "tap.h"
#include "transfer.h"
#include "work.h"

#endif
