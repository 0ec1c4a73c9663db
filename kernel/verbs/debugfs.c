// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Fault injection through debugfs: those faults of faults.c that concern the whole device. */
#include <linux/debugfs.h>

#include "verbs/debugfs.h"
#include "verbs/ops.h"

static struct dentry *root;

static int fail_qp(void *dev, u64 qpn)
{
	if (!qpn || qpn > ZROCE_QPN_MASK)
		return -ENOENT;
	return zroce_fail_qps(dev, (struct zroce_scope) { .qpn = qpn });
}
DEFINE_DEBUGFS_ATTRIBUTE(fail_qp_fops, NULL, fail_qp, "%llu\n");

static int raise_fatal(void *dev, u64 value)
{
	return value == 1 ? zroce_raise_fatal(dev) : -EINVAL;
}
DEFINE_DEBUGFS_ATTRIBUTE(fatal_fops, NULL, raise_fatal, "%llu\n");

static int get_countdown(void *data, u64 *value)
{
	struct zroce_countdown *countdown = data;

	*value = atomic_read(&countdown->left);
	return 0;
}

static int set_countdown(void *countdown, u64 value)
{
	if (value > INT_MAX)
		return -EINVAL;
	zroce_countdown_set(countdown, value, (struct zroce_scope) {});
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
