#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# provider.sh TREE PROGRAM...: run those tests of that tree, with its provider.
. "$(dirname "$0")/../../lib.sh"
old=$1
shift

only_the_old_one_loads() {
	LD_DEBUG=files ibv_devinfo -d zr0 >/tmp/loaded 2>&1 &&
		grep "calling init: $old/build/lib/libzroce" /tmp/loaded &&
		! grep 'calling init: .*libzroce' /tmp/loaded | grep -vF "$old/"
}

echo "driver $old/build/lib/libzroce" >/etc/libibverbs.d/zroce.driver
check "two hosts" pair 9000 || finish
check "libibverbs loads the old provider alone" only_the_old_one_loads || finish
setting zr0 polled_doorbell 1
setting zr1 polled_doorbell 1
for program; do
	subtests "$program" "$old/build/selftests/$program" -s "${ZROCE_SEED:-1}" zr0@a zr1@b
done
finish
