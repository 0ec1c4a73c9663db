#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Real hosts' netdevs, two queues, and the kernel's rxe as a server.
. "$(dirname "$0")/lib.sh"

start_afresh() { rmmod zroce && ip -all netns delete && insmod "$ZROCE_MODULE"; }

subtests netdevs selftests/verbs/host.sh
check "a fresh start" start_afresh || finish
subtests "two queues" selftests/load/xps.sh "${flags[@]}"
check "another" start_afresh || finish
subtests rxe selftests/rxe/limits.sh
check "the drop-in unloads" rmmod rdma_rxe
finish_cleanly
