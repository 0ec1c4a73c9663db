// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <errno.h>
#include <fnmatch.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "endpoint.h"
#include "tap.h"

#define EXIT_SKIP 4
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

bool test_quick;
uint64_t test_seed = 1;
unsigned int test_patience = 60;
char **test_arguments;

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

static void vnote(const char *format, va_list args)
{
	fputs("# ", stdout);
	vprintf(format, args);
	putchar('\n');
}

void note(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vnote(format, args);
	va_end(args);
}

void fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vnote(format, args);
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
	vnote(format, args);
	va_end(args);
	exit(EXIT_SKIP);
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

static bool parse_options(int argc, char **argv)
{
	int option;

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

static bool run_test(const struct test *test, int number, const char *a, const char *b)
{
	pid_t child = fork();
	bool skipped;
	int status;

	if (!child) {
		struct endpoint *first = a ? endpoint_open(a) : NULL;

		test->run(first, b ? endpoint_open(b) : NULL, test->row);
		exit(EXIT_SUCCESS);
	}
	expect(child > 0 && waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status))
		note("%s", strsignal(WTERMSIG(status)));

	skipped = WIFEXITED(status) && WEXITSTATUS(status) == EXIT_SKIP;
	printf("%s %d %s%s\n", status && !skipped ? "not ok" : "ok", number, test->name,
	       skipped ? " # SKIP" : "");
	return !status || skipped;
}

int run_tests(int argc, char **argv)
{
	int count = 0, failures = 0;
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

	setvbuf(stdout, NULL, _IOLBF, 0);
	puts("TAP version 13");
	for (const struct test *test = tests; test; test = test->next)
		if (chosen(test))
			failures += !run_test(test, ++count, a, b);
	if (!count)
		fail("no test matches");
	printf("1..%d\n", count);
	return !!failures;
}
