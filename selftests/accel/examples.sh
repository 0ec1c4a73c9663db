#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The programs in tools/examples, on four hosts.
. "$(dirname "$0")/../lib.sh"
examples=build/tools/examples
addresses=(10.0.0.{1..4})

# all_right PROGRAM: every rank checks its own result.
all_right() {
	tools/examples/on-all-hosts.sh "$1" >/tmp/output && cat /tmp/output &&
		[ "$(grep -c 'are right$' /tmp/output)" = 4 ]
}

stopped() { [[ $(<"/proc/$1/stat") == *") T "* ]]; }

# The hosts in the middle forward everything while their processes are stopped.
broadcast_unattended() {
	local rank pids=() go

	mkfifo /tmp/go && exec {go}<>/tmp/go
	for rank in 0 1 2 3; do
		ip netns exec "host$rank" "$examples/broadcast" -w "$rank" "${addresses[@]}" \
			<&"$go" >"/tmp/rank$rank" &
		pids+=($!)
	done
	wait_until grep -q 'in place' /tmp/rank0 &&
		kill -STOP "${pids[1]}" "${pids[2]}" &&
		wait_until stopped "${pids[1]}" && wait_until stopped "${pids[2]}" &&
		echo >&"$go" &&
		wait_until grep -q 'are right' /tmp/rank3 &&
		kill -CONT "${pids[1]}" "${pids[2]}" || return
	for rank in 0 1 2 3; do
		wait "${pids[rank]}" && grep 'are right' "/tmp/rank$rank" || return
	done
}

# fails_saying WORDS COMMAND...
fails_saying() { ! "${@:2}" 2>/tmp/error && grep -F "$1" /tmp/error; }

posting() {
	"$examples/posting" zr0 "$(gid_index zr0 10.0.0.1)" zr1 "$(gid_index zr1 10.0.0.2)" \
		"$1" 256 | grep -E "^$1 [0-9]+ [0-9]+$"
}

for rank in 0 1 2 3; do
	wait_until gid_index "zr$rank" "${addresses[rank]}" >/dev/null
done

check "broadcast, with the middle hosts' processes stopped" broadcast_unattended
check "allreduce names the setting that it needs" \
	fails_saying zr0/zroce/polled_doorbell $examples/allreduce 0 "${addresses[@]}"
check "a rank beyond the hosts is refused" \
	fails_saying "rank" $examples/allreduce 4 "${addresses[@]}"
check "allreduce from stand-ins" all_right $examples/allreduce
check "allreduce from the CUDA example, on CPU threads" all_right build/accel/allreduce_cuda
check "broadcast, as the manual runs it" all_right $examples/broadcast
for mode in ordinary polled triggered; do
	check "posting, $mode" posting $mode
done
finish
