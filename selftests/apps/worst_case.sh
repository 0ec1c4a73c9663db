#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Right programs only get slower when the device is at its worst, and none is blamed.
. "$(dirname "$0")/lib.sh"

# processes_blamed COUNT: for a race, at most.
processes_blamed() {
	grep -E 'buffer_changed|early_dereg' /proc/driver/zroce_why | tee /tmp/blamed
	(($(cut -f4 /tmp/blamed | sort -u | wc -l) <= $1))
}

start_afresh() { rmmod zroce && ip -all netns delete && insmod "$ZROCE_MODULE" worst_case=1; }

for test in libfabric mpi ucx; do
	check "a fresh start" start_afresh || finish
	subtests "$test" "selftests/apps/$test.sh"
	[ "$test" = ucx ] || check "$test is not reported" processes_blamed 0
done
# ucp_put_bw does write a mark for its last round into the buffer that it is still sending.
check "of UCX's programs, one is reported" processes_blamed 1
finish
