#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Rings, counters and triggers, across the wire and on one device.
. "$(dirname "$0")/../lib.sh"
programs=build/selftests/accel

check "two hosts" pair 9000 || finish
setting "$zr0" polled_doorbell 1
setting "$zr1" polled_doorbell 1

for program in rings counters triggers cuda; do
	subtests $program $programs/$program "$zr0@a" "$zr1@b"
done
subtests "counters, one device" $programs/counters -x 'a_resent*' "$zr0@a"
subtests "triggers, one device" $programs/triggers "$zr0@a"
subtests discard $programs/discard "$zr0@a"
subtests misuse $programs/misuse "$zr0@a" "$zr1@b"
finish
