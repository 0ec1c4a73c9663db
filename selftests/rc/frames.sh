#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# What is on the wire, as other people's code sees it, and their frames as the driver does.
# ZROCE_FRAMES may name a file of more frames, such as hardware's: a name and its hex on each line.
. "$(dirname "$0")/../lib.sh"
sample=build/selftests/rc/sample
needs ethtool nsenter tshark
/usr/bin/python3 -c "import scapy" 2>/dev/null || skip_all "it needs scapy"
dir=$(mktemp -d)

# Not in_ns: the sysfs of another namespace has no hw_counters.
frames() { DEVICE=$zr1 nsenter --net=/run/netns/a /usr/bin/python3 selftests/rc/frames.py "$@"; }

capture() { frames capture "$1" sh -c "$sample $zr0/4 $zr1/4 && $sample $zr0/6 $zr1/6"; }

# noted COMMAND...: show its output even if it passes.
noted() {
	local output

	output=$("$@") && note "$output"
}

# tshark guesses at a payload's protocol, and the sample's random bytes can mislead it.
guesses=(eth_over_ib fc_infiniband iser_infiniband lnet_ib mellanox_eoib nvme_rdma
	rpcrdma_infiniband sdp_infiniband smb_direct_infiniband smcr_infiniband)

# tshark_decodes FILE OPCODE...: every frame has a BTH and none is malformed. Each of the
# opcodes is there, and the extended headers hold what the sample posted.
tshark_decodes() {
	local opcode

	tshark -n -r "$1" "${guesses[@]/#/--disable-heuristic=}" -T fields \
		-E separator=, -e infiniband.bth.opcode -e infiniband.reth.dmalen \
		-e infiniband.atomiceth.swapdt -e infiniband.deth.q_key -e _ws.malformed \
		>"$dir/fields" || return
	! grep -v '^[0-9].*,$' "$dir/fields" || return
	for opcode in "${@:2}" 32 33 34 100 101; do
		grep -q "^$opcode," "$dir/fields" || ! echo "no opcode $opcode" || return
	done
	grep -x "6,$((5 * 4096 + 3)),,," "$dir/fields" &&
		grep -x "20,,$((0x1122334455)),," "$dir/fields" &&
		grep '^100,,,0x0*11223344,' "$dir/fields"
}

check "a pair at MTU 9000" pair 9000 || finish
for ns in a b; do
	check "$ns segments and sums in software" in_ns $ns \
		ethtool -K eth0 tx-udp-segmentation off tx off
done

check "capture" capture "$dir/auto.pcap"
check "the capture held batches" test "$(counter "$zr0" tx_batches)" -gt 0
check "scapy and zlib compute the same ICRCs" noted frames icrc "$dir/auto.pcap"
# The responses of an even cut are all MIDDLE.
check "tshark decodes the frames" tshark_decodes "$dir/auto.pcap" {0..12} 14 {16..20}

setting "$zr0" wire strict
setting "$zr1" wire strict
check "capture with wire=strict" capture "$dir/strict.pcap"
check "strict frames look as hardware's do" frames strict "$dir/strict.pcap"
check "tshark decodes them" tshark_decodes "$dir/strict.pcap" {0..20}

check "scapy's frames pass the driver's check" noted frames replay
if [ -n "${ZROCE_FRAMES:-}" ]; then
	# A frame may be from its own destination.
	in_ns b sysctl -q net.ipv4.conf.eth0.accept_local=1
	check "so do those of $ZROCE_FRAMES" noted frames replay "$ZROCE_FRAMES"
fi

check "b merges" in_ns b ethtool -K eth0 gro on
check "a merged batch with consecutive IP IDs" frames merge consecutive
check "a merged batch with a constant IP ID" frames merge constant
check "packets whose IP IDs are not those that they were summed with" frames merge renumbered
finish
