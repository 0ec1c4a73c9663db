#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# rt.sh on a newer PREEMPT_RT, where a task that has bottom halves off can preempt another such.
. selftests/lib.sh
. selftests/install/helpers.sh
only_if_slow_is_wanted "the backported real-time kernel"

subtests 7.3-rt tools/zroce run --hosts 0 --kernel 7.3-rt -- selftests/install/rt.sh
finish
