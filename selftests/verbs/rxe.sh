#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What RC's own tests leave out, between zroce and the kernel's rxe, each way.
# Not FLUSH: rxe sums the headers of that twice in its ICRC.
. selftests/lib.sh
bin=build/selftests/verbs

check "rxe and zroce" rxe_pair || finish
for ends in "zr1 rxe0" "rxe0 zr1"; do
	# shellcheck disable=SC2086
	set -- $ends
	subtests "from $1" $bin/unreliable -q -t 'uc_sizes*' "$@"
	subtests "from $1" $bin/windows -t send_with_invalidate "$@"
	subtests "from $1" $bin/placement -t atomic_write "$@"
done
finish
