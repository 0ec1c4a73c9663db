# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# This group runs short forms of other groups' tests on two CPUs of the debug
# kernel. The runner fails a test on any report from KASAN, UBSAN or lockdep.
. "$(dirname "${BASH_SOURCE[0]}")/../faults/common/lib.sh"

flags=(-q -p 300)
WAIT=300
kmemleak=/sys/kernel/debug/kmemleak

# An object is reported once it is 5 s old and unchanged since the scan before.
no_leaks() {
	rmmod zroce && echo scan >"$kmemleak" && sleep 5 && echo scan >"$kmemleak" &&
		! grep . "$kmemleak"
}

# Lockdep turns itself off when its tables fill, and would then pass anything.
lockdep_is_on() { grep -q 'debug_locks: *1' /proc/lockdep_stats; }

finish_cleanly() {
	check "lockdep watched to the end" lockdep_is_on
	check "kmemleak finds nothing once the module is gone" no_leaks
	finish
}
