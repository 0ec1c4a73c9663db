#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# libFuzzer on the translation of rxe's send slots.
. "$(dirname "$0")/../lib.sh"
. selftests/fuzz/libfuzzer.sh

check "a translated slot is accepted just when a model accepts it" fuzz rxe_slot 1000000
finish
