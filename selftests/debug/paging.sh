#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# On-demand paging, XRC, device memory and importing. This kernel has no userfaultfd or hugetlbfs.
. "$(dirname "$0")/lib.sh"

bin=build/selftests/verbs

check "set up" pair 9000 || finish
for ends in "zr0 zr1" zr0; do
	# shellcheck disable=SC2086
	set -- "${flags[@]}" -x 'a_slow*' -x huge_pages -x '*extension' -x '*cgroup' $ends
	subtests "$ends paging" $bin/paging -x '*_imm' "$@"
	subtests "$ends xrc" $bin/xrc -x 'each_size*' -x 'the_srq*_imm' "$@"
	subtests "$ends device_memory" $bin/device_memory "$@"
done
subtests import $bin/import "${flags[@]}" zr0 zr1
finish_cleanly
