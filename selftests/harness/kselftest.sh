#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# An installed copy of the tests runs away from the checkout, on a host with zroce installed.
# Arguments choose other tests for run_kselftest.sh to run there.
. "$(dirname "$0")/../lib.sh"

copy=$(mktemp -d)
trap 'rm -rf "$copy"' EXIT
unset MAKEFLAGS

check "make install" make -C selftests install INSTALL_PATH="$copy/the tests" || finish
check "it lists each test that needs the module" \
	grep -x 'selftests/faults:placement.sh' <("$copy/the tests/run_kselftest.sh" --list)
subtests guest tools/zroce run --hosts 0 --cpus 1 --kernel "${KERNEL:-6.12}" -- \
	selftests/harness/guest/host.sh "$copy/the tests" "$@"
finish
