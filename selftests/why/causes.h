/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Reading the driver's record of causes. */
#ifndef SELFTESTS_WHY_CAUSES_H
#define SELFTESTS_WHY_CAUSES_H

#include <fnmatch.h>
#include <stdarg.h>

#include "../lib/test.h"
#include "zroce-abi.h"

#define RECORD "/proc/driver/zroce_why"

struct cause {
	unsigned int count, qp_num, number;
	int pid;
	char name[32], device[64], text[1024], cure[256], process[80];
};

static inline bool read_cause(FILE *record, struct cause *c)
{
	char line[2048];

	*c = (struct cause){};
	if (!fgets(line, sizeof(line), record))
		return false;
	expect(sscanf(line, "%*u %*u %u %d %u %u %31s %63s %1023[^\t]\t%255[^\t]\t%79[^\n]",
		      &c->count, &c->pid, &c->qp_num, &c->number, c->name, c->device, c->text,
		      c->cure, c->process) >= 8);
	return true;
}

/* Return: how many records of process @pid match the two globs. @last gets the last. */
static inline int count_causes(int pid, const char *name, const char *words, struct cause *last)
{
	FILE *record = must(fopen(RECORD, "r"));
	struct cause cause;
	int count = 0;

	while (read_cause(record, &cause)) {
		if (cause.pid != pid || fnmatch(name, cause.name, 0) ||
		    fnmatch(words, cause.text, FNM_NOESCAPE))
			continue;
		count++;
		*last = cause;
	}
	fclose(record);
	return count;
}

/* Waits for a record of @pid, which is 0 for the device's own, whose text matches a glob. */
static inline __printf(3, 4) struct cause cause_of(int pid, const char *name, const char *format,
						   ...)
{
	struct cause cause = {}, other = {};
	char words[256];
	va_list args;

	va_start(args, format);
	vsnprintf(words, sizeof(words), format, args);
	va_end(args);
	for (struct wait wait = {}; !count_causes(pid, name, words, &cause);) {
		count_causes(pid, "*", "*", &other);
		test_context("for %s, \"%s\"; the latest is %s, \"%s\"", name, words, other.name,
			     other.text);
		wait_turn(&wait, "a cause");
	}
	expect(strlen(cause.cure) > 10);
	return cause;
}

#define expect_cause(...) MARKED(cause_of(getpid(), __VA_ARGS__))
#define expect_device_cause(...) MARKED(cause_of(0, __VA_ARGS__))

static inline void expect_no_cause(void)
{
	struct cause cause;

	if (count_causes(getpid(), "*", "*", &cause))
		fail("a false report: %s, \"%s\"", cause.name, cause.text);
}

/* The next completion has @status, and the number of the cause that @name and the words find. */
#define expect_failure(cq, wanted, name, ...) ({				\
	struct ibv_wc wc_ = next_wc(cq);					\
	struct cause cause_ = expect_cause(name, __VA_ARGS__);			\
										\
	expect_eq(wc_.status, wanted);						\
	expect_eq(wc_.vendor_err, cause_.number);				\
	cause_;									\
})

/* Writes "COUNT QPN PID" to a file of the device's faults. */
static inline void arm_fault(const struct endpoint *ep, const char *name, int count,
			     uint32_t qp_num, int pid)
{
	shell("echo %d %u %d >/sys/class/infiniband/%s/ports/1/faults/%s", count, qp_num, pid,
	      ep->device, name);
}

#endif
