// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Tests that end in each way, for guards.sh to see what the library makes of them. */
#include <signal.h>

#include "../lib/test.h"

TEST(passes)
{
	note("drew %llu", (unsigned long long)random_below(UINT64_MAX));
}

TEST(fails)
{
	expect_eq(1, 2);
}

TEST(skips)
{
	skip("for a reason");
}

TEST(exits_early)
{
	exit(EXIT_SUCCESS);
}

TEST(exits_as_if_skipped)
{
	exit(4);
}

TEST(is_killed)
{
	raise(SIGKILL);
}

TEST(waits_for_ever)
{
	wait_until(false);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
