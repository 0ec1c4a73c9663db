/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The simulator's shim, with real ordering where the driver meets a ring, a counter
 * or a buffer. The driver still has one thread, but now the application has others.
 */
#ifndef NIC_ORDERING_H
#define NIC_ORDERING_H

#include "../../sim/shim/rdma.h"

#undef barrier
#undef READ_ONCE
#undef WRITE_ONCE
#undef smp_load_acquire
#undef smp_store_release
#undef atomic64_read_acquire
#undef atomic64_set_release
#undef atomic64_inc_return

/* The shim defines each of the kernel's barriers as this one. */
#define barrier()			__atomic_thread_fence(__ATOMIC_SEQ_CST)
#define READ_ONCE(x)			(*(const volatile typeof(x) *)&(x))
#define WRITE_ONCE(x, value)		(*(volatile typeof(x) *)&(x) = (value))
/* These pair with the loads and stores of zrocedv_accel.h. */
#define smp_load_acquire(p)		__atomic_load_n(p, __ATOMIC_ACQUIRE)
#define smp_store_release(p, v)		__atomic_store_n(p, v, __ATOMIC_RELEASE) /* likewise */
#define atomic64_read_acquire(a)	__atomic_load_n(&(a)->value, __ATOMIC_ACQUIRE)
#define atomic64_set_release(a, n)	__atomic_store_n(&(a)->value, n, __ATOMIC_RELEASE)
#define atomic64_inc_return(a)		__atomic_add_fetch(&(a)->value, 1, __ATOMIC_SEQ_CST)

#endif
