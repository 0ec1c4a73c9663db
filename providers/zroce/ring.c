// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Mapping the kernel's rings, and moving to a resized one. */
#include <sys/mman.h>

#include "zroce.h"

int zroce_map(struct ibv_context *context, const struct zroce_mmap_info *info,
	      struct zroce_mapping *mapping)
{
	void *address = mmap(NULL, info->size, PROT_READ | PROT_WRITE, MAP_SHARED,
			     context->cmd_fd, info->offset);

	if (address == MAP_FAILED)
		return errno;
	*mapping = (struct zroce_mapping){ .address = address, .size = info->size };
	return 0;
}

void zroce_unmap(struct zroce_mapping *mapping)
{
	munmap(mapping->address, mapping->size);
}

/*
 * Take both steps of a resize, each by @command, with the ring's lock held.
 * After a failure the old mapping is still the one in use.
 */
int zroce_remap(struct ibv_context *context, struct zroce_mapping *mapping,
		struct zroce_ring_info *ring,
		int (*command)(void *arg, const struct zroce_resize_cmd *cmd), void *arg)
{
	struct zroce_queue_resp resp = {};
	struct zroce_resize_cmd cmd = {
		.response = (uintptr_t)&resp,
		.step = ZROCE_RESIZE_PREPARE,
	};
	struct zroce_mapping resized;
	int err;

	if (mapping->exported)
		return errno = EBUSY;
	err = command(arg, &cmd) ?: zroce_map(context, &resp.mmap, &resized);
	if (err)
		return err;

	cmd.step = ZROCE_RESIZE_COMMIT;
	err = command(arg, &cmd);
	if (err) {
		zroce_unmap(&resized);
		return err;
	}
	zroce_unmap(mapping);
	*mapping = resized;
	*ring = resp.ring;
	return 0;
}

struct zrocedv_wq zroce_wq_ring(const struct zroce_mapping *mapping,
				const struct zroce_ring_info *info)
{
	struct zroce_wq_control *control = mapping->address + info->offset;

	return (struct zrocedv_wq){ control, control + 1, info->slot_size, info->slot_count };
}

struct zrocedv_cq zroce_cq_ring(const struct zroce_mapping *mapping,
				const struct zroce_ring_info *info)
{
	struct zroce_cq_control *control = mapping->address + info->offset;
	void *slots = control + 1;

	return (struct zrocedv_cq){ control, slots, info->slot_size, info->slot_count };
}
