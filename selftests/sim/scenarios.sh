#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Steady traffic on simulated networks. Time is virtual, so the figures repeat exactly.
. "$(dirname "$0")/../lib.sh"

# holds CONDITION OPTION...: CONDITION is arithmetic on the figures. One that is absent is 0.
holds() (
	figures=$(build/sim/sim scenario "${@:2}") || exit
	echo "${figures//$'\n'/ }"
	# shellcheck disable=SC2086
	declare $figures
	((${dead_qps:?} == 0 && ($1)))
)

check "one QP fills 100 Gbit/s" holds 'goodput_percent >= 95 && !tx_resent_packets' \
	mbps=100000 mtu=4096 queue_kb=2048 warm_up_ms=2 ms=5
check "1% loss resends only what was lost" \
	holds 'goodput_percent >= 85 && tx_resent_packets * 80 < tx_packets' \
	others_mbps=1000 loss_ppm=10000 warm_up_ms=50 ms=100
check "ECN shares a port fairly" holds 'goodput_percent >= 85 && fairness_percent >= 95' \
	hosts=4 qps=4 ecn_kb=64 rtt_us=200 ms=200
finish
