/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the transport knows of a device. */
#ifndef ZROCE_TRANSPORT_NIC_H
#define ZROCE_TRANSPORT_NIC_H

#include <linux/mutex.h>
#include <linux/xarray.h>

#include "memory/region.h"
#include "wire/route.h"

/* Spinning on the doorbell words of the QPs that asked for it. */
struct zroce_poller {
	struct mutex membership;	/* serialises starting and stopping the thread */
	struct task_struct *thread;
	struct mutex lock;		/* guards qps, and is held for a pass over them */
	struct list_head qps;
};

/* An address handle. It does not change, and is freed after a grace period. */
struct zroce_destination {
	struct zroce_path path;
	const struct ib_pd *pd;
	bool local;			/* the address is this device's own */
	struct rcu_head rcu;
};

struct zroce_nic {
	struct zroce_port port;
	u32 mtu;			/* the port's, in bytes */
	struct workqueue_struct *workqueue;
	atomic64_t last_id;		/* of QPs and their revisions: never reused */
	struct xarray destinations;

	struct mutex groups_lock;	/* guards changes to groups */
	struct list_head groups;	/* RCU */
	unsigned int nr_groups;

	struct zroce_poller poller;
	atomic_long_t held_bytes;	/* of early packets, in all QPs */
	atomic64_t cap_free_at;		/* the pacer of max_rate_mbps */

	struct zroce_table keys;
	struct zroce_table qps;
};

#endif
