#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The advertised limits.
. "$(dirname "$0")/../lib.sh"
limits=build/selftests/verbs/limits

check "a pair at MTU 9000" pair 9000 || finish
check "a mapping for every queue" sysctl -w vm.max_map_count=131072
subtests wire $limits -x 'message_size.[sr]*' zr0 zr1
subtests local $limits -t full_queues -t reads_in_flight -t 'message_size*' zr0
finish
