#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# ucx_perftest on each verbs transport, and then with UCX left to choose, with
# nothing in the environment.
. selftests/apps/lib.sh

COUNT=16

# run TEST SIZE [TRANSPORT LAYOUT]
run() {
	local serve=(ucx_perftest) ask=(ucx_perftest "$server" -t "$1" -s "$2" -n "$COUNT" -w 1)

	if (($# > 2)); then
		serve+=(-d zr1:1 -x "$3")
		ask+=(-d zr0:1 -x "$3" -D "$4")
	fi
	check "ucx_perftest $1${3:+ on $3, $4}" carries $((COUNT * $2)) \
		converse 13337 unshare --ipc "${serve[@]}" -- "${ask[@]}"
}

check "two devices" exclusive_pair || finish
run am_lat 32 rc_verbs short
run put_bw $((64 * KIB)) rc_verbs zcopy
run get $((64 * KIB)) rc_verbs zcopy
run fadd 8 rc_verbs short
run am_lat 32 ud_verbs short
run am_bw 512 ud_verbs bcopy
run tag_bw "$MIB"
finish
