#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# libFuzzer on the driver's packet parser and its check of work requests.
. selftests/lib.sh
. selftests/fuzz/libfuzzer.sh

check "the packet parser agrees with its model" fuzz packet 2000000
check "the check of requests agrees with its model" fuzz request 2000000
finish
