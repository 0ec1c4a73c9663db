#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# No packet delivers what its buffer holds after the application has it back.
. "$(dirname "$0")/lib.sh"

check "set up" pair 9000 || finish
reuse_tests
finish
