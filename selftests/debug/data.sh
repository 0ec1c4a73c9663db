#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The data paths of the rc and verbs groups.
. "$(dirname "$0")/lib.sh"

# suite NAME GROUP/PROGRAM ARGUMENT...
suite() { subtests "$1 ${2#*/}" "build/selftests/$2" "${flags[@]}" "${@:3}"; }

check "set up" pair 9000 || finish
suite wire rc/data zr0/6 zr1/6
suite wire rc/cm zr0@a zr1@b
suite wire verbs/multicast zr0@a zr1@b
for name in errors srq windows unreliable; do
	suite wire "verbs/$name" -x 'every*' zr0 zr1
done
for name in rc/data verbs/{cq,qp,regions,placement}; do
	suite local "$name" zr0
done
finish_cleanly
