#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# make demo and make test on Debian 12 and 13, in chroots that have busybox as an installed
# machine does. The user has no root, no cache, and an apt that knows no mirror.
# shellcheck disable=SC2016
. selftests/lib.sh
. selftests/install/helpers.sh
only_if_slow_is_wanted "Debian 12 and 13"
if ((EUID)); then
	skip "Debian 12 and 13" "making a chroot needs root"
	finish
fi
make_scratch
root=$scratch/root

# inside USER SCRIPT: the mounts go with the command.
inside() {
	unshare --mount sh -ec 'mount --bind "$0" "$0"
		for tree in dev proc sys; do mount --rbind "/$tree" "$0/$tree"; done
		exec chroot --userspec="$1:$1" "$0" env -i -C /home/zroce HOME=/home ZROCE_NO_KVM=1 \
			PATH=/usr/bin:/bin:/usr/sbin:/sbin sh -ec "$2"' "$root" "$@"
}

set_up() {
	rm -rf "$root" && tools/guest/packages.sh <(echo debootstrap) &&
		PATH=$PATH:/usr/sbin debootstrap --variant=minbase --include=busybox,make "$1" "$root" &&
		mkdir "$root/home/zroce" || return
	git ls-files -z | xargs -0 cp --parents -t "$root/home/zroce" && chown -R 1000:1000 "$root/home" &&
		inside 0 'useradd -u 1000 -d /home user
			tools/guest/packages.sh tools/guest/packages selftests/rc/packages
			rm /etc/apt/sources.list'
}

for suite in ${ZROCE_SUITES:-bookworm trixie}; do
	check "$suite: root installs the packages" set_up "$suite" || continue
	check "$suite: make demo" says 0 '^ *65536 +2000 ' inside 1000 'make demo'
	check "$suite: it downloads one kernel, and says so" \
		test "$(grep -c '^zroce: downloading .* linux-image' <<<"$output")" = 1
	check "$suite: make test" says 0 '^[1-9][0-9]* passed, 0 failed' inside 1000 'make test T=rc/stock'
	check "$suite: busybox is still there" inside 0 'dpkg -s busybox | grep "ok installed"'
done
finish
