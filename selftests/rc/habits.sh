#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Gathered doorbells and ACKs that ride with data. The guest's clock counts instructions.
. "$(dirname "$0")/../lib.sh"

check "a pair at MTU 1500" pair || finish
subtests habits build/selftests/rc/habits zr0 zr1
finish
