// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The driver's poller, without a thread for each device: the NIC's one thread makes its passes. */
#include "poller.h"

#define kthread_run(function, ...)	((void)(function), (struct task_struct *)NULL)
#define kthread_stop			sim_ignore
#define kthread_should_stop()		true
#define usleep_range_state		sim_ignore
#define mutex_lock			sim_ignore
#define mutex_unlock			sim_ignore

/* The simulator has stubs by these names. */
#define zroce_poller_init		nic_poller_init
#define zroce_poller_add		nic_poller_add
#define zroce_poller_remove		nic_poller_remove
#include "transport/poller.c"

bool nic_poll(struct zroce_poller *poller)
{
	return poll_once(poller);
}
