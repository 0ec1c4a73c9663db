#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# NFS over RDMA, from namespace a to the kernel's server in b, with checksummed files.
. "$(dirname "$0")/lib.sh"

SIZES=(1 1000 4097 70001 $((MIB + 3)) $((8 * MIB)))
TOTAL=$((9 * MIB))

# Unlike in_ns, this keeps what the command mounts.
enter() { nsenter --net="/run/netns/$1" "${@:2}"; }

make_files() {
	local size

	for size in "${SIZES[@]}"; do
		head -c "$size" /dev/urandom >"/tmp/files/$size" || return
	done
	(cd /tmp/files && sha256sum -- *) >/tmp/sums
}

serve() {
	modprobe -a nfsd rpcrdma &&
		mount -t tmpfs none /tmp/export &&
		enter b mount -t nfsd none /proc/fs/nfsd &&
		enter b rpcbind &&
		enter b exportfs -i -o rw,fsid=0,no_root_squash,insecure 10.0.0.1:/tmp/export &&
		enter b rpc.mountd &&
		enter b rpc.nfsd --rdma=20049 --grace-time=10 4
}

# mounted VERSION COMMAND...: a fresh mount each time, so that nothing comes from a cache.
mounted() {
	local path=/ status=0

	[ "$1" != 3 ] || path=/tmp/export
	enter a mount -t nfs -o "vers=$1,proto=rdma,port=20049,nolock" "$server:$path" /tmp/mount ||
		return
	"${@:2}" || status=$?
	umount /tmp/mount && return "$status"
}

intact() { (cd "$1" && sha256sum --check /tmp/sums); }

mkdir /tmp/{files,export,mount}
check "two devices" pair 9000 || finish
check "files" make_files || finish
check "a server" serve || finish
for version in 3 4.2; do
	check "NFS $version: write" carries "$TOTAL" \
		mounted "$version" cp -r /tmp/files "/tmp/mount/$version"
	check "NFS $version: the server's checksums match" intact "/tmp/export/$version"
	check "NFS $version: the client's checksums match" carries "$TOTAL" \
		mounted "$version" intact "/tmp/mount/$version"
done
check "the server stops" enter b rpc.nfsd 0
finish
