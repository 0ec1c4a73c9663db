// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The poster against a simple model, in seeded interleavings. Each logical thread is a
 * coroutine that gives way before every atomic access. Accesses are never reordered.
 */
#include <sys/mman.h>
#include <ucontext.h>

#include "../lib/test.h"

static void before_access(const void *word, bool read_modify_write);

#define __atomic_load_n(word, order)		(before_access(word, false), *(word))
#define __atomic_store_n(word, value, order)	(before_access(word, false), *(word) = (value))
#define __atomic_fetch_add(word, value, order) \
	(before_access(word, true), (*(word) += (value)) - (value))
#include <infiniband/zrocedv_accel.h>

#define STACK_SIZE	(32 * KIB)
#define MAX_THREADS	16000
#define MAX_POSTS	(64 * KIB)
#define MAX_SLOTS	1024

struct shape {
	uint32_t threads;
	uint32_t resident;		/* no other thread starts until one of these ends */
	uint32_t slots;
	uint32_t rounds;		/* reservations by each thread */
	uint32_t longest;		/* reservation */
	uint32_t dies_after;		/* requests; 0 for never */
};

struct thread {
	ucontext_t context;
	uint32_t index, count;
	bool asleep;			/* it got AGAIN, and the ring has no room for it */
	bool ended;
};

/* The model of one request. */
struct post {
	struct thread *owner;
	bool published;
	bool last;			/* of its reservation */
};

static struct thread threads[MAX_THREADS], *running;
static ucontext_t scheduler;
static char *stacks;

static struct world {
	struct shape shape;
	struct zroce_wq_control control;
	uint64_t slots[MAX_SLOTS];
	struct zrocedv_poster *poster;
	struct post posts[MAX_POSTS];
	struct thread *awake[MAX_THREADS];
	uint32_t nr_awake, started, ended;
	uint32_t first;			/* the index of posts[0] */
	uint32_t reserved;
	uint32_t gapless;		/* all posts before this one have been published */
	uint32_t publishing;		/* threads in that call now */
	uint32_t seen_tail;
} world;

static void give_way(void)
{
	swapcontext(&running->context, &scheduler);
}

static void before_access(const void *word, bool read_modify_write)
{
	if (!running)
		return;
	/* The ring is across the bus, where atomics may not work. */
	expect(!read_modify_write || (uintptr_t)word - (uintptr_t)world.poster <
				     sizeof(*world.poster));
	/* However many wait for room, only the first of them reads across it. */
	if (word == &world.control.head || word == &world.control.flags)
		expect_that(world.poster->limit - running->index, <, running->count);
	give_way();
}

static struct post *post_at(uint32_t index)
{
	expect_that(index - world.first, <, MAX_POSTS);
	return &world.posts[index - world.first];
}

static bool fits(const struct thread *thread)
{
	return thread->index + thread->count - world.control.head <= world.shape.slots;
}

static bool dead(void)
{
	return world.control.flags & ZROCE_RING_DEAD;
}

static bool post_once(struct thread *me)
{
	enum zrocedv_result result;

	me->count = 1 + random_below(world.shape.longest);
	expect_eq(zrocedv_poster_reserve(world.poster, me->count, &me->index), ZROCEDV_OK);
	expect_eq(me->index, world.first + world.reserved);
	world.reserved += me->count;
	for (uint32_t i = 0; i < me->count; i++)
		*post_at(me->index + i) = (struct post){ me, false, i == me->count - 1 };

	while ((result = zrocedv_poster_room(world.poster, me->index, me->count)) ==
	       ZROCEDV_AGAIN) {
		me->asleep = !fits(me) && !dead();
		give_way();
	}
	expect(result == ZROCEDV_OK ? fits(me) : dead());
	if (result)
		return false;

	for (uint32_t i = 0; i < me->count; i++) {
		if (!random_below(me->count))
			give_way();
		*(uint64_t *)zrocedv_wq_slot(&world.poster->wq, me->index + i) = me->index + i;
	}
	for (uint32_t i = 0; i < me->count; i++)
		post_at(me->index + i)->published = true;
	world.publishing++;
	zrocedv_poster_publish(world.poster, me->index, me->count);
	world.publishing--;
	return true;
}

static void run_thread(void)
{
	for (uint32_t round = 0; round < world.shape.rounds && post_once(running); round++)
		;
	running->ended = true;
}

static void wake(struct thread *thread)
{
	if (!thread || !thread->asleep)
		return;
	thread->asleep = false;
	world.awake[world.nr_awake++] = thread;
}

static void start_thread(void)
{
	struct thread *thread = &threads[world.started];

	*thread = (struct thread){ .asleep = true };
	getcontext(&thread->context);
	thread->context.uc_stack.ss_sp = stacks + (size_t)world.started++ * STACK_SIZE;
	thread->context.uc_stack.ss_size = STACK_SIZE;
	thread->context.uc_link = &scheduler;
	makecontext(&thread->context, run_thread, 0);
	wake(thread);
}

