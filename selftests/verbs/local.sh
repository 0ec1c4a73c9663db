#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The verbs on one device, where connected QPs exchange no packets yet must behave the same.
. "$(dirname "$0")/../lib.sh"
bin=build/selftests/verbs

check "a pair at MTU 1500" pair 1500 || finish
for program in errors qp cq srq windows regions unreliable extended placement import; do
	subtests $program $bin/$program "$zr0"
done
subtests device_memory $bin/device_memory -x '*cgroup' "$zr0"
check "the local path ran" test "$(counter "$zr0" local_bytes)" -gt 0
finish
