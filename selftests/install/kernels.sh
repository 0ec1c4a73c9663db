#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# The module builds without a word for each kernel, or says what a kernel lacks.
. selftests/lib.sh
. selftests/install/helpers.sh
make_scratch

# builds KERNEL MACHINE
builds() {
	local kernel module

	kernel=$(tools/guest/kernel.sh "$1") && module=$(tools/guest/module.sh "$kernel" .) &&
		! grep . "${module%/*}/messages" && readelf -h "$module" | grep "Machine:.*$2"
}

# build_without OPTION: against a copy of the headers in which it is off.
build_without() {
	local headers=$scratch/$1 file

	cp -rs "$(readlink -f "$(tools/guest/kernel.sh 6.12)/build")" "$headers"
	for file in .config include/config/auto.conf include/generated/autoconf.h; do
		sed -Ei "/$1(_MODULE)?[= ]/d" "$headers/$file"
	done
	ZROCE_MODULE_DIR=$headers.out tools/guest/module.sh "$headers" .
}

for name in 6.1 6.12 7.3; do
	check "Linux $name: no warning" builds "$name" X86-64
done
check "Linux 6.12 for arm64: no warning" builds arm64 AArch64
for option in CONFIG_INFINIBAND CONFIG_NET_UDP_TUNNEL; do
	check "a kernel without $option is refused by name" \
		says 2 "$option\\>" build_without "$option"
done
finish
