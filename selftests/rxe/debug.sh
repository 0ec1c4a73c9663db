#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Abused rings and resizes on the debug kernel, where KASAN sees a stray access.
. "$(dirname "$0")/../debug/lib.sh"
. selftests/rxe/devices.sh

check "two devices of type rxe" drop_in_pair || finish
subtests rings build/selftests/rxe/rings "${flags[@]}" zr0 zr1
subtests cq build/selftests/verbs/cq "${flags[@]}" -t '*resiz*' zr0 zr1
subtests srq build/selftests/verbs/srq "${flags[@]}" -t '*resiz*' zr0 zr1
check "rdma_rxe unloads with its devices" rmmod rdma_rxe
finish_cleanly
