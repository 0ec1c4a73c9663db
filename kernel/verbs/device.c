// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Registering a device with ib_core, describing it, and freeing it. */
#include <linux/module.h>
#include <net/addrconf.h>

#include "compat.h"
#include "memory/mirror.h"
#include "transport/control.h"
#include "transport/responder/mcast.h"
#include "verbs/device.h"
#include "verbs/dm.h"
#include "verbs/ops.h"
#include "verbs/port.h"
#include "verbs/sysfs.h"
#include "wire/socket.h"

/* An OUI with the locally administered bit set, so that it is no real vendor's. */
#define VENDOR_ID		0x025a52
/* The peer may wait this long for an ACK that it did not ask for: 2^12 * 4.096 us. */
#define ACK_DELAY		12

/* Some programs ask for the deepest queue there is, so that is no deeper than on ConnectX. */
static const struct zroce_limits own_limits = {
	.work_requests = SZ_32K,
	.regions = SZ_128K,
	.other_objects = SZ_64K,
	.gids = 256,
};

static void describe_paging(struct ib_device_attr *attr)
{
	u32 ud = IB_ODP_SUPPORT_SEND | IB_ODP_SUPPORT_RECV | IB_ODP_SUPPORT_SRQ_RECV;
	u32 uc = ud | IB_ODP_SUPPORT_WRITE;
	u32 rc = uc | IB_ODP_SUPPORT_READ | IB_ODP_SUPPORT_ATOMIC | ZROCE_ODP_FLUSH_CAPS;

	attr->kernel_cap_flags |= IBK_ON_DEMAND_PAGING;
	attr->odp_caps = (struct ib_odp_caps) {
		.general_caps = IB_ODP_SUPPORT | IB_ODP_SUPPORT_IMPLICIT,
		.per_transport_caps = {
			.rc_odp_caps = rc,
			.uc_odp_caps = uc,
			.ud_odp_caps = ud,
			.xrc_odp_caps = attr->device_cap_flags & IB_DEVICE_XRC ?
					rc & ~IB_ODP_SUPPORT_RECV : 0,
		},
	};
}

static int query_device(struct ib_device *ibdev, struct ib_device_attr *attr,
			struct ib_udata *udata)
{
	const struct zroce_device *dev = to_zdev(ibdev);

	if (udata && udata->inlen && !ib_is_udata_cleared(udata, 0, udata->inlen))
		return -EOPNOTSUPP;
	*attr = (struct ib_device_attr) {
		.fw_ver = ZROCE_ABI_VERSION,
		.sys_image_guid = ibdev->node_guid,
		.vendor_id = VENDOR_ID,
		.device_cap_flags = IB_DEVICE_BAD_PKEY_CNTR | IB_DEVICE_BAD_QKEY_CNTR |
				    IB_DEVICE_CURR_QP_STATE_MOD | IB_DEVICE_PORT_ACTIVE_EVENT |
				    IB_DEVICE_SYS_IMAGE_GUID | IB_DEVICE_RC_RNR_NAK_GEN |
				    IB_DEVICE_SRQ_RESIZE | IB_DEVICE_MEM_WINDOW |
				    IB_DEVICE_MEM_WINDOW_TYPE_2B | IB_DEVICE_MEM_MGT_EXTENSIONS |
				    ZROCE_DEVICE_FLUSH_CAPS,
		.kernel_cap_flags = IBK_ALLOW_USER_UNREG | IBK_BLOCK_MULTICAST_LOOPBACK,
		.max_mr_size = U64_MAX,
		.page_size_cap = GENMASK(30, PAGE_SHIFT) | SZ_4K,
		.max_pd = zroce_object_limit(dev, ZROCE_OBJECT_PD),
		.max_ah = zroce_object_limit(dev, ZROCE_OBJECT_AH),
		.max_cq = zroce_object_limit(dev, ZROCE_OBJECT_CQ),
		.max_qp = zroce_object_limit(dev, ZROCE_OBJECT_QP),
		.max_srq = zroce_object_limit(dev, ZROCE_OBJECT_SRQ),
		.max_mr = zroce_object_limit(dev, ZROCE_OBJECT_MR),
		.max_mw = zroce_object_limit(dev, ZROCE_OBJECT_MW),
		.max_cqe = ZROCE_MAX_CQE,
		.max_qp_wr = dev->limits.work_requests,
		.max_srq_wr = dev->limits.work_requests,
		.max_send_sge = ZROCE_MAX_SGE,
		.max_recv_sge = ZROCE_MAX_SGE,
		.max_sge_rd = ZROCE_MAX_SGE,
		.max_srq_sge = ZROCE_MAX_SGE,
		.max_qp_rd_atom = ZROCE_MAX_RD_ATOMIC,
		.max_qp_init_rd_atom = ZROCE_MAX_RD_ATOMIC,
		.max_res_rd_atom = ZROCE_MAX_RD_ATOMIC * zroce_object_limit(dev, ZROCE_OBJECT_QP),
		/* IB_ATOMIC_GLOB is true too, but UCX uses atomics only with this value. */
		.atomic_cap = IB_ATOMIC_HCA,
		.max_mcast_grp = ZROCE_MAX_GROUPS,
		.max_mcast_qp_attach = ZROCE_GROUP_QPS,
		.max_total_mcast_qp_attach = ZROCE_MAX_GROUPS * ZROCE_GROUP_QPS,
		.max_fast_reg_page_list_len = ZROCE_MAX_FAST_PAGES,
		.max_pkeys = 1,
		.local_ca_ack_delay = ACK_DELAY,
		.timestamp_mask = U64_MAX,
		.hca_core_clock = NSEC_PER_SEC / 1000,
		.cq_caps = {
			.max_cq_moderation_count = U16_MAX,
			.max_cq_moderation_period = U16_MAX,
		},
	};
	if (!dev->foreign) {
		attr->device_cap_flags |= IB_DEVICE_XRC;
		attr->max_dm_size = ZROCE_MAX_DM_SIZE;
	}
	if (ZROCE_HAVE_PAGING)
		describe_paging(attr);
	return 0;
}

