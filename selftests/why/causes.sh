#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Each mistake gets its own words: on the wire, on one device, and beside the kernel's rxe.
. "$(dirname "$0")/../lib.sh"
bin=build/selftests/why

check "a pair at MTU 1500" pair 1500 || finish
for program in requests refusals record faults; do
	subtests $program $bin/$program zr0 zr1
done
subtests "local requests" $bin/requests zr0
subtests "local stalls" $bin/stalls -x wrong_peer -x no_answer -x cannot_send -x peer_refused \
	-x device_removed zr0
subtests stalls $bin/stalls -x peer_refused zr0@a zr1@b
check "a pair with rxe" eval 'unpair && rxe_pair' || finish
subtests rxe $bin/stalls -t peer_refused zr1 rxe0
finish
