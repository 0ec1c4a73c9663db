/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* Memory that user space may map, and the commands that tell it how. */
#ifndef ZROCE_VERBS_MAPPING_H
#define ZROCE_VERBS_MAPPING_H

#include <rdma/uverbs_ioctl.h>

#include "queue/ring.h"

struct zroce_context {
	struct ib_ucontext ibcontext;
	struct zroce_doorbell *doorbell;
	struct zroce_coalescers *coalescers;	/* with an ABI that has no doorbell file */
};

#define to_zcontext(ucontext) container_of(ucontext, struct zroce_context, ibcontext)
#define zroce_context_of(udata) rdma_udata_to_drv_context(udata, struct zroce_context, ibcontext)

struct zroce_mapping {
	struct rdma_user_mmap_entry entry;	/* unused by a kernel consumer */
	void *memory;
	size_t size;
};

/* A CQ's or an SRQ's memory, and that of a resize that has been prepared. */
struct zroce_resizable {
	struct mutex lock;		/* serialises resizes */
	struct zroce_mapping *mapping;
	struct zroce_mapping *prepared;
	struct zroce_ring prepared_ring;
};

/* Makes the queue that owns @memory use the ring @to. */
typedef int zroce_move_fn(struct zroce_resizable *memory, const struct zroce_ring *to);

struct zroce_mapping *zroce_mapping_create(struct zroce_context *context, size_t size);
void zroce_mapping_destroy(struct zroce_mapping *mapping);
struct zroce_mmap_info zroce_mapping_info(const struct zroce_mapping *mapping);
struct zroce_ring_info zroce_ring_info(const struct zroce_mapping *mapping,
				       const struct zroce_ring *ring);

int zroce_resizable_create(struct zroce_resizable *memory, struct zroce_ring *ring,
			   struct ib_udata *udata);
void zroce_resizable_destroy(struct zroce_resizable *memory, const struct zroce_ring *ring);
int zroce_resizable_step(struct zroce_resizable *memory, struct zroce_ring shape,
			 struct ib_udata *udata, zroce_move_fn *move);

int zroce_read_command(void *command, size_t size, struct ib_udata *udata);
int zroce_respond(struct ib_udata *udata, const void *response, size_t size);

#endif
