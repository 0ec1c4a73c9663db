#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# A hundred cycles of load, traffic and unload leak nothing. This guest has IPv6
# disabled. The debug group repeats a few cycles under kmemleak.
. "$(dirname "$0")/common/lib.sh"

pinned_pages() {
	awk '/^nr_foll_pin_acquired/ { n += $2 } /^nr_foll_pin_released/ { n -= $2 }
		END { print n }' /proc/vmstat
}

# In KiB: what is neither free, nor a process's or a file's.
kernel_memory() {
	echo 3 >/proc/sys/vm/drop_caches
	for file in /sys/kernel/slab/*/shrink; do
		echo 1 >"$file"
	done
	echo 1 >/proc/sys/vm/compact_memory
	echo 1 >/proc/sys/vm/stat_refresh
	awk '/^MemTotal/ { n += $2 } /^(MemFree|Active|Inactive|Unevictable):/ { n -= $2 }
		$1 == "count:" { n -= 4 * $2 } END { print n }' /proc/meminfo /proc/zoneinfo
}

# Some memory is freed late. Both readings allow for that alike, and neither is taken again.
settled_memory() {
	for _ in 1 2 3 4 5; do
		sleep 0.5
		kernel_memory
	done | sort -n | sed -n 3p
}

nothing_leaked() {
	local growth=$(($(settled_memory) - before))

	note "kernel memory grew by $growth KiB"
	((growth < 400 && $(pinned_pages) == 0))
}

check "IPv6 is disabled" test ! -d /proc/sys/net/ipv6
check "set up" pair || finish
check "traffic without IPv6" traffic zr0 zr1
check "rmmod takes the devices with it" rmmod zroce
check "warm up" cycles 3
before=$(settled_memory)
check "a hundred cycles" cycles 100
check "less than a page a cycle is left, and none pinned" nothing_leaked
finish