static void get_dev_fw_str(struct ib_device *ibdev, char *text)
{
	snprintf(text, IB_FW_VERSION_NAME_MAX, "0.0.%d", ZROCE_ABI_VERSION);
}

static int enable_driver(struct ib_device *ibdev)
{
	zroce_sysfs_link_netdev(to_zdev(ibdev));
	return 0;
}

/* ib_core has destroyed every object and removed every GID, so no new packet finds us. */
static void dealloc_driver(struct ib_device *ibdev)
{
	struct zroce_device *dev = to_zdev(ibdev);

	zroce_sysfs_cleanup(dev);
	synchronize_rcu_expedited();
	zroce_nic_cleanup(&dev->nic);
	free_percpu(dev->nic.port.stats);
	if (dev->netns)
		zroce_socket_close(dev->netns);
}

static const struct ib_device_ops own_abi = {
	.driver_id = (enum rdma_driver_id)ZROCE_DRIVER_ID,
	.uverbs_abi_ver = ZROCE_ABI_VERSION,
};

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,

	.dealloc_driver = dealloc_driver,
	.enable_driver = enable_driver,
	.get_dev_fw_str = get_dev_fw_str,
	.query_device = query_device,
};

static const struct ib_device_ops *const all_ops[] = {
	&device_ops, &zroce_advise_ops, &zroce_ah_ops, &zroce_context_ops, &zroce_counter_ops,
	&zroce_cq_ops, &zroce_gid_ops, &zroce_mapping_ops, &zroce_mr_ops, &zroce_port_ops,
	&zroce_post_ops, &zroce_qp_ops, &zroce_settings_ops, &zroce_srq_ops,
};

/* What another driver's ABI has no way to use. */
static const struct ib_device_ops *const own_ops[] = {
	&own_abi, &zroce_dm_ops, &zroce_xrcd_ops,
};

static void describe(struct zroce_device *dev, struct net_device *netdev)
{
	struct ib_device *ibdev = &dev->ibdev;
	int i;

	strscpy(ibdev->node_desc, "zroce", sizeof(ibdev->node_desc));
	ibdev->node_type = RDMA_NODE_IB_CA;
	ibdev->phys_port_cnt = 1;
	ibdev->num_comp_vectors = num_possible_cpus();
	/* Unlike the MAC address, this tells ipvlans apart, as a peer's rdma_cm requires. */
	addrconf_ifid_eui48((u8 *)&ibdev->node_guid, netdev);
	/* An operation comes from the first table that has it. */
	if (dev->foreign) {
		ibdev->uverbs_cmd_mask |= dev->foreign->commands;
		ib_set_device_ops(ibdev, dev->foreign->ops);
	} else {
		ibdev->driver_def = zroce_methods;
		for (i = 0; i < ARRAY_SIZE(own_ops); i++)
			ib_set_device_ops(ibdev, own_ops[i]);
	}
	for (i = 0; i < ARRAY_SIZE(all_ops); i++)
		ib_set_device_ops(ibdev, all_ops[i]);

	dev->ifindex = netdev->ifindex;
	dev->port_active = netif_running(netdev) && netif_carrier_ok(netdev);
	dev->nic.port.netdev = netdev;
	dev->nic.mtu = zroce_mtu_of(netdev);
	zroce_settings_init(&dev->nic.port.settings);
}

int zroce_device_add(const char *name, struct net_device *netdev, struct zroce_netns *netns,
		     struct workqueue_struct *workqueue, const struct zroce_foreign_abi *foreign)
{
	struct zroce_device *dev = ib_alloc_device(zroce_device, ibdev);
	int err;

	if (!dev)
		return -ENOMEM;
	dev->foreign = foreign;
	dev->limits = foreign ? foreign->limits : own_limits;
	zroce_sysfs_init(dev);
	zroce_nic_init(&dev->nic, workqueue);
	describe(dev, netdev);

	dev->nic.port.stats = alloc_percpu(struct zroce_stats);
	err = dev->nic.port.stats ? zroce_socket_open(netns) : -ENOMEM;
	if (!err) {
		dev->netns = netns;
		err = ib_device_set_netdev(&dev->ibdev, netdev, ZROCE_PORT) ?:
		      ib_register_device(&dev->ibdev, name, NULL);
	}
	if (err)
		ib_dealloc_device(&dev->ibdev);
	return err;
}
