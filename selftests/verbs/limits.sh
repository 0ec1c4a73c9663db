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

group=/tmp/cgroup/test
in_own_cgroup() { (echo "$BASHPID" >"$group/cgroup.procs" && "$@"); }
mkdir /tmp/cgroup && mount -t cgroup2 none /tmp/cgroup && mkdir "$group" &&
	echo +memory >/tmp/cgroup/cgroup.subtree_control
subtests device_memory in_own_cgroup build/selftests/verbs/device_memory -t '*cgroup' zr0 zr0 "$group"
finish
