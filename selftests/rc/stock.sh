#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Unmodified perftest, ibv_*_pingpong and rping: between namespaces and on one
# device, at MTU 1500 and 9000.
. "$(dirname "$0")/../apps/lib.sh"
needs ib_write_bw ibv_rc_pingpong rping

COUNT=8 SIZE=$((64 * KIB)) where=

# benchmark PROGRAM SIZE VARIANT...
benchmark() {
	local size=(-s "$2")

	[[ $1 != ib_atomic* ]] || size=()
	check "$where: $1, also with ${*:3}" carries $((($# - 1) * COUNT * $2)) \
		perftest "$1 -n $COUNT ${size[*]}" '' "${@:3}"
}

# perftest offers -b and -q only for bandwidth, and -e not for WRITE.
programs() {
	benchmark ib_write_bw "$SIZE" -R -b '-q 8'
	benchmark ib_read_bw "$SIZE" -R -b '-q 8' -e
	benchmark ib_send_bw "$SIZE" -R -b '-q 8' -e
	benchmark ib_atomic_bw 8 -R -b '-q 8' -e
	benchmark ib_write_lat "$SIZE" -R
	benchmark ib_read_lat "$SIZE" -R -e
	benchmark ib_send_lat "$SIZE" -R -e
	benchmark ib_atomic_lat 8 -R -e

	check "$where: ibv_rc_pingpong -c" carries $((2 * COUNT * SIZE)) \
		pingpong ibv_rc_pingpong -c -n "$COUNT" -s "$SIZE"
	check "$where: ibv_ud_pingpong -c" carries $((2 * COUNT * KIB)) \
		pingpong ibv_ud_pingpong -c -n "$COUNT" -s "$KIB"
	check "$where: rping -V" carries $((2 * COUNT * 60000)) converse 7174 \
		rping -s -V -C "$COUNT" -S 60000 -a "$server" -- \
		rping -c -V -C "$COUNT" -S 60000 -a "$server"
}

for mtu in 1500 9000; do
	check "MTU $mtu: two devices" pair "$mtu" || finish
	apart
	where="MTU $mtu, between namespaces" programs
	together
	where="MTU $mtu, one device" programs
	unpair
done
finish
