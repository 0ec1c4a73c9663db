#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Today's module and the first release's, in two guests joined by virtio-net.
. "$(dirname "$0")/lib.sh"

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

build_old() {
	local kernel

	kernel=$(tools/guest/kernel.sh "${KERNEL:-6.12}") && in_release make -s provider &&
		old_module=$(tools/guest/module.sh "$kernel" "$old")
}

# end on|off ARGUMENT...: one guest, whose QEMU listens or connects.
end() {
	guest --qemu-args "-netdev stream,id=n,server=$1,addr.type=unix,addr.path=$scratch/link
		-device virtio-net-pci,netdev=n,romfile=,mac=02:00:00:00:00:0$2" -- \
		selftests/compat/guest/peer.sh "${@:2}"
}

# The old end's results, once it has ended.
replay() {
	cat "$scratch/old"
	return "$1"
}

check "the old module builds" build_old || finish
end on 2 "$old_module" "$old/build/lib/libzroce" >"$scratch/old" 2>&1 &
old_end=$!
WAIT=300 check "the old end starts" wait_until test -S "$scratch/link" && subtests new end off 1
wait "$old_end" && status=0 || status=$?
subtests old replay "$status"
finish
