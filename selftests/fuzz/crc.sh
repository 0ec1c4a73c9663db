#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# The driver's CRC routines, run natively against a bitwise CRC.
. selftests/lib.sh

check "the routines build in user space" make -s build/fuzz/crc &&
	subtests crc build/fuzz/crc
finish
