#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Faults injected through debugfs, and work that could monopolise one CPU.
. "$(dirname "$0")/common/lib.sh"

check "set up" pair || finish
for extension in 0 1; do
	set_both extension "$extension"
	program "extension=$extension" injection zr0 zr1
	program "extension=$extension" fairness zr0 zr1
done
program "one device" fairness zr0 zr0

rdma dev set zr0 name renamed
check "the files follow a device's name" test "$(echo /sys/kernel/debug/zroce/*/fatal)" = \
	"$(echo /sys/kernel/debug/zroce/{renamed,zr1}/fatal)"
finish
