// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Device memory, which is mapped, so that a copy makes no system call. */
#include <string.h>

#include "zroce.h"

struct zroce_dm {
	struct verbs_dm verbs;
	struct zroce_mapping mapping;
	size_t length;
};

#define to_zdm(dm)	((struct zroce_dm *)(dm))

/* Return: NULL for a bad range. ConnectX takes only whole words, so programs must expect that. */
static void *place_of(const struct zroce_dm *dm, uint64_t offset, size_t length)
{
	if ((offset | length) % sizeof(uint32_t) || offset > dm->length ||
	    length > dm->length - offset)
		return NULL;
	return dm->mapping.address + offset;
}

static int copy_to_dm(struct ibv_dm *dm, uint64_t offset, const void *from, size_t length)
{
	void *to = place_of(to_zdm(dm), offset, length);

	if (!to)
		return EINVAL;
	memcpy(to, from, length);
	return 0;
}

static int copy_from_dm(void *to, struct ibv_dm *dm, uint64_t offset, size_t length)
{
	const void *from = place_of(to_zdm(dm), offset, length);

	if (!from)
		return EINVAL;
	memcpy(to, from, length);
	return 0;
}

static int map_dm(struct ibv_context *context, struct zroce_dm *dm)
{
	struct zroce_dm_info info = {};
	int err = zroce_query_dm(context, dm->verbs.handle, &info);

	dm->length = info.length;
	dm->verbs.dm.context = context;
	dm->verbs.dm.comp_mask = IBV_DM_MASK_HANDLE;
	dm->verbs.dm.handle = dm->verbs.handle;
	dm->verbs.dm.memcpy_to_dm = copy_to_dm;
	dm->verbs.dm.memcpy_from_dm = copy_from_dm;
	return err ?: zroce_map(context, &info.mmap, &dm->mapping);
}

static struct ibv_dm *alloc_dm(struct ibv_context *context, struct ibv_alloc_dm_attr *attr)
{
	struct zroce_dm *dm;
	int err;

	if (attr->comp_mask)
		return zroce_fail(NULL, EINVAL);
	dm = calloc(1, sizeof(*dm));
	if (!dm)
		return NULL;
	err = ibv_cmd_alloc_dm(context, attr, &dm->verbs, NULL);
	if (err)
		return zroce_fail(dm, err);
	err = map_dm(context, dm);
	if (err)
		ibv_cmd_free_dm(&dm->verbs);
	return err ? zroce_fail(dm, err) : &dm->verbs.dm;
}

static struct ibv_dm *import_dm(struct ibv_context *context, uint32_t handle)
{
	struct zroce_dm *dm = calloc(1, sizeof(*dm));
	int err;

	if (!dm)
		return NULL;
	dm->verbs.handle = handle;
	err = map_dm(context, dm);
	return err ? zroce_fail(dm, err) : &dm->verbs.dm;
}

static void unimport_dm(struct ibv_dm *dm)
{
	zroce_unmap(&to_zdm(dm)->mapping);
	free(dm);
}

static int free_dm(struct ibv_dm *dm)
{
	int err = ibv_cmd_free_dm(&to_zdm(dm)->verbs);

	if (!err)
		unimport_dm(dm);
	return err;
}

static struct ibv_mr *reg_dm_mr(struct ibv_pd *pd, struct ibv_dm *dm, uint64_t offset,
				size_t length, unsigned int access)
{
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	int err;

	if (!mr)
		return NULL;
	err = ibv_cmd_reg_dm_mr(pd, &to_zdm(dm)->verbs, offset, length, access, mr, NULL);
	return err ? zroce_fail(mr, err) : &mr->ibv_mr;
}

const struct verbs_context_ops zroce_dm_ops = {
	.alloc_dm = alloc_dm,
	.free_dm = free_dm,
	.import_dm = import_dm,
	.reg_dm_mr = reg_dm_mr,
	.unimport_dm = unimport_dm,
};
