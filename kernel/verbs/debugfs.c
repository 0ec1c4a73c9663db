// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Fault injection through debugfs, to test this driver and its users' error paths. */
#include <linux/debugfs.h>

#include "transport/control.h"
#include "verbs/debugfs.h"
#include "verbs/objects.h"

static struct dentry *root;

static int fail_qp(void *data, u64 qpn)
{
	struct zroce_device *dev = data;

	return qpn <= ZROCE_QPN_MASK && zroce_nic_fail_qp(&dev->nic, qpn) ? 0 : -ENOENT;
}
DEFINE_DEBUGFS_ATTRIBUTE(fail_qp_fops, NULL, fail_qp, "%llu\n");

/* QP1 is spared, so that the consumers can connect again afterwards. */
static int raise_fatal(void *data, u64 value)
{
	struct zroce_device *dev = data;
	struct ib_event event = { .device = &dev->ibdev, .event = IB_EVENT_DEVICE_FATAL };
	unsigned long qpn;
	u32 *entry;

	if (value != 1)
		return -EINVAL;
	if (!ib_device_try_get(&dev->ibdev))
		return -ENODEV;
	ib_dispatch_event(&event);
	xa_for_each_start(&dev->nic.qps.all, qpn, entry, 2) {
		zroce_nic_fail_qp(&dev->nic, qpn);
		cond_resched();
	}
	ib_device_put(&dev->ibdev);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(fatal_fops, NULL, raise_fatal, "%llu\n");

static int get_countdown(void *countdown, u64 *value)
{
	*value = atomic_read(countdown);
	return 0;
}

static int set_countdown(void *countdown, u64 value)
{
	if (value > INT_MAX)
		return -EINVAL;
	atomic_set(countdown, value);
	return 0;
}
DEFINE_DEBUGFS_ATTRIBUTE(countdown_fops, get_countdown, set_countdown, "%llu\n");

static int add_device(struct ib_device *ibdev)
{
	static const char *const names[ZROCE_NR_INJECTIONS] = {
		[ZROCE_INJECT_DROP] = "drop_packet",
		[ZROCE_INJECT_DUPLICATE] = "duplicate_packet",
		[ZROCE_INJECT_CORRUPT] = "corrupt_packet",
	};
	struct zroce_device *dev = to_zdev(ibdev);
	int i;

	if (ibdev->ops.owner != THIS_MODULE)
		return -EOPNOTSUPP;
	dev->debugfs = debugfs_create_dir(dev_name(&ibdev->dev), root);
	for (i = 0; i < ZROCE_NR_INJECTIONS; i++)
		debugfs_create_file_unsafe(names[i], 0600, dev->debugfs, &dev->nic.port.inject[i],
					   &countdown_fops);
	debugfs_create_file_unsafe("fail_qp", 0200, dev->debugfs, dev, &fail_qp_fops);
	debugfs_create_file_unsafe("fatal", 0200, dev->debugfs, dev, &fatal_fops);
	return 0;
}

static void remove_device(struct ib_device *ibdev, void *data)
{
	debugfs_remove_recursive(to_zdev(ibdev)->debugfs);
}

static void rename_device(struct ib_device *ibdev, void *data)
{
	remove_device(ibdev, data);
	add_device(ibdev);
}

/* ib_core tells clients of a device's new name, but not its driver. */
static struct ib_client client = {
	.name = "zroce_debugfs",
	.add = add_device,
	.remove = remove_device,
	.rename = rename_device,
};

int zroce_debugfs_init(void)
{
	int err;

	root = debugfs_create_dir("zroce", NULL);
	err = ib_register_client(&client);
	if (err)
		debugfs_remove_recursive(root);
	return err;
}

void zroce_debugfs_exit(void)
{
	ib_unregister_client(&client);
	debugfs_remove_recursive(root);
}
