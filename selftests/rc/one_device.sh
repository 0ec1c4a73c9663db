#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Both QPs on one device, under a name of the user's choice: with no packets, then on lo.
. "$(dirname "$0")/../lib.sh"
bin=build/selftests/rc

check "a pair at MTU 9000" pair 9000 || finish
check "a second device, in the test's own namespace" ip -batch - <<-EOF
	link set lo up
	link add home0 type veth peer name home1
	link set home0 up
	link set home1 up
	address add 10.1.0.1/24 dev home0
	address add 10.1.0.2/24 dev home0
EOF
check "any name will do" rdma link add "${sandbox}my_nic" type zroce netdev home0

subtests "local IPv4" $bin/data "$zr0/4"
subtests "local IPv6" $bin/data -q "$zr0/6"
subtests "local" $bin/protocol -x 'a_gap*' -x 'a_late*' "$zr0"
subtests "local" $bin/cm "$zr0@a"
subtests "local" $bin/paths -t 'local*' "$zr0"
subtests "local" $bin/syscalls "$zr0"
subtests "local, two addresses" $bin/data -q "${sandbox}my_nic/10.1.0.1" "${sandbox}my_nic/10.1.0.2"

setting "$zr0" local_path 0
subtests "lo IPv4" $bin/data "$zr0/4"
subtests "lo IPv6" $bin/data -q "$zr0/6"
subtests "lo" $bin/protocol "$zr0"
subtests "lo" $bin/paths -t batched_write "$zr0"
finish
