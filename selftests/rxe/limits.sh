#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# zroce meets the limits of the kernel's rxe: as type rxe all of them, and as type zroce
# those that a peer or a single request depends on.
. "$(dirname "$0")/../apps/lib.sh"
. selftests/rxe/devices.sh

# Not max_pkeys: rxe reports 64, and has one.
ALL='max_(qp|qp_wr|sge|sge_rd|cq|cqe|mr|pd|mw|ah|srq|srq_wr|srq_sge|msg_sz|.*rd_atom|.*mcast.*)'
ALL+='|gid_tbl_len'
OF_REQUESTS='max_(sge|sge_rd|srq_sge|cqe|ah|msg_sz|.*rd_atom|.*mcast.*)'

# limits DEVICE: lines of NAME VALUE.
limits() { ibv_devinfo -v -d "$1" | awk '$1 ~ /:$/ { sub(/:/, "", $1); print $1, $2 }'; }

# meets DEVICE PATTERN
meets() {
	local name theirs ours count=0 status=0

	limits "$1" >/tmp/ours || return
	while read -r name theirs; do
		ours=$(awk -v name="$name" '$1 == name { print $2 }' /tmp/ours)
		count=$((count + 1))
		((ours >= theirs)) || { echo "$name is $ours, and rxe's $theirs" && status=1; }
	done < <(grep -E "^($2) " /tmp/theirs)
	((count >= 12 && !status))
}

# The client takes the server's depth of READs, with no option to say otherwise.
reads_from_rxe() {
	local server_ns=a

	ip netns exec a timeout 120 ib_read_bw -F -n 8 -d rxe0 -x "$(gid_index rxe0 10.0.0.1)" &
	wait_until listening $! 18515 &&
		in_ns b timeout 120 ib_read_bw -F -n 8 -d zr1 -x "$(gid_index zr1 10.0.0.2)" 10.0.0.1 &&
		wait $!
}

need_rxe
check "rxe and zroce" rxe_pair || finish
limits rxe0 >/tmp/theirs
check "stock ib_read_bw reads from an rxe server" reads_from_rxe
check "type zroce meets the limits of requests" meets zr1 "$OF_REQUESTS"
check "zroce takes rxe's place" replace_rxe || finish
check "a device of type rxe" add_device a 1 rxe0 rxe
check "type rxe meets every limit" meets rxe0 "$ALL"
subtests "type rxe" build/selftests/verbs/limits -t reads_in_flight rxe0 zr1
finish
