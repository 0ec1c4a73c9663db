#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# libFuzzer on the translation of rxe's send slots. FUZZ_SECONDS gives a longer run.
. "$(dirname "$0")/../lib.sh"

extent=(-seed=1 -runs=1000000)
[ -z "${FUZZ_SECONDS:-}" ] || extent=("-max_total_time=$FUZZ_SECONDS")

check "the target builds" make -s build/fuzz/rxe_slot || finish
# Without randomisation: the sanitizers of clang 14 cannot cope with 32 bits of it.
check "a translated slot is accepted just when a model accepts it" \
	setarch -R build/fuzz/rxe_slot "${extent[@]}" -max_len=721 -len_control=0 \
	-use_value_profile=1 -artifact_prefix=build/fuzz/
finish
