#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Right programs only get slower when the device is at its worst, and none is blamed.
. "$(dirname "$0")/lib.sh"

no_race_reported() { ! grep -E 'buffer_changed|early_dereg' /proc/driver/zroce_why; }

start_afresh() { rmmod zroce && ip -all netns delete && insmod "$ZROCE_MODULE" worst_case=1; }

for test in ucx libfabric mpi; do
	check "a fresh start" start_afresh || finish
	subtests $test selftests/apps/$test.sh
	check "$test is not reported" no_race_reported
done
finish
