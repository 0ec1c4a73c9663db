/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/*
 * The simulator's build of the driver as a NIC: one thread runs it in real time, for a ring
 * of hosts. All that it shares is ordinary memory. Any failure ends the program.
 */
#ifndef NIC_H
#define NIC_H

#include <stddef.h>
#include <infiniband/zrocedv_accel.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The indices of a host's counters. Nothing is attached to the last. */
enum { NIC_SENT, NIC_ARRIVED, NIC_GATE };

/* A host, with a polled RC QP to the next. */
struct nic_host {
	struct zrocedv_wq sq, rq;
	struct zrocedv_cq cq;
	struct zroce_counter *counters;
	void *memory;			/* registered, at this address */
	__u32 key;
};

/* Call this once. Each host gets @size bytes and a ring of @depth. */
void nic_start(struct nic_host *hosts, int count, size_t size, __u32 depth);

/* Stops the thread if it runs, and fails unless the requests really left as packets. */
void nic_stop(void);

#ifdef __cplusplus
}
#endif

#endif
