#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The driver's netfilter hooks leave the host's own rules in force.
. "$(dirname "$0")/common/lib.sh"

# The chains have the same priority as those hooks, so the younger runs first.
add_rules() {
	printf 'rule %s\n' "add pref 10 lookup local" "delete pref 0" \
		"add pref 2 fwmark 7 blackhole" | ip -n a -batch - &&
		in_ns a nft "table inet host {
			chain prerouting { type filter hook prerouting priority 2147483647; }
			chain input { type filter hook input priority 2147483647; }
		}"
}

# The bridge shows netfilter a packet before it knows whether that is for this host.
filtering_bridge() {
	modprobe br_netfilter && switched_pair &&
		ip -n switch address add 10.0.0.3/24 dev bridge &&
		in_ns switch rdma link add zr2 type zroce netdev bridge &&
		wait_until gid_index zr2 10.0.0.3 && traffic zr0 zr1 && traffic zr0 zr2 &&
		(($(counter zr2 rx_batches)))
}

check "set up" lone_device || finish
check "add rules" add_rules || finish
program "rules after the device" policy zr0/4
rdma link delete zr0
check "add the device again" add_device a 1 zr0 zroce || finish
program "rules before the device" policy zr0/4
unpair
check "on and through a bridge that filters" filtering_bridge
finish
