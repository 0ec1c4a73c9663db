#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Devices on the netdevs that real hosts have, and what the tools of such hosts read.
. "$(dirname "$0")/../apps/lib.sh"

# has_line DEVICE FILE PATTERN
has_line() { grep -Ex "$3" "/sys/class/infiniband/$1/$2"; }

same_firmware() {
	has_line zr0 fw_ver "$(ibv_devinfo -d zr0 | awk '/fw_ver/ { print $2 }')"
}

# silent_on NETDEV: querying a device there adds nothing to the kernel's log.
silent_on() {
	ip link set "$1" up && rdma link add "on_$1" type zroce netdev "$1" && dmesg -C &&
		ibv_devinfo -v -d "on_$1" | grep active_speed && ! dmesg | grep -w "$1"
}

# pod NUMBER: a namespace and a device on an ipvlan of a's eth0, whose MAC address it shares.
pod() {
	ip netns add "pod$1" &&
		ip -n a link add net1 netns "pod$1" link eth0 type ipvlan mode l2 &&
		ip -n "pod$1" link set net1 up && ip -n "pod$1" address add "10.0.0.$1/24" dev net1 &&
		in_ns "pod$1" rdma link add "pod$1" type zroce netdev net1 &&
		wait_until gid_index "pod$1" "10.0.0.$1"
}

# sent_more DEVICE COUNT
sent_more() { (($(counter "$1" tx_packets) > $2)); }

# Each pod's first QP has the same number, so only the GUID tells the server's CM which is which.
both_pods_connect() {
	local listener first status=0

	ip netns exec b rping -s -P -a 10.0.0.2 &
	listener=$!
	wait_until listening "$listener" 7174 || return
	ip netns exec pod11 rping -c -V -a 10.0.0.2 &
	first=$!
	wait_until sent_more pod11 20 && in_ns pod12 timeout 30 rping -c -V -C 5 -a 10.0.0.2 &&
		WAIT=10 wait_until sent_more pod11 $(($(counter pod11 tx_packets) + 100)) || status=1
	kill "$first" "$listener" || status=1
	return "$status"
}

check "two devices" pair || finish
for file in board_id hca_type; do
	check "sysfs has $file" has_line zr0 $file zroce
done
check "sysfs has hw_rev" has_line zr0 hw_rev 0
check "sysfs has the fw_ver of the verbs" same_firmware
check "another namespace sees them" in_ns b grep zroce /sys/class/infiniband/zr1/board_id
check "a veth's speed is reported" has_line zr0 ports/1/rate '10 Gb/sec .*'

ip link add dummy9 type dummy
ip link add macvlan9 link dummy9 type macvlan
check "a device on a dummy is queried in silence" silent_on dummy9
check "so is one on a macvlan of it" silent_on macvlan9

rdma link delete zr0
check "a pod on an ipvlan" pod 11 || finish
check "a second" pod 12 || finish
check "both connect to one server at once" both_pods_connect
finish
