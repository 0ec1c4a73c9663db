// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Running each test in a process of its own, and what tests assert and wait with. */
#include <errno.h>
#include <fnmatch.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "endpoint.h"
#include "results.h"
#include "tap.h"

#define MAX_GLOBS 32

struct test {
	struct test *next;
	char name[128];
	int line;
	test_fn *run;
	const void *row;
};

struct globs {
	const char *glob[MAX_GLOBS];
	size_t count;
};

/* A test's process says here how it ended. Any other exit(0) is a test that stopped midway. */
struct outcome {
	bool finished;
	char skipped[128];
};

bool test_quick;
uint64_t test_seed;
unsigned int test_patience = 60;
char **test_arguments;

static struct outcome *outcome;
static struct test *tests;
static struct globs wanted, unwanted;
static __thread const char *marked_file;
static __thread int marked_line;
static __thread char context[256];

void test_add(int line, const char *name, const char *row_name, test_fn *run, const void *row)
{
	struct test *test = must(malloc(sizeof(*test))), **at = &tests;

	while (*at && (*at)->line <= line)
		at = &(*at)->next;
	*test = (struct test){ .next = *at, .line = line, .run = run, .row = row };
	snprintf(test->name, sizeof(test->name), row_name ? "%s.%s" : "%s", name, row_name);
	*at = test;
}

/* The library's own lines would hide the test's, which says more. */
void test_mark(const char *file, int line)
{
	if (strstr(file, "lib/"))
		return;
	marked_file = file;
	marked_line = line;
}

void test_context(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(context, sizeof(context), format, args);
	va_end(args);
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tap_note(format, args);
	va_end(args);
}

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	tap_note(format, args);
	va_end(args);
	if (marked_file)
		note("at or after %s:%d, seed %llu%s%s", marked_file, marked_line,
		     (unsigned long long)test_seed, *context ? ", " : "", context);
	exit(EXIT_FAILURE);
}

void skip(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(outcome->skipped, sizeof(outcome->skipped), format, args);
	va_end(args);
	outcome->finished = true;
	exit(EXIT_SUCCESS);
}

void test_compare(bool holds, const char *text, long long left, long long right)
{
	if (!holds)
		fail("not so: %s, with %lld (%#llx) and %lld (%#llx)", text, left, left, right,
		     right);
}

void test_call(const char *file, int line, const char *text, int result)
{
	test_mark(file, line);
	if (result)
		fail("%s: %s", text, strerror(result == -1 ? errno : abs(result)));
}

uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

void wait_turn(struct wait *wait, const char *what)
{
	if (!wait->turns++)
		wait->deadline = now_ns() + test_patience * 1000000000ULL;
	else if (now_ns() > wait->deadline)
		fail("waited %u s for %s", test_patience, what);

	if (wait->turns < 8)
		sched_yield();
	else
		usleep(wait->turns < 64 ? 100 : 1000);
}

/* SplitMix64: every state is a good seed. */
uint64_t random_next(uint64_t *state)
{
	uint64_t x = *state += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

uint64_t random_below(uint64_t limit)
{
	static __thread uint64_t draws;
	uint64_t state = (test_seed << 32) + draws++;

	return random_next(&state) % limit;
}

static bool matches(const struct globs *globs, const char *name)
{
	for (size_t i = 0; i < globs->count; i++)
		if (!fnmatch(globs->glob[i], name, 0))
			return true;
	return false;
}

static bool chosen(const struct test *test)
{
	return (!wanted.count || matches(&wanted, test->name)) && !matches(&unwanted, test->name);
}

/* A name that is mistyped would otherwise leave its test out unnoticed. */
static unsigned int count_chosen(void)
{
	unsigned int count = 0;

	for (size_t i = 0; i < wanted.count; i++) {
		const struct test *test = tests;

		while (test && fnmatch(wanted.glob[i], test->name, 0))
			test = test->next;
		if (!test)
			fail("no test matches %s", wanted.glob[i]);
	}
	for (const struct test *test = tests; test; test = test->next)
		count += chosen(test);
	return count;
}

static bool parse_options(int argc, char **argv)
{
	const char *seed = getenv("ZROCE_SEED");
	int option;

	test_seed = seed ? strtoull(seed, NULL, 0) : (uint32_t)now_ns();
	while ((option = getopt(argc, argv, "+qs:p:t:x:")) != -1) {
		struct globs *globs = option == 't' ? &wanted : &unwanted;

		if (option == 'q')
			test_quick = true;
		else if (option == 's')
			test_seed = strtoull(optarg, NULL, 0);
		else if (option == 'p')
			test_patience = strtoul(optarg, NULL, 0);
		else if (option != '?' && globs->count < MAX_GLOBS)
			globs->glob[globs->count++] = optarg;
		else
			return false;
	}
	return true;
}

static void run_test(const struct test *test, const char *a, const char *b)
{
	pid_t child;
	int status;

	*outcome = (struct outcome){};
	child = fork();
	if (!child) {
		struct endpoint *first = a ? endpoint_open(a) : NULL;

		test->run(first, b ? endpoint_open(b) : NULL, test->row);
		outcome->finished = true;
		exit(EXIT_SUCCESS);
	}
	expect(child > 0 && waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status))
		note("%s, seed %llu", strsignal(WTERMSIG(status)), (unsigned long long)test_seed);
	else if (!status && !outcome->finished)
		note("it exited before its end");

	if (!status && *outcome->skipped)
		tap_skip(test->name, outcome->skipped);
	else
		tap_result(!status && outcome->finished, test->name);
}

int run_tests(int argc, char **argv)
{
	const char *a, *b;

	if (!parse_options(argc, argv)) {
		fprintf(stderr, "usage: %s [-q] [-s SEED] [-p SECONDS] [-t GLOB] [-x GLOB] A [B]\n",
			argv[0]);
		return 2;
	}
	a = optind < argc ? argv[optind++] : NULL;
	b = optind < argc ? argv[optind++] : a;
	test_arguments = argv + optind;

	/* Load the providers once, not in every child. */
	if (a)
		must(ibv_get_device_list(NULL));

	outcome = mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
		       -1, 0);
	expect(outcome != MAP_FAILED);

	tap_plan(count_chosen());
	for (const struct test *test = tests; test; test = test->next)
		if (chosen(test))
			run_test(test, a, b);
	return tap_status();
}
