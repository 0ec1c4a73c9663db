#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# libFuzzer on the driver's packet parser and its check of work requests. A run
# is short and repeatable; with FUZZ_SECONDS, each target runs that long from a
# fresh seed. An input that fails is left in build/fuzz/.
. selftests/lib.sh

extent=(-seed=1 -runs=2000000)
[ -z "${FUZZ_SECONDS:-}" ] || extent=("-max_total_time=$FUZZ_SECONDS")

# fuzz TARGET LONGEST-INPUT
fuzz() {
	local log=build/fuzz/$1.log

	make -s "build/fuzz/$1" || return
	# Without randomisation: the sanitizers of clang 14 cannot cope with 32 bits of it.
	setarch -R "build/fuzz/$1" "${extent[@]}" -max_len="$2" -len_control=0 -use_value_profile=1 \
		-artifact_prefix=build/fuzz/ 2>&1 | tee "$log"
	((PIPESTATUS[0] == 0)) && note "$(grep DONE "$log")"
}

check "the packet parser agrees with its model" fuzz packet 42
check "the check of requests agrees with its model" fuzz request 577
finish
