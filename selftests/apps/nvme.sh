#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# NVMe over Fabrics: fio verifies a RAM disk behind the kernel's target, also
# while the controller is reset.
. "$(dirname "$0")/lib.sh"

NQN=nqn.2014-08.org.example:zroce DISK=/dev/nvme0n1 SIZE=$((16 * MIB))
FIO=(fio --name=verify --filename="$DISK" --size="$SIZE" --ioengine=libaio --direct=1
     --iodepth=16 --rw=randwrite --verify=crc32c --verify_fatal=1 --aux-path=/tmp)

export_disk() (
	set -e
	modprobe brd rd_nr=1 rd_size=$((SIZE / KIB))
	modprobe -a nvmet-rdma nvme-rdma
	mountpoint -q /sys/kernel/config || mount -t configfs none /sys/kernel/config
	cd /sys/kernel/config/nvmet
	mkdir "subsystems/$NQN" "subsystems/$NQN/namespaces/1" ports/1
	echo 1 >"subsystems/$NQN/attr_allow_any_host"
	echo /dev/ram0 >"subsystems/$NQN/namespaces/1/device_path"
	echo 1 >"subsystems/$NQN/namespaces/1/enable"
	echo rdma >ports/1/addr_trtype
	echo ipv4 >ports/1/addr_adrfam
	echo 10.0.0.2 >ports/1/addr_traddr
	echo 4420 >ports/1/addr_trsvcid
	ln -s "$PWD/subsystems/$NQN" ports/1/subsystems/
)

# connect SOURCE_ADDRESS
connect() {
	nvme connect -t rdma -n "$NQN" -a 10.0.0.2 -s 4420 -w "$1" -q "$NQN-host" &&
		wait_until test -b "$DISK"
}

disconnect() { nvme disconnect -n "$NQN" && wait_until test ! -e "$DISK"; }

reached() { (($(roce_bytes) >= $1)); }

# Far more than fio has in flight or has yet to verify.
progress() { wait_until reached $(($(roce_bytes) + SIZE)); }

resets_under_io() {
	local fio status=0

	"${FIO[@]}" --bs=64k --time_based --runtime=1h --verify_backlog=32 \
		--trigger-file=/tmp/fio-stop &
	fio=$!
	for _ in 1 2 3; do
		progress && nvme reset /dev/nvme0 || status=1
	done
	progress || status=1
	touch /tmp/fio-stop
	wait "$fio" && return "$status"
}

# suite WHERE SOURCE_ADDRESS
suite() {
	check "$1: connect" connect "$2" || finish
	# Small writes travel inside the command, and the rest through registered memory.
	check "$1: fio verifies 512 bytes to 8 KiB" carries $((2 * MIB)) \
		"${FIO[@]}" --bsrange=512-8k --size="$((2 * MIB))"
	check "$1: fio verifies 4 KiB to 1 MiB" carries "$SIZE" "${FIO[@]}" --bsrange=4k-1m
	check "$1: fio verifies across three resets" resets_under_io
	check "$1: the target holds what the host reads" \
		cmp <(dd status=none if="$DISK" bs=1M iflag=direct) \
			<(dd status=none if=/dev/ram0 bs=1M iflag=direct)
	check "$1: disconnect" disconnect
}

check "two devices" initial_pair 9000 || finish
check "a target" export_disk || finish
suite "two devices" 10.0.0.1
together
suite "one device" 10.0.0.2
finish
