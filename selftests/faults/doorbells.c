// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A list of deferred doorbells is mapped, so it may hold anything. */
#include <infiniband/zrocedv.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "../lib/test.h"

#define LISTS_SIZE (ZROCE_DOORBELL_LISTS * sizeof(struct zroce_doorbell_list))

static atomic_bool done;

/* That of endpoint a, which was opened first. */
static int doorbell_fd(void)
{
	return atoi(shell("find /proc/%d/fd -lname '*zroce-doorbell*' -printf '%%f\\n' | sort -n",
			  getpid()));
}

static void *map_lists(size_t size, int flags, off_t offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, flags, doorbell_fd(), offset);
}

TEST(only_the_lists_can_be_mapped_or_named)
{
	expect(map_lists(LISTS_SIZE, MAP_SHARED, 0) != MAP_FAILED);
	expect(map_lists(2 * getpagesize(), MAP_SHARED, 0) == MAP_FAILED);
	expect(map_lists(LISTS_SIZE, MAP_SHARED, getpagesize()) == MAP_FAILED);
	expect(map_lists(LISTS_SIZE, MAP_PRIVATE, 0) == MAP_FAILED);
	expect(ioctl(doorbell_fd(), ZROCE_IOCTL_FLUSH_DOORBELLS,
		     ZROCE_DOORBELL_LISTS << ZROCE_DOORBELL_LIST_SHIFT));
	expect(ioctl(doorbell_fd(), ZROCE_IOCTL_DOORBELL_MORE, 99999));
}

/* Return: its number. The slot is all zeros, which is an empty WRITE. */
static uint32_t post_without_ringing(struct qp *qp)
{
	struct zrocedv_wq sq, rq;

	ok(zrocedv_query_qp(qp->qp, &sq, &rq));
	sq.control->tail++;
	return qp->qp->qp_num;
}

TEST(another_context_is_not_rung)
{
	struct qp *own = qp_pair(a, b), *other = qp_pair(endpoint_open(a->device), b);
	struct zroce_doorbell_list *list = map_lists(LISTS_SIZE, MAP_SHARED, 0);
	uint64_t writes = counter(b, "rx_write_requests");

	list->qpn[0] = post_without_ringing(other);
	list->qpn[1] = post_without_ringing(own);
	ok(ioctl(doorbell_fd(), ZROCE_IOCTL_FLUSH_DOORBELLS, 0));
	expect_send_works(own, 1);
	expect_eq(counter(b, "rx_write_requests") - writes, 1);
	expect_zero(list->qpn, sizeof(list->qpn));
}

static void *scribble(void *lists)
{
	uint64_t state = test_seed;

	while (!done) {
		uint64_t noise = random_next(&state);

		((volatile uint32_t *)lists)[noise % (LISTS_SIZE / 4)] = noise >> (32 + noise % 31);
	}
	return NULL;
}

/* The scribbler may lose its own doorbells, which is why this rings once more. */
TEST(noise_harms_nothing)
{
	struct qp *qp = qp_pair(a, b), *bystander = qp_pair(endpoint_open(a->device), b);
	pthread_t thread;

	ok(pthread_create(&thread, NULL, scribble, map_lists(LISTS_SIZE, MAP_SHARED, 0)));
	for (int round = 0; round < (test_quick ? 30 : 300); round++) {
		for (int i = 0; i < 16; i++)
			post(qp, .opcode = IBV_WR_RDMA_WRITE, .length = 8, .quiet = i < 15);
		ok(zrocedv_notify_qp(qp->qp));
		expect_wc(qp->send_cq, 0, IBV_WC_SUCCESS);
		expect_send_works(bystander, 100);
	}
	done = true;
	ok(pthread_join(thread, NULL));
}

int main(int argc, char **argv)
{
	return run_tests(argc, argv);
}
