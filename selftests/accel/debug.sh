#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Misuse and teardown under KASAN, UBSAN, lockdep and kmemleak.
. "$(dirname "$0")/../debug/lib.sh"
programs=build/selftests/accel

check "two hosts" pair 9000 || finish
setting zr0 polled_doorbell 1
setting zr1 polled_doorbell 1

subtests triggers $programs/triggers -t 'an_incoming*' -t 'cancel*' -t 'waiting*' zr0@a zr1@b
subtests misuse $programs/misuse -q zr0@a zr1@b
unpair
finish_cleanly
