#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# Bad packets from a peer, and bad rings and greed from a process.
. "$(dirname "$0")/common/lib.sh"

log_lines() { dmesg | wc -l; }

check "set up" lone_device || finish
before=$(log_lines)
program IPv4 packets zr0/4
program IPv6 packets -x 'every_opcode*' zr0/6
program "extension=1" protocol zr0/4
setting zr0 extension 0
program "extension=0" protocol -x one_request_for_2_gib -x 'extension_*' zr0/6
check "all those packets logged nothing" test "$(log_lines)" -eq "$before" || dmesg | tail
unpair

check "set up" pair || finish
program "wire" rings zr0 zr1
program "one device" rings zr0 zr0
program "deferred" doorbells zr0 zr1
program memory memory zr0
finish
