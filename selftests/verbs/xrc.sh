#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# XRC: on the wire, on one device, and in stock tools.
. "$(dirname "$0")/../apps/lib.sh"
xrc=build/selftests/verbs/xrc

COUNT=16 SIZE=$((16 * KIB))

check "two devices" pair 1500 || finish
subtests wire $xrc "$zr0" "$zr1"
subtests local $xrc -q -x '*extension' "$zr0"

check ibv_xsrq_pingpong carries $((2 * COUNT * SIZE)) \
	pingpong ibv_xsrq_pingpong -n "$COUNT" -s "$SIZE"
for program in ib_write_bw ib_read_bw ib_send_bw; do
	check "$program -c XRC" carries $((COUNT * SIZE)) \
		perftest "$program -n $COUNT -s $SIZE" "-c XRC"
done
check "rdma_cm connects it" carries 16 \
	converse 7471 rdma_xserver -c x -- rdma_xclient -c x -s "$server"
finish
