#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What only the drop-in has, under KASAN and lockdep: its rings, their resizing, and its module.
. "$(dirname "$0")/../debug/lib.sh"
. selftests/rxe/devices.sh
bin=build/selftests

check "two devices of type rxe" drop_in_pair || finish
subtests rings $bin/rxe/rings "${flags[@]}" zr0 zr1
subtests cq $bin/verbs/cq "${flags[@]}" -t '*resiz*' zr0 zr1
subtests srq $bin/verbs/srq "${flags[@]}" -t '*resiz*' zr0 zr1

# Two programs have their rings mapped, and are using them, when the module goes.
ip netns exec b ibv_srq_pingpong -d zr1 -g "$(gid_index zr1 10.0.0.2)" -e -q 2 -n 1000000 &>/dev/null &
server=$!
check "a server listens" wait_until grep -q ':4853 0*:0000 0A' /proc/$server/net/tcp{,6}
ip netns exec a ibv_srq_pingpong -d zr0 -g "$(gid_index zr0 10.0.0.1)" -e -q 2 -n 1000000 10.0.0.2 \
	&>/dev/null &
client=$!
busy() { (($(counter zr1 rx_packets) > before + 20)); }
before=$(counter zr1 rx_packets)
check "traffic flows" wait_until busy
check "rdma_rxe unloads under it" rmmod rdma_rxe
check "its devices have gone" test -z "$(ls /sys/class/infiniband)"
kill "$server" "$client" 2>/dev/null || true
wait
finish_cleanly
