#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The first release's provider, under that release's own tests, on today's module.
. "$(dirname "$0")/lib.sh"

# Between them, these use every ring, mapping and command that the provider has.
programs=(rc/{data,cm} verbs/{cq,srq,qp,regions,windows,unreliable,extended}
	accel/{rings,counters,triggers})

check "the old provider and its tests build" \
	in_release make -s provider "${programs[@]/#/build/selftests/}" || finish
subtests old guest -- selftests/compat/guest/provider.sh "$old" "${programs[@]}"
finish
