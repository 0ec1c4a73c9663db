#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# Build build/zroce-dkms_*.deb (the module's source) and build/zroce_*.deb (the
# provider and the command, for this machine's release of rdma-core).
set -euo pipefail
cd "$(dirname "$(readlink -f "$0")")/../.."
umask 022

version=$(tools/zroce --version | cut -d' ' -f2)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# script PACKAGE NAME: a maintainer script, from the standard input.
script() {
	mkdir -p "$stage/$1/DEBIAN"
	printf '#!/bin/sh\nset -e\n%s\n' "$(cat)" >"$stage/$1/DEBIAN/$2"
	chmod 755 "$stage/$1/DEBIAN/$2"
}

# pack PACKAGE ARCHITECTURE: its own control fields are on the standard input.
pack() {
	local root=$stage/$1 deb=build/$1_${version}_$2.deb

	mkdir -p "$root/DEBIAN" "$root/usr/share/doc/$1"
	cat LICENSE LICENSE.Linux-OpenIB >"$root/usr/share/doc/$1/copyright"
	chmod -R u=rwX,go=rX "$root"
	cat - /dev/fd/3 3<&0 >"$root/DEBIAN/control" <<-EOF
		Package: $1
		Version: $version
		Architecture: $2
		Maintainer: The zroce contributors <zroce@localhost>
		Section: net
		Priority: optional
		Installed-Size: $(du -sk "$root/usr" | cut -f1)
	EOF
	dpkg-deb --root-owner-group --build "$root" "$deb" >/dev/null
	echo "$deb"
}

module_package() {
	local source=$stage/zroce-dkms/usr/src/zroce-$version

	mkdir -p "$source"
	cp -r Kbuild kernel uapi "$source"
	sed "s/@VERSION@/$version/" tools/packaging/dkms.conf >"$source/dkms.conf"
	script zroce-dkms postinst <<-EOF
		[ "\$1" != configure ] || /usr/lib/dkms/common.postinst zroce $version "" "" "\$2"
	EOF
	script zroce-dkms prerm <<-EOF
		[ -z "\$(dkms status zroce/$version)" ] || dkms remove zroce/$version --all
	EOF
	pack zroce-dkms all <<-EOF
		Depends: dkms (>= 2.8)
		Recommends: zroce
		Description: software RoCEv2 device: the kernel module
		 zroce gives any Ethernet interface an RDMA device. DKMS builds the module
		 for each kernel whose headers are installed.
	EOF
}

user_package() {
	local release libc

	make -s install-user DESTDIR="$stage/zroce" >&2
	mkdir -p "$stage/zroce/usr/share/doc"
	cp -r Documentation "$stage/zroce/usr/share/doc/zroce"
	find "$stage/zroce/usr/share/man" -type f -exec gzip -9n {} +
	mkdir "$stage/zroce/DEBIAN"
	echo "activate-noawait ldconfig" >"$stage/zroce/DEBIAN/triggers"
	# A provider fits only the release of libibverbs that it was built for.
	release=$(pkg-config --modversion libibverbs | cut -d. -f3)
	libc=$(getconf GNU_LIBC_VERSION | cut -d' ' -f2)
	pack zroce "$(dpkg --print-architecture)" <<-EOF
		Depends: libibverbs1 (>= $release), libibverbs1 (<< $((release + 1))), libc6 (>= $libc),
		 python3 (>= 3.9), iproute2, kmod
		Recommends: zroce-dkms, perftest
		Suggests: qemu-system-x86, busybox-static, gcc, make, xz-utils, zstd
		Description: software RoCEv2 device: the libibverbs provider and the zroce command
		 zroce gives any Ethernet interface an RDMA device. This package is all
		 that a container needs.
	EOF
}

mkdir -p build
module_package
user_package
