# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# What the faults and debug groups share.
# shellcheck source=selftests/lib.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../lib.sh"

faults=build/selftests/faults

# Flags for every test program; the debug group adds -q.
flags=()

# program NAME PROGRAM ARGUMENT...
program() { subtests "$1" "$faults/$2" "${flags[@]}" "${@:3}"; }

# traffic A B: a short, checked mix.
traffic() { "$faults/traffic" "${flags[@]}" -t brief "$@"; }

set_both() { setting zr0 "$1" "$2" && setting zr1 "$1" "$2"; }

# batches on|off: whether they leave the hosts whole.
batches() {
	in_ns a ethtool -K eth0 tx-udp-segmentation "$1" &&
		in_ns b ethtool -K eth0 tx-udp-segmentation "$1"
}

# A pair with a delay, so that packets are always under way.
slow_pair() {
	pair 9000 && tc -n a qdisc add dev eth0 root netem delay 200us &&
		tc -n b qdisc add dev eth0 root netem delay 200us
}

# A pair without zr1, for the peer made of sockets. Namespace a has an address that is no GID.
lone_device() {
	pair 9000 && rdma link delete zr1 &&
		ip -n a address add 10.0.0.9/32 dev lo && ip -n a address add fd00::9/128 dev lo
}

teardown_tests() {
	local row

	check "set up" slow_pair || return
	program "under traffic" teardown -x 'removal.*' -x 'a_source_overwritten*' zr0 zr1
	for row in rdma_link netdev namespace; do
		program "under traffic" teardown -t "removal.$row" zr0 zr1
		unpair
		check "set up again" slow_pair || return
	done
	check "rmmod succeeds while a qdisc holds packets" rmmod_with_packets_queued
	unpair
}

backlog_is_empty() { [[ $(tc -n a -s qdisc show dev eth0) == *"backlog 0b 0p"* ]]; }

packets_arrived() { in_ns b cat /sys/class/net/eth0/statistics/rx_packets; }

rmmod_with_packets_queued() {
	local before

	tc -n a qdisc replace dev eth0 root tbf rate 8bit burst 10k limit 10m &&
		"$faults/traffic" -t abandoned zr0 zr1 && rmmod zroce && ! backlog_is_empty || return
	before=$(packets_arrived)
	# The datagram makes the qdisc run, and what it held leaves without the module.
	tc -n a qdisc change dev eth0 root tbf rate 1gbit burst 10k limit 10m &&
		in_ns a bash -c 'echo >/dev/udp/10.0.0.2/9' && wait_until backlog_is_empty &&
		(($(packets_arrived) > before + 4)) && insmod "$ZROCE_MODULE"
}

# cycle: load, traffic and unload, in namespaces a and b.
cycle() {
	insmod "$ZROCE_MODULE" && in_ns a rdma link add zr0 type zroce netdev eth0 &&
		in_ns b rdma link add zr1 type zroce netdev eth0 &&
		"$faults/traffic" -q -t brief zr0 zr1 && rmmod zroce
}

cycles() {
	local i

	for ((i = 0; i < $1; i++)); do
		cycle || return
	done
}
