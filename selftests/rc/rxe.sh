#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# zroce and the kernel's rxe, each as the requester, with checked data.
. "$(dirname "$0")/../lib.sh"
bin=build/selftests/rc

# each_way NAME FAMILY COMMAND...
each_way() {
	subtests "$1 IPv$2 to rxe" "${@:3}" "zr1@b/$2" "rxe0/$2"
	subtests "$1 IPv$2 from rxe" "${@:3}" "rxe0/$2" "zr1@b/$2"
}

need_rxe
for mtu in 1500 9000; do
	check "rxe and zroce at MTU $mtu" rxe_pair $mtu || finish
	((mtu == 1500)) || setting zr1 icrc udp
	each_way $mtu $((mtu == 1500 ? 4 : 6)) $bin/data
	each_way $mtu $((mtu == 1500 ? 6 : 4)) $bin/data -q
	((mtu == 9000)) || unpair
done
each_way 9000 4 $bin/cm
check "zroce sent batches to rxe" test "$(counter zr1 tx_batches)" -gt 0
check "zroce found every ICRC right" test "$(counter zr1 rx_drop_bad_icrc)" = 0
check "and sent none without" test "$(counter zr1 tx_sealed_packets)" = 0
check "the extension stayed off" test "$(counter zr1 extension_agreed)" = 0
finish
