#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Debian's cloud kernel, which has the RDMA core and neither rxe nor siw.
. selftests/lib.sh
. selftests/install/helpers.sh
only_if_slow_is_wanted "the cloud kernel"

check "make demo" says 0 '^ *65536 +2000 ' make demo KERNEL=cloud
check "on that kernel" also '^Linux .*-cloud-amd64'
check "and over the wire" also '^rx_packets +[0-9]+ +[1-9][0-9]{4,}'
finish
