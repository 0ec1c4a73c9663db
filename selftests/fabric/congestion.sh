#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
. "$(dirname "$0")/../lib.sh"

subtests congestion run_python selftests/fabric/congestion.py "$@"
finish
