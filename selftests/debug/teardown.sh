#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Teardown under traffic, failed allocations, and reloading.
. "$(dirname "$0")/lib.sh"

teardown_tests
check "set up" pair || finish
echo N | tee /sys/kernel/debug/fail{slab,_page_alloc}/ignore-gfp-wait >/dev/null
echo 0 | tee /sys/kernel/debug/fail{slab,_page_alloc}/verbose \
	/sys/kernel/debug/fail_page_alloc/min-order >/dev/null
subtests allocation build/selftests/debug/allocation "${flags[@]}" zr0 zr1
check "rmmod takes the devices with it" rmmod zroce
check "three cycles of load, traffic and unload" cycles 3
insmod "$ZROCE_MODULE"
finish_cleanly
