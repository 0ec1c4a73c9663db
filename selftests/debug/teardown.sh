#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Teardown under traffic, failed allocations, and reloading.
. selftests/debug/lib.sh

teardown_tests
check "set up" pair || finish
subtests allocation build/selftests/debug/allocation "${flags[@]}" zr0 zr1
check "rmmod takes the devices with it" rmmod zroce
check "three cycles of load, traffic and unload" cycles 3
insmod "$ZROCE_MODULE"
finish_cleanly
