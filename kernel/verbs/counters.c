// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* hw_counters, and the standard port counters that ib_core reads by MAD. */
#include <rdma/ib_mad.h>
#include <rdma/ib_pma.h>

#include "verbs/objects.h"
#include "verbs/ops.h"

#define DESCRIBE(stat) { .name = #stat },

/* Where an attribute starts in a performance MAD's data. */
#define PMA_DATA_OFFSET 40

static const struct rdma_stat_desc descriptions[] = { ZROCE_STATS(DESCRIBE) };

u64 zroce_stat_read(const struct zroce_device *dev, enum zroce_stat stat)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu_ptr(dev->nic.port.stats, cpu)->value[stat]);
	return sum;
}

static struct rdma_hw_stats *alloc_hw_port_stats(struct ib_device *ibdev, u32 port)
{
	return rdma_alloc_hw_stats_struct(descriptions, ARRAY_SIZE(descriptions), 0);
}

/*
 * ib_core caches a whole set of counters until the next jiffy, even with a lifespan
 * of 0, so a read just after traffic would be stale. Returning one counter avoids
 * the cache. ib_core also passes index 0 to ask for all, so that fills the set.
 */
static int get_hw_stats(struct ib_device *ibdev, struct rdma_hw_stats *stats, u32 port, int index)
{
	int i;

	if (index > 0 && index < ZROCE_NR_STATS) {
		stats->value[index] = zroce_stat_read(to_zdev(ibdev), index);
		return index;
	}
	for (i = 0; i < ZROCE_NR_STATS; i++)
		stats->value[i] = zroce_stat_read(to_zdev(ibdev), i);
	return ZROCE_NR_STATS;
}

/* The 8, 16 and 32-bit counters saturate, as the specification asks. */
static u64 sum_up_to(const struct zroce_device *dev, enum zroce_stat first, enum zroce_stat last,
		     u64 max)
{
	u64 sum = 0;

	while (first <= last)
		sum += zroce_stat_read(dev, first++);
	return min(sum, max);
}

#define SUM(first, last, max) sum_up_to(dev, ZROCE_STAT_##first, ZROCE_STAT_##last, max)
#define STAT(name) zroce_stat_read(dev, ZROCE_STAT_##name)

static void fill_counters(const struct zroce_device *dev, struct ib_pma_portcounters *pma)
{
	pma->port_xmit_discards = cpu_to_be16(SUM(tx_drop_no_route, tx_drop_injected, U16_MAX));
	pma->port_rcv_errors = cpu_to_be16(SUM(rx_drop_bad_header, rx_drop_bad_icrc, U16_MAX));
	pma->port_rcv_constraint_errors = SUM(rx_drop_bad_pkey, rx_drop_bad_pkey, U8_MAX);
	pma->port_xmit_data = cpu_to_be32(min_t(u64, STAT(tx_bytes) / 4, U32_MAX));
	pma->port_rcv_data = cpu_to_be32(min_t(u64, STAT(rx_bytes) / 4, U32_MAX));
	pma->port_xmit_packets = cpu_to_be32(SUM(tx_packets, tx_packets, U32_MAX));
	pma->port_rcv_packets = cpu_to_be32(SUM(rx_packets, rx_packets, U32_MAX));
}

static void fill_wide_counters(const struct zroce_device *dev, struct ib_pma_portcounters_ext *pma)
{
	u64 tx_multicast = STAT(tx_multicast_packets), rx_multicast = STAT(rx_multicast_packets);
	u64 tx = STAT(tx_packets), rx = STAT(rx_packets);

	pma->port_xmit_data = cpu_to_be64(STAT(tx_bytes) / 4);
	pma->port_rcv_data = cpu_to_be64(STAT(rx_bytes) / 4);
	pma->port_xmit_packets = cpu_to_be64(tx);
	pma->port_rcv_packets = cpu_to_be64(rx);
	pma->port_unicast_xmit_packets = cpu_to_be64(tx - tx_multicast);
	pma->port_unicast_rcv_packets = cpu_to_be64(rx - rx_multicast);
	pma->port_multicast_xmit_packets = cpu_to_be64(tx_multicast);
	pma->port_multicast_rcv_packets = cpu_to_be64(rx_multicast);
}

static int process_mad(struct ib_device *ibdev, int flags, u32 port, const struct ib_wc *wc,
		       const struct ib_grh *grh, const struct ib_mad *in, struct ib_mad *out,
		       size_t *out_size, u16 *out_pkey_index)
{
	void *data = out->data + PMA_DATA_OFFSET;
	struct ib_class_port_info *info = data;

	/* Answer only sysfs, whose MADs have no @wc, and never the network. */
	if (wc || in->mad_hdr.mgmt_class != IB_MGMT_CLASS_PERF_MGMT ||
	    in->mad_hdr.method != IB_MGMT_METHOD_GET)
		return IB_MAD_RESULT_SUCCESS;
	if (in->mad_hdr.attr_id == IB_PMA_CLASS_PORT_INFO)
		info->capability_mask = IB_PMA_CLASS_CAP_EXT_WIDTH;
	else if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS)
		fill_counters(to_zdev(ibdev), data);
	else if (in->mad_hdr.attr_id == IB_PMA_PORT_COUNTERS_EXT)
		fill_wide_counters(to_zdev(ibdev), data);
	else
		return IB_MAD_RESULT_SUCCESS;
	return IB_MAD_RESULT_SUCCESS | IB_MAD_RESULT_REPLY;
}

const struct ib_device_ops zroce_counter_ops = {
	.alloc_hw_port_stats = alloc_hw_port_stats,
	.get_hw_stats = get_hw_stats,
	.process_mad = process_mad,
};
