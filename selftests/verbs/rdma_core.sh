#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# rdma-core's own tests, as Debian's python3-pyverbs ships them, without those
# for one vendor's hardware.
. "$(dirname "$0")/../lib.sh"

unpack() {
	cp -r /usr/share/doc/rdma-core/tests /tmp/rdma-core/ &&
		rm -f /tmp/rdma-core/tests/test_*{mlx5,efa,cuda}* && gunzip -r /tmp/rdma-core
}

# The rdma_cm tests find the netdev in sysfs, which lists it only in the initial namespace.
device() {
	ip netns attach a 1 && join_pair 1500 zr0 zroce
}

mkdir /tmp/rdma-core
check "the suite is installed" unpack || finish
check "a device" device || finish
echo 8 >/proc/sys/vm/nr_hugepages

subtests suite run_python selftests/verbs/rdma_core.py /tmp/rdma-core zr0
finish
