// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Writing TAP from C. */
#include <stdio.h>
#include <stdlib.h>

#include "results.h"

static unsigned int planned, given, failed;

void tap_plan(unsigned int count)
{
	/* A child would otherwise repeat what is still in the buffer. */
	setvbuf(stdout, NULL, _IOLBF, 0);
	printf("TAP version 13\n1..%u\n", count);
	planned = count;
}

void tap_result(bool passed, const char *name)
{
	printf("%s %u %s\n", passed ? "ok" : "not ok", ++given, name);
	failed += !passed;
}

void tap_skip(const char *name, const char *why)
{
	printf("ok %u %s # SKIP %s\n", ++given, name, why);
}

void tap_note(const char *format, va_list args)
{
	fputs("# ", stdout);
	vprintf(format, args);
	putchar('\n');
}

int tap_status(void)
{
	return given && given == planned && !failed ? EXIT_SUCCESS : EXIT_FAILURE;
}
