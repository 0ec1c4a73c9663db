#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
. "$(dirname "$0")/../lib.sh"

subtests recovery run_python selftests/fabric/recovery.py "$@"
finish
