# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# What every test in shell starts with. It goes on at the top of the tree, or skips.

test_script=$(readlink -f "$0")
cd "${BASH_SOURCE[0]%lib.sh}.." || exit
. selftests/lib/options.sh
. selftests/lib/tap.sh
. selftests/lib/place.sh
take_place "$test_script" "$@"
. selftests/lib/topology.sh
tap_start
