// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Calling the driver's own uverbs methods. libibverbs' way to do that is in a private header. */
#include <sys/ioctl.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "zroce.h"

/* @handle is NULL for a method of the device. */
static int call(struct ibv_context *context, uint16_t object, uint16_t method,
		const uint32_t *handle, void *resp, uint16_t size)
{
	uint16_t count = handle ? 2 : 1;
	union {
		struct ib_uverbs_ioctl_hdr hdr;
		char room[sizeof(struct ib_uverbs_ioctl_hdr) + 2 * sizeof(struct ib_uverbs_attr)];
	} cmd = { .hdr = {
		.length = sizeof(cmd.hdr) + count * sizeof(*cmd.hdr.attrs),
		.object_id = object,
		.method_id = method,
		.num_attrs = count,
		.driver_id = ZROCE_DRIVER_ID,
	} };

	cmd.hdr.attrs[0] = (struct ib_uverbs_attr){
		.attr_id = ZROCE_ATTR_RESPONSE,
		.len = size,
		.data = (uintptr_t)resp,
	};
	if (handle)
		cmd.hdr.attrs[1] = (struct ib_uverbs_attr){
			.attr_id = ZROCE_ATTR_HANDLE,
			.data = *handle,
		};
	if (!ioctl(context->cmd_fd, RDMA_VERBS_IOCTL, &cmd))
		return 0;
	return errno == EPROTONOSUPPORT ? EOPNOTSUPP : errno;
}

int zroce_open_doorbell(struct ibv_context *context, struct zroce_alloc_context_resp *resp)
{
	return call(context, UVERBS_OBJECT_DEVICE, ZROCE_METHOD_OPEN_DOORBELL, NULL, resp,
		    sizeof(*resp));
}

int zroce_query_dm(struct ibv_context *context, uint32_t handle, struct zroce_dm_info *info)
{
	return call(context, UVERBS_OBJECT_DM, ZROCE_METHOD_QUERY_DM, &handle, info, sizeof(*info));
}
