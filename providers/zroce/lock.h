/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
#ifndef ZROCE_LOCK_H
#define ZROCE_LOCK_H

#include <sched.h>
#include <stdbool.h>

/*
 * A ring's lock. It is never taken under a thread domain. A waiter yields: the
 * CPU is also the NIC, so the holder may well be waiting for this very CPU.
 */
struct zroce_lock {
	bool needed;
	bool held;
};

static __attribute__((cold, noinline, unused)) void zroce_lock_contended(struct zroce_lock *lock)
{
	while (__atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE))
		sched_yield();
}

static inline void zroce_lock(struct zroce_lock *lock)
{
	if (lock->needed && __atomic_exchange_n(&lock->held, true, __ATOMIC_ACQUIRE))
		zroce_lock_contended(lock);
}

static inline void zroce_unlock(struct zroce_lock *lock)
{
	__atomic_store_n(&lock->held, false, __ATOMIC_RELEASE);
}

#endif
