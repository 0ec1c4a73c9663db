// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Running page faults as work items. Each has a thread to itself while it sleeps,
 * so a slow one holds up only its own pager. Nothing waits for one to end but the
 * module's removal: a pager that is reset just leaves its fault behind.
 */
#include <linux/slab.h>
#include <linux/workqueue.h>

#include "memory/pager.h"

/* What one fault brings in, at most. */
#define MAX_FAULT		SZ_256K
/* Longer than the longest RNR wait. After it the process may well have mapped the page. */
#define FAILURE_LIFETIME_NS	NSEC_PER_SEC

struct zroce_fault {
	struct work_struct work;
	struct zroce_pages wanted;	/* with a reference to the mirror */
	struct zroce_pager *pager;	/* NULL if nobody is waiting */
	u32 psn;
};

static struct workqueue_struct *fault_queue;
/* Guards what links faults and pagers, and pagers' states. Only the run queue's lock is inside. */
static DEFINE_SPINLOCK(fault_lock);

int zroce_pagers_init(void)
{
	/* Bound, so that the QP goes on from the same CPU, and its packets keep their order. */
	fault_queue = alloc_workqueue("zroce_fault", WQ_PERCPU | WQ_CPU_INTENSIVE, WQ_MAX_ACTIVE);
	return fault_queue ? 0 : -ENOMEM;
}

void zroce_pagers_exit(void)
{
	destroy_workqueue(fault_queue);
}

static void run_fault(struct work_struct *work)
{
	struct zroce_fault *fault = container_of(work, struct zroce_fault, work);
	bool found = zroce_mirror_fill(&fault->wanted);
	struct zroce_pager *pager;

	spin_lock_bh(&fault_lock);
	pager = fault->pager;
	if (pager) {
		pager->fault = NULL;
		pager->failed_at = ktime_get_ns();
		/* If the owner has come to need another page, it will ask for that again. */
		WRITE_ONCE(pager->state, found || pager->psn != fault->psn ? ZROCE_PAGER_DONE :
									     ZROCE_PAGER_FAILED);
		pager->wake(pager);
	}
	spin_unlock_bh(&fault_lock);
	zroce_mirror_put(fault->wanted.mirror);
	kfree(fault);
}

static struct zroce_fault *create_fault(const struct zroce_pages *wanted, gfp_t gfp)
{
	struct zroce_fault *fault = ZROCE_HAVE_PAGING ? kzalloc(sizeof(*fault), gfp) : NULL;

	if (fault) {
		INIT_WORK(&fault->work, run_fault);
		fault->wanted = *wanted;
		zroce_mirror_get(wanted->mirror);
	}
	return fault;
}

/* Start to bring pages in, for nobody in particular. */
int zroce_prefetch(const struct zroce_pages *wanted)
{
	struct zroce_fault *fault = create_fault(wanted, GFP_KERNEL_ACCOUNT);

	if (!fault)
		return -ENOMEM;
	queue_work(fault_queue, &fault->work);
	return 0;
}

/*
 * @at is open at an absent page, and up to @length bytes are needed from there on.
 * Return: false if the pager is still busy with an earlier fault.
 */
bool zroce_pager_fetch(struct zroce_pager *pager, const struct zroce_cursor *at, u32 length,
		       u32 psn)
{
	struct zroce_pages wanted = {
		.mirror = at->region->extent.mirror,
		.position = at->position,
		.length = clamp_t(u32, min(length, at->beyond), 1, MAX_FAULT),
		.write = at->access & ZROCE_WRITE_ACCESS,
	};
	bool idle;

	spin_lock(&fault_lock);
	pager->psn = psn;
	idle = !pager->fault;
	if (idle) {
		pager->fault = create_fault(&wanted, GFP_ATOMIC | __GFP_NOWARN);
		WRITE_ONCE(pager->state, pager->fault ? ZROCE_PAGER_BUSY : ZROCE_PAGER_IDLE);
		if (pager->fault) {
			pager->began_at = ktime_get_ns();
			pager->fault->pager = pager;
			pager->fault->psn = psn;
			queue_work(fault_queue, &pager->fault->work);
		} else {
			pager->wake(pager);
		}
	}
	spin_unlock(&fault_lock);
	return idle;
}

enum zroce_pager_state zroce_pager_state(struct zroce_pager *pager)
{
	enum zroce_pager_state state;

	spin_lock(&fault_lock);
	state = pager->state;
	if (state == ZROCE_PAGER_FAILED && ktime_get_ns() - pager->failed_at > FAILURE_LIFETIME_NS)
		state = ZROCE_PAGER_DONE;
	if (state == ZROCE_PAGER_DONE)
		WRITE_ONCE(pager->state, ZROCE_PAGER_IDLE);
	spin_unlock(&fault_lock);
	return state;
}

/* Once this returns, no wake-up is under way or to come. */
void zroce_pager_reset(struct zroce_pager *pager)
{
	spin_lock(&fault_lock);
	if (pager->fault)
		pager->fault->pager = NULL;
	pager->fault = NULL;
	WRITE_ONCE(pager->state, ZROCE_PAGER_IDLE);
	spin_unlock(&fault_lock);
}
