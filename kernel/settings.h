/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A device's settings. They may change at any moment: use zroce_setting(). */
#ifndef ZROCE_SETTINGS_H
#define ZROCE_SETTINGS_H

#include <linux/compiler.h>
#include <linux/types.h>

enum zroce_wire_mode {
	ZROCE_WIRE_AUTO,
	ZROCE_WIRE_STRICT,
};

struct zroce_settings {
	u32 wire;
	u32 local_path;
	u32 doorbell_delay_us;
	u32 ack_delay_us;
	u32 extension;
	u32 paths;
	u32 hold_limit_kb;
	u32 congestion_control;
	u32 cnp_interval_us;
	u32 cnp_dscp;
	u32 dcqcn_period_us;
	u32 dcqcn_min_rate_mbps;
	u32 max_rate_mbps;
	u32 polled_doorbell;
	u32 dmabuf;
};

#define zroce_setting(port, name) READ_ONCE((port)->settings.name)

#endif
