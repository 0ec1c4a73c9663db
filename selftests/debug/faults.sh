#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# A bad network, bad packets and bad rings.
. "$(dirname "$0")/lib.sh"

check "set up" switched_pair || finish
batches off
program extension network -t mix.all_at_once -t 'mix.full*' zr0 zr1
program wire rings -x noise.uc -x noise.ud -x noise.srq zr0 zr1
program deferred doorbells zr0 zr1
set_both extension 0
program "plain RC" network -t mix.all_at_once zr0/6 zr1/6
unpair

check "set up" lone_device || finish
program peer packets zr0
program peer protocol -x one_request_for_2_gib zr0
finish_cleanly
