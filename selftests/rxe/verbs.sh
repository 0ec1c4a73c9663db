#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The tests of the verbs, through stock librxe. Those left out test what librxe itself
# lacks or refuses, as Documentation/rxe.md lists it.
. "$(dirname "$0")/../lib.sh"
. selftests/rxe/devices.sh
bin=build/selftests/verbs

check "two devices of type rxe" drop_in_pair || finish
subtests errors $bin/errors -q -x fails.misaligned -x fails.atomic_too_short zr0 zr1
subtests qp $bin/qp -x 'posting_too_early*' -x 'the_error_state_flushes*' -x 'reset_forgets*' \
	-x 'only_a_signalled*' zr0 zr1
subtests cq $bin/cq -q -x 'errors_wake*' -x 'moderation*' -x 'destroying_a_qp*' \
	-x 'extended_polling*' -x 'timestamps*' -x 'overrun_is_ignored*' zr0 zr1
subtests srq $bin/srq -q zr0 zr1
subtests windows $bin/windows -q zr0 zr1
subtests unreliable $bin/unreliable -q zr0 zr1
subtests placement $bin/placement -x 'flush.*' zr0 zr1
subtests rings build/selftests/rxe/rings zr0 zr1
subtests "local rings" build/selftests/rxe/rings -q zr0
subtests data build/selftests/rc/data -q zr0 zr1
subtests "local data" build/selftests/rc/data -q zr0
subtests rdma_cm build/selftests/rc/cm zr0@a zr1@b
finish
