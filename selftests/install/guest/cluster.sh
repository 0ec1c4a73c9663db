#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# cluster.sh SCENE: what ../cluster.sh looks at inside each of its guests.
# shellcheck disable=SC2016
. selftests/lib.sh
. selftests/install/helpers.sh

# sees HOST DEVICES
sees() { [ "$(in_ns "$1" ibv_devices | awk 'NR > 2 { print $1 }' | sort | xargs)" = "$2" ]; }

count_on() { in_ns "$1" cat "/sys/class/infiniband/$2/ports/1/hw_counters/$3"; }

listening() { [ -n "$(in_ns host1 ss -Hltn)" ]; }

# between PROGRAM ARGUMENT...: from host0 to host1, each on the first device that it sees.
between() {
	in_ns host1 "$@" &
	wait_until listening && "$@" host1 && wait $!
}

# round_trip_takes BYTES MILLISECONDS: at the least.
round_trip_takes() {
	/run/zroce/busybox ping -c 8 -i 0.2 -s "$1" host1 |
		awk -F '[ /]' -v least="$2" '{ print } /^round-trip/ { good = $6 >= least } END { exit !good }'
}

is_zroce() { [ -d "/sys/class/infiniband/$1/zroce" ]; }

# Under --as-rxe, so that one guest serves for both modules.
commands() {
	mv /etc/libibverbs.d/zroce.driver /tmp
	check "stock rdma-core sees both devices" sees host0 "rxe0 rxe1"
	check "they are zroce's" is_zroce rxe1
	in_ns host1 ib_write_bw -F -n 20 -d rxe1 >/dev/null &
	wait_until listening
	check "ib_write_bw runs between them" ib_write_bw -F -n 20 -d rxe0 host1
	check "zroce is on the PATH" says 0 '^removed rxe0' zroce down
	check "modprobe is harmless for what is loaded" modprobe -a zroce rdma_rxe
	check "modprobe -r" eval 'wait $! && modprobe -r rdma_rxe zroce && [ ! -e /sys/module/zroce ]'
	check "modprobe zroce" eval 'modprobe zroce && [ -e /sys/module/zroce ]'
	check "modprobe rdma_rxe and a link of type rxe" \
		eval 'modprobe rdma_rxe && rdma link add rxe0 type rxe netdev eth0 && is_zroce rxe0'
	rmmod rdma_rxe zroce
	check "rdma link add loads the module" rdma link add zr0 type zroce netdev eth0
}

shared() {
	check "each host sees both devices" sees host1 "zr0 zr1"
	check "ib_write_bw, told of no device" between ib_write_bw -F -n 20
}

isolated() {
	local i

	for i in 0 1 2; do
		check "host$i sees only zr$i" sees "host$i" "zr$i"
	done
	check "ib_write_bw, told of no device" between ib_write_bw -F -n 20
	check "crosses the wire" test "$(count_on host1 zr1 rx_packets)" -ge $((20 * 16))
	check "zroce check is content on another host" says 0 '^ok +zr2 transfer' in_ns host2 zroce check
}

# Of over 500 packets, about 50. Lost batches would be a few, as each counts once.
loses_packets() {
	local sent lost

	read -r sent lost < <(tc -n switch -s qdisc show dev port1 | awk '/Sent/ { print $4, $7 + 0 }')
	echo "$sent passed and $lost were lost"
	((lost * 100 >= 4 * (sent + lost) && lost * 100 <= 20 * (sent + lost)))
}

shaped() {
	check "a round trip takes both delays" round_trip_takes 56 40
	check "and 8,000 bytes take 32 ms more each way" round_trip_takes 8000 104
	check "RC survives" between ib_send_bw -F -e -u 18 -n 30 -s 16384 -m 1024
	check "a tenth of the packets are lost, one by one" loses_packets
	check "and are sent again" test "$(counter zr0 tx_resent_packets)" -gt 0
}

"$1"
finish
