#!/busybox sh
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=dash disable=SC2154
#
# The guest's first process. The host's root is mounted read-only, under an
# overlay in memory; only the working directory is written through. The
# runner's variables are in /settings.
set -e
/busybox mkdir -p /bin /host /memory /new /dev /proc
/busybox mount -t proc proc /proc
/busybox --install -s /bin
export PATH=/bin
# shellcheck source=/dev/null
. /settings

# share TAG HOST_DIRECTORY DIRECTORY 9P_OPTIONS
share() {
	mkdir -p "$3"
	if [ "$machine" = qemu ]; then
		mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,access=any,$4" "$1" "$3"
	else
		# As an option of hostfs, a path could not hold a comma.
		mkdir "/hostfs-$1"
		mount -t hostfs hostfs "/hostfs-$1"
		mount -o bind "/hostfs-$1$2" "$3"
	fi
}

for file in /*.ko; do
	[ ! -e "$file" ] || insmod "$file"
done
share root / /host ro,cache=loose
mount -t tmpfs -o size=90% tmpfs /memory
mkdir /memory/upper /memory/work
mount -t overlay -o lowerdir=/host,upperdir=/memory/upper,workdir=/memory/work overlay /new

mount -t proc proc /new/proc
mount -t sysfs sysfs /new/sys
mount -t debugfs debugfs /new/sys/kernel/debug
mount -t cgroup2 cgroup2 /new/sys/fs/cgroup
mount -t devtmpfs devtmpfs /new/dev
mkdir /new/dev/pts /new/dev/shm
mount -t devpts devpts /new/dev/pts
mount -t tmpfs tmpfs /new/dev/shm
mount -t tmpfs -o mode=755 tmpfs /new/run
[ ! -d /new/sys/kernel/tracing ] || mount -t tracefs tracefs /new/sys/kernel/tracing
ln -s /proc/self/fd /new/dev/fd
ln -s fd/0 /new/dev/stdin
ln -s fd/1 /new/dev/stdout
ln -s fd/2 /new/dev/stderr

mkdir -p /new/run/lock /new/run/zroce/written
mount -o bind /memory/upper /new/run/zroce/written
cp /busybox /settings /new/run/zroce
share job "$job" /new/run/zroce/job cache=none
[ "$work" = / ] || share work "$work" "/new$work" cache=loose
exec switch_root /new /bin/bash "$guest/job.sh"
