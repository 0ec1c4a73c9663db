#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# A race that needs two CPUs: pages taken back while a peer on this host reads them.
. "$(dirname "$0")/common/lib.sh"

check "set up" slow_pair || finish
program "two CPUs" teardown -t 'a_source_overwritten*' zr0 zr1
finish
