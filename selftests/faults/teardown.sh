#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Teardown under traffic. The guest's clock counts instructions, so the limit of
# 2 s does not depend on the host.
. "$(dirname "$0")/common/lib.sh"

teardown_tests
check "set up" slow_pair && set_both extension 0 &&
	program "plain RC" teardown -x 'removal.*' zr0 zr1
program "one device" teardown -x 'removal.*' zr0 zr0
finish
