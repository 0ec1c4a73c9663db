#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The thread behind polled doorbells: when it exists, its delay, and its fairness.
. "$(dirname "$0")/../lib.sh"

check "two hosts" pair 9000 || finish
subtests wire build/selftests/accel/poller zr0@a zr1@b
subtests "one device" build/selftests/accel/poller -t 'busy*' zr0@a
finish
