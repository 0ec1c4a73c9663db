#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# fi_pingpong on each type of endpoint, with its data check and nothing in the environment.
. "$(dirname "$0")/lib.sh"

COUNT=8

# exchange TYPE SIZE
exchange() {
	local program=(fi_pingpong -p verbs -e "$1" -c -I "$COUNT" -S "$2")

	check "fi_pingpong $1, $2 bytes" carries $((2 * COUNT * $2)) \
		converse 47592 "${program[@]}" -- "${program[@]}" "$server"
}

check "two devices" exclusive_pair || finish
exchange msg "$MIB"
exchange rdm "$KIB"
exchange rdm "$MIB"
exchange dgram 512
finish
