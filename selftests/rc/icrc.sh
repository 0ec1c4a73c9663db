#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The setting "icrc", with and without a wire.
. "$(dirname "$0")/../lib.sh"

check "a pair at MTU 9000" pair 9000 || finish
check "the default is auto" grep -x auto "/sys/class/infiniband/$zr0/zroce/icrc"
subtests IPv4 build/selftests/rc/icrc "$zr0@a/4" "$zr1@b/4"
subtests IPv6 build/selftests/rc/icrc -t 'agreement.auto*' -t 'agreement.udp_on*' \
	"$zr0@a/6" "$zr1@b/6"
finish
