#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# blktests' nvme and srp groups, unmodified. A test may fail on the drop-in only if it fails on the
# kernel's rxe too. BLKTESTS names a built copy of blktests, and BLKTESTS_ONLY some of its tests.
. "$(dirname "$0")/../lib.sh"
. selftests/rxe/devices.sh
[ -n "${BLKTESTS:-}" ] || skip_all "BLKTESTS is not set"
export USE_RXE=1 NVMET_TRTYPES=rdma NVMET_BLKDEV_TYPES=${NVMET_BLKDEV_TYPES:-device}
export NVME_IMG_SIZE=${NVME_IMG_SIZE:-350M} NVME_NUM_ITER=${NVME_NUM_ITER:-10} TIMEOUT=${TIMEOUT:-5}
teaching=/run/modprobe.d/zroce.conf

set_up() {
	mkdir -p /boot &&
		cp "$(tools/guest/kernel.sh "${KERNEL:-6.12}")/build/.config" "/boot/config-$(uname -r)" ||
		return
	mountpoint -q /sys/kernel/config || {
		modprobe configfs && mount -t configfs configfs /sys/kernel/config
	} || return
	ip link add eth0 up type veth peer name eth1 && ip address add 10.0.0.1/24 dev eth0 &&
		ip netns add far && ip link set eth1 netns far up &&
		/lib/systemd/systemd-udevd --daemon
}

# rxe_is drop-in|kernel: what blktests' "modprobe rdma_rxe" loads from now on.
rxe_is() {
	[ ! -d /sys/module/rdma_rxe ] || rmmod rdma_rxe || return
	if [ "$1" = kernel ]; then
		mv $teaching $teaching.off && rmmod zroce
	else
		mv $teaching.off $teaching && modprobe zroce
	fi
}

# link_is drop-in|kernel
link_is() {
	local found=kernel

	modprobe rdma_rxe && rdma link add rxe0 type rxe netdev eth0 || return
	! is_zroce rxe0 || found=drop-in
	rdma link delete rxe0 && [ $found = "$1" ]
}

# outcome TEST: prints pass, fail or "not run", and leaves blktests' words in /tmp/said.
outcome() {
	rm -rf /tmp/results
	env -C "$BLKTESTS" ./check -o /tmp/results "$1" >/tmp/said 2>&1
	if grep -q '\[failed\]' /tmp/said; then
		echo fail
	elif grep -q '\[passed\]' /tmp/said; then
		echo pass
	elif grep -q '\[not run\]' /tmp/said; then
		echo "not run"
	fi
}

fails_on_rxe_too() {
	local found

	rxe_is kernel && link_is kernel && found=$(outcome "$1") && rxe_is drop-in || return
	cat /tmp/said
	[ "$found" = fail ]
}

check "the kernel's options, configfs, a netdev and udev" set_up || finish
check "a link of type rxe is the drop-in" link_is drop-in || finish
for test in ${BLKTESTS_ONLY:-$(cd "$BLKTESTS/tests" && echo {nvme,srp}/[0-9][0-9][0-9])}; do
	case $(outcome "$test") in
	pass) tap_result ok "$test" ;;
	"not run") skip "$test" "blktests: $(grep -m1 '^    [^r]' /tmp/said | xargs -0 | cut -c5-)" ;;
	*)
		sed 's/^/# /' /tmp/said
		check "$test fails on the kernel's rxe too" fails_on_rxe_too "$test"
		;;
	esac
done
finish
