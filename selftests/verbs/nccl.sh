#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# NCCL's pattern of verbs, with the two ends on two CPUs.
. "$(dirname "$0")/../lib.sh"

check "a pair at MTU 9000" pair 9000 || finish
subtests wire build/selftests/verbs/nccl "$zr0" "$zr1"
subtests local build/selftests/verbs/nccl "$zr0"
finish