/* The doorbell word moves forward by whole reservations, and is never left behind. */
static void check_tail(void)
{
	uint32_t tail = world.control.tail - world.first;

	while (world.posts[world.gapless].published)
		world.gapless++;
	expect_that(tail, >=, world.seen_tail);
	expect_that(tail, <=, world.gapless);
	expect(!tail || world.posts[tail - 1].last);
	if (!world.publishing) {
		expect_eq(tail, world.gapless);
		expect_eq(world.control.claimed, world.control.tail);
	}
	world.seen_tail = tail;
}

static void step_thread(uint32_t place, uint32_t steps)
{
	struct thread *thread = world.awake[place];

	for (running = thread; steps-- && !thread->asleep && !thread->ended; check_tail())
		swapcontext(&scheduler, &thread->context);
	running = NULL;
	world.ended += thread->ended;
	if (thread->asleep || thread->ended)
		world.awake[place] = world.awake[--world.nr_awake];
}

static void step_driver(uint32_t requests)
{
	struct zroce_wq_control *control = &world.control;

	while (requests-- && control->head != control->tail && !dead()) {
		uint64_t *slot = &world.slots[control->head % world.shape.slots];

		expect_eq(*slot, control->head);
		*slot = UINT64_MAX;
		wake(post_at(control->head++ + world.shape.slots)->owner);
		if (control->head - world.first == world.shape.dies_after) {
			control->flags = ZROCE_RING_DEAD;
			for (uint32_t i = 0; i < world.started; i++)
				wake(&threads[i]);
		}
	}
}

static void set_up(struct shape shape)
{
	struct zrocedv_wq wq = { &world.control, world.slots, sizeof(*world.slots), shape.slots };
	uint32_t first = -random_below(shape.threads * shape.rounds);

	if (!stacks)
		stacks = mmap(NULL, MAX_THREADS * STACK_SIZE, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	expect(stacks != MAP_FAILED);
	free(world.poster);
	memset(&world, 0, sizeof(world));
	world.shape = shape;
	world.first = first;
	world.control = (struct zroce_wq_control){ .tail = first, .claimed = first, .head = first };
	world.poster = memset(must(malloc(zrocedv_poster_size(&wq))), 1, zrocedv_poster_size(&wq));
	zrocedv_poster_init(world.poster, &wq);
}

static void run(struct shape shape)
{
	uint64_t turns_left = 100000 + 2000ULL * shape.threads * shape.rounds;
	uint32_t burst = 1 << random_below(5), driver_odds = 2 << random_below(5);

	set_up(shape);
	while (world.ended < shape.threads) {
		expect(turns_left--);
		while (world.started < shape.threads &&
		       world.started - world.ended < shape.resident)
			start_thread();
		if (!random_below(16))
			wake(&threads[random_below(world.started)]);
		if (!world.nr_awake || !random_below(driver_odds))
			step_driver(1 + random_below(shape.longest));
		else
			step_thread(random_below(world.nr_awake), 1 + random_below(burst));
	}
	step_driver(shape.slots);
	expect(dead() || world.control.head == world.first + world.reserved);
}

TEST(a_few_threads_on_a_small_ring)
{
	for (int i = 0; i < 1500; i++) {
		struct shape shape = {
			.threads = 1 + random_below(12),
			.resident = 1 + random_below(12),
			.slots = 1 << random_below(5),
			.rounds = 1 + random_below(6),
			.dies_after = random_below(4) ? 0 : random_below(20),
		};

		shape.longest = 1 + random_below(shape.slots);
		test_context("world %d", i);
		run(shape);
	}
}

static const struct crowd {
	const char *name;
	struct shape shape;
} crowds[] = {
	{ "all_at_once", { MAX_THREADS, MAX_THREADS, 64, 1, 3, 0 } },
	{ "one_slot", { MAX_THREADS, MAX_THREADS, 1, 1, 1, 0 } },
	{ "few_resident", { MAX_THREADS, 100, 16, 1, 3, 0 } },
	{ "one_resident", { MAX_THREADS, 1, 1024, 1, 3, 0 } },
	{ "device_dies", { MAX_THREADS, MAX_THREADS, 256, 1, 3, 5000 } },
};

TEST_EACH(sixteen_thousand_threads, crowds)
{
	run(row->shape);
}

TEST(an_impossible_reservation_takes_nothing)
{
	uint32_t index;

	set_up((struct shape){ 1, 1, 8, 1, 1, 0 });
	expect_eq(zrocedv_poster_reserve(world.poster, 0, &index), ZROCEDV_INVALID);
	expect_eq(zrocedv_poster_reserve(world.poster, 9, &index), ZROCEDV_INVALID);
	expect_eq(zrocedv_poster_reserve(world.poster, 8, &index), ZROCEDV_OK);
	expect_eq(index, world.first);
}

TEST(publishing_does_not_wait_for_an_earlier_reservation)
{
	uint32_t early, late;

	set_up((struct shape){ 1, 1, 8, 1, 1, 0 });
	ok(zrocedv_poster_reserve(world.poster, 3, &early));
	ok(zrocedv_poster_reserve(world.poster, 5, &late));
	ok(zrocedv_poster_room(world.poster, early, 3));
	ok(zrocedv_poster_room(world.poster, late, 5));
	zrocedv_poster_publish(world.poster, late, 5);
	expect_eq(world.control.tail, early);
	zrocedv_poster_publish(world.poster, early, 3);
	expect_eq(world.control.tail, late + 5);
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
