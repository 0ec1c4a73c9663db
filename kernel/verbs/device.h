/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A device, as ib_core sees it. */
#ifndef ZROCE_VERBS_DEVICE_H
#define ZROCE_VERBS_DEVICE_H

#include <rdma/ib_verbs.h>

#include "transport/nic.h"

#define ZROCE_PORT		1
#define ZROCE_MAX_WR		32768
#define ZROCE_MAX_CQE		SZ_4M
#define ZROCE_MAX_FAST_PAGES	SZ_4K

enum zroce_object {
	ZROCE_OBJECT_PD,
	ZROCE_OBJECT_AH,
	ZROCE_OBJECT_CQ,
	ZROCE_OBJECT_QP,
	ZROCE_OBJECT_SRQ,
	ZROCE_OBJECT_MR,
	ZROCE_OBJECT_MW,
	ZROCE_NR_OBJECTS
};

struct zroce_device {
	struct ib_device ibdev;
	struct zroce_nic nic;
	struct zroce_netns *netns;	/* whose socket this keeps open */
	int ifindex;
	atomic_t objects[ZROCE_NR_OBJECTS];
	u32 next_ah_number;
	bool port_active;		/* under RTNL */

	/* device/net/NETDEV in sysfs. */
	struct mutex sysfs_lock;
	struct kobject *device_dir;
	struct kobject *net_dir;
	char linked_name[IFNAMSIZ];

	struct dentry *debugfs;
};

static inline struct zroce_device *to_zdev(const struct ib_device *ibdev)
{
	return container_of((struct ib_device *)ibdev, struct zroce_device, ibdev);
}

static inline int zroce_object_limit(enum zroce_object kind)
{
	return kind == ZROCE_OBJECT_MR ? SZ_128K : SZ_64K;
}

static inline int __zroce_object_get(struct ib_device *ibdev, enum zroce_object kind)
{
	return atomic_add_unless(&to_zdev(ibdev)->objects[kind], 1, zroce_object_limit(kind)) ?
	       0 : -ENOMEM;
}

/* @owner is a PD or a CQ. The kernel's own objects take nothing from what is advertised. */
#define zroce_object_get(owner, kind) \
	((owner)->uobject ? __zroce_object_get((owner)->device, kind) : 0)
#define zroce_object_put(owner, kind) \
	atomic_sub(!!(owner)->uobject, &to_zdev((owner)->device)->objects[kind])

int zroce_device_add(const char *name, struct net_device *netdev, struct zroce_netns *netns,
		     struct workqueue_struct *workqueue);
void zroce_device_link_netdev(struct zroce_device *dev);

#endif
