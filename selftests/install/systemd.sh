#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# zroce@.service, under a real systemd and udev that run nothing else.
. selftests/lib.sh
. selftests/install/helpers.sh

# The only units that this systemd knows. Enabling one links it here too.
units=/etc/systemd/system

prepare_units() {
	rm -rf "$units" && mkdir "$units" && make -s install-user &&
		cp /usr/lib/systemd/system/zroce@.service "$units" || return
	printf '[Unit]\nDescription=Nothing\n' >"$units/bare.target"
	systemctl --root=/ enable zroce@eth0
}

# As at a boot: the netdev is there, the module is not loaded, and udev is told what exists.
boot() {
	/lib/systemd/systemd-udevd --daemon &&
		udevadm trigger --action=add --subsystem-match=net --settle || return
	SYSTEMD_UNIT_PATH=$units SYSTEMD_GENERATOR_PATH=/nonexistent container=test \
		unshare --pid --fork --mount-proc /lib/systemd/systemd --unit=bare.target \
		--log-target=kmsg </dev/null >/dev/null 2>&1 &
	wait_until test -S /run/systemd/private && first=$(pgrep -P $!)
}

control() { nsenter --all --target "$first" systemctl "$@"; }
is() { [ "$(control is-active zroce@eth0)" = "$1" ]; }
has_device() { [[ $(rdma link) == *"zr0/1 "*"netdev eth0"* ]]; }
comes() { WAIT=200 wait_until is active && has_device; }
goes() { wait_until is inactive && wait_until test ! -e /sys/class/infiniband/zr0; }

rmmod zroce
ip link add eth0 type veth
check "the unit is installed and enabled" prepare_units || finish
check "systemd starts" boot || finish
check "the device comes at boot, before the link has an address" comes
ip link delete eth0
check "the unit stops when the netdev goes" goes
ip link add eth0 type veth
check "the device comes back with it" comes
check "stopping the unit removes the device" eval 'control stop zroce@eth0 && goes'
finish
