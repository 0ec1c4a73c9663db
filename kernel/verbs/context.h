/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A process's handle on the device. */
#ifndef ZROCE_VERBS_CONTEXT_H
#define ZROCE_VERBS_CONTEXT_H

#include "verbs/objects.h"

/* Behind the doorbell fd, which ib_core knows nothing of, and which may outlive the device. */
struct zroce_doorbell {
	struct kref ref;
	struct zroce_device *dev;	/* its memory is held, no more */
	struct zroce_counters counters;	/* also what marks a QP as this context's */

	struct mutex lock;		/* guards the two below */
	struct ib_ucontext *ucontext;	/* NULL once it has gone */
	struct zroce_mapping *counter_memory;
};

#endif
