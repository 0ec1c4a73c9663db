// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The accelerator's header against a model of the driver, in plain memory and with real threads. */
#include <pthread.h>
#include <sched.h>

#include "accel.h"

#define SLOTS		8
#define SLOT_SIZE	128
#define THREADS		4
#define EACH		4000
#define FIRST		(UINT32_MAX - 1000)	/* so that the indices wrap */

static struct zroce_wq_control wq_control;
static struct zroce_cq_control cq_control;
static uint64_t wq_slots[SLOTS * SLOT_SIZE / sizeof(uint64_t)];
static struct zroce_cqe cq_slots[SLOTS];
static const struct zrocedv_wq wq = { &wq_control, wq_slots, SLOT_SIZE, SLOTS };
static const struct zrocedv_cq cq = { &cq_control, cq_slots, sizeof(*cq_slots), SLOTS };
static uint8_t times_seen[THREADS * EACH];

static uint32_t load(const uint32_t *word)
{
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static void start_threads(pthread_t *threads, void *(*run)(void *))
{
	for (uintptr_t i = 0; i < THREADS; i++)
		ok(pthread_create(&threads[i], NULL, run, (void *)i));
}

static void join_threads(pthread_t *threads)
{
	for (int i = 0; i < THREADS; i++)
		ok(pthread_join(threads[i], NULL));
}

static void *produce(void *arg)
{
	uint64_t thread = (uintptr_t)arg, random = test_seed + thread;
	uint32_t count, index;

	for (uint32_t sent = 0; sent < EACH; sent += count) {
		count = sent + 3 < EACH ? 1 + random_next(&random) % 3 : 1;
		wait_until(!zrocedv_wq_reserve(&wq, count, &index));
		for (uint32_t i = 0; i < count; i++) {
			struct zroce_sge sge = { .addr = sent + i };

			if (random_next(&random) % 8 == 0)
				sched_yield();
			zrocedv_prep_send(zrocedv_wq_slot(&wq, index + i), thread, 0, &sge);
		}
		wait_until(!zrocedv_wq_ring(&wq, index, count));
	}
	return NULL;
}

TEST(many_producers_publish_whole_requests_in_order)
{
	uint64_t expected[THREADS] = {};
	pthread_t threads[THREADS];

	wq_control = (struct zroce_wq_control){ .tail = FIRST, .claimed = FIRST, .head = FIRST };
	start_threads(threads, produce);
	for (uint32_t head = FIRST; head != FIRST + THREADS * EACH; head++) {
		struct zroce_send_wqe *wqe = (void *)wq_slots + head % SLOTS * SLOT_SIZE;

		wait_until(load(&wq_control.tail) != head);
		expect_that(load(&wq_control.claimed) - head, <=, SLOTS);
		expect(wqe->wr_id < THREADS);
		expect_eq(((struct zroce_sge *)(wqe + 1))->addr, expected[wqe->wr_id]++);
		memset(wqe, 0xff, SLOT_SIZE);
		__atomic_store_n(&wq_control.head, head + 1, __ATOMIC_RELEASE);
	}
	join_threads(threads);
}

static void *consume(void *arg __maybe_unused)
{
	enum zrocedv_result result;
	struct zroce_cqe cqe;

	for (;;) {
		wait_until((result = zrocedv_cq_poll(&cq, &cqe)) != ZROCEDV_AGAIN);
		if (result == ZROCEDV_DEAD)
			return NULL;
		expect_eq(cqe.byte_len, ~(uint32_t)cqe.wr_id);
		__atomic_fetch_add(&times_seen[cqe.wr_id], 1, __ATOMIC_RELAXED);
	}
}

TEST(many_consumers_take_each_completion_once)
{
	pthread_t threads[THREADS];

	cq_control.head = FIRST;
	for (uint32_t index = FIRST - SLOTS; index != FIRST; index++)
		cq_slots[index % SLOTS].phase = index / SLOTS % 2 == 0;
	start_threads(threads, consume);
	for (uint32_t id = 0, tail = FIRST; id < THREADS * EACH; id++, tail++) {
		struct zroce_cqe *cqe = &cq_slots[tail % SLOTS];

		wait_until(tail - load(&cq_control.head) < SLOTS);
		cqe->wr_id = id;
		cqe->byte_len = ~id;
		__atomic_store_n(&cqe->phase, tail / SLOTS % 2 == 0, __ATOMIC_RELEASE);
	}
	__atomic_store_n(&cq_control.flags, ZROCE_RING_DEAD, __ATOMIC_RELEASE);
	join_threads(threads);
	for (int id = 0; id < THREADS * EACH; id++)
		expect_eq(times_seen[id], 1);
}

TEST(a_reservation_fits_or_takes_nothing)
{
	uint32_t first, second;

	expect_eq(zrocedv_wq_reserve(&wq, SLOTS + 1, &first), ZROCEDV_AGAIN);
	expect_eq(zrocedv_wq_reserve(&wq, SLOTS - 1, &first), ZROCEDV_OK);
	expect_eq(zrocedv_wq_reserve(&wq, 2, &second), ZROCEDV_AGAIN);
	expect_eq(zrocedv_wq_reserve(&wq, UINT32_MAX, &second), ZROCEDV_AGAIN);
	expect_eq(zrocedv_wq_reserve(&wq, 1, &second), ZROCEDV_OK);
	expect_eq(zrocedv_wq_ring(&wq, second, 1), ZROCEDV_AGAIN);
	expect_eq(zrocedv_wq_ring(&wq, first, SLOTS - 1), ZROCEDV_OK);
	expect_eq(zrocedv_wq_ring(&wq, second, 1), ZROCEDV_OK);
	expect_eq(wq_control.tail, SLOTS);
}

TEST(a_request_keeps_nothing_of_the_slot)
{
	struct zroce_send_wqe send = { .wr_id = 5, .opcode = ZROCE_WR_SEND };
	struct zroce_recv_wqe recv = { .wr_id = 6 };

	memset(wq_slots, 0xff, sizeof(wq_slots));
	zrocedv_prep_send(wq_slots, 5, 0, NULL);
	expect_same(wq_slots, &send, sizeof(send));
	zrocedv_prep_recv(wq_slots, 6, NULL);
	expect_same(wq_slots, &recv, sizeof(recv));
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
