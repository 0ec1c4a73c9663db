#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The verbs between two devices.
. "$(dirname "$0")/../lib.sh"
bin=build/selftests/verbs

check "a pair at MTU 1500" pair 1500 || finish
for program in errors qp cq srq windows regions unreliable extended placement observe import; do
	subtests $program $bin/$program "$zr0" "$zr1"
done
subtests device_memory $bin/device_memory -x '*cgroup' "$zr0" "$zr1"
subtests "unreliable IPv6" $bin/unreliable "$zr0/6" "$zr1/6"
subtests "observe IPv6" $bin/observe -t port_counters "$zr0/6" "$zr1/6"
subtests "multicast IPv4" $bin/multicast "$zr0@a/4" "$zr1@b/4"
subtests "multicast IPv6" $bin/multicast "$zr0@a/6" "$zr1@b/6"

setting "$zr0" extension 0
subtests "errors, no extension" $bin/errors -q "$zr0" "$zr1"
finish
