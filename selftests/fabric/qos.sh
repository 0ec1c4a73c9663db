#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
. selftests/lib.sh

PYTHONPATH=tools subtests qos /usr/bin/python3 -B selftests/fabric/qos.py "$@"
finish
