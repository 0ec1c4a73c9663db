#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What RC's own tests leave out, between zroce and the kernel's rxe, each way.
# Not FLUSH: rxe sums the headers of that twice in its ICRC.
. "$(dirname "$0")/../lib.sh"
bin=build/selftests/verbs

need_rxe
check "rxe and zroce" rxe_pair || finish
for ends in "zr1 rxe0" "rxe0 zr1"; do
	# shellcheck disable=SC2086
	set -- $ends
	subtests "from $1" $bin/unreliable -q -t 'uc_sizes*' "$@"
	subtests "from $1" $bin/windows -t send_with_invalidate "$@"
	subtests "from $1" $bin/placement -t atomic_write "$@"
done
subtests "rxe beside zroce" build/selftests/accel/foreign rxe0 zr1@b
finish
