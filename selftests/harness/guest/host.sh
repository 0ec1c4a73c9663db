#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#
# host.sh COPY [OPTION]...: make this guest somebody's busy host, and run that copy of the tests.
. "$(dirname "$0")/../../lib.sh"
copy=$1
# Out of the way of what host_state looks at.
TMPDIR=/dev/shm
shift
(($#)) || set -- -t selftests/verbs:wire.sh -t selftests/accel:verbs.sh

# run STATUS OPTION...: run_kselftest.sh must exit so.
run() {
	local status=0

	env -i PATH=/usr/bin:/bin ZROCE_SEED="${ZROCE_SEED:-1}" "$copy/run_kselftest.sh" "${@:2}" \
		>/dev/shm/output 2>&1 || status=$?
	grep -v '^# ok' /dev/shm/output
	((status == $1))
}

# printed COUNT PATTERN
printed() { test "$(grep -Ec -- "$2" /dev/shm/output)" = "$1"; }

# The module's place is a rule for modprobe, because depmod takes minutes when emulated.
install_zroce() {
	make -s install-user && cp "$ZROCE_MODULE" /opt/zroce.ko && mkdir -p /etc/modprobe.d &&
		rm -f /run/modprobe.d/zroce.conf && mount -t tmpfs hidden "$PWD" && cd / && rmmod zroce
}

# The host has the names, addresses and defaults that would get in a careless test's way.
occupy_host() {
	sysctl -q net.core.devconf_inherit_init_net=0 net.ipv4.conf.all.rp_filter=1 && pair &&
		ip link add eth0 type veth && ip rule add priority 7 fwmark 7 prohibit &&
		setting zr0 extension 0 && echo mine >/sys/kernel/tracing/trace_marker
}

host_state() {
	local ns

	ip netns list && ls /sys/class/net && ip -brief -4 address && ip rule && rdma link && rdma system
	for ns in a b; do
		ip -n "$ns" -brief -4 address
	done
	grep -r . /sys/class/infiniband/zr[01]/{zroce,ports/1/hw_counters}
	grep -v '^#' /sys/kernel/tracing/{trace,set_event}
	ls -A /run /run/netns /sys/kernel/tracing/instances
	find /run/zroce/written ! -type d -printf '%p %T@\n' | sort
	cat /proc/self/mounts
	pgrep -f 'selftests/(rc|verbs|accel)/' || echo 'no test runs'
}

unchanged() { host_state | diff /dev/shm/before -; }

# Nothing of the test's is left to clean up after it.
killed_midway() {
	local test

	setsid "$copy/selftests/rc/wire.sh" >/dev/shm/output 2>&1 &
	test=$!
	WAIT=300 wait_until grep -q '^ok 3 ' /dev/shm/output || ! cat /dev/shm/output || return
	! unchanged && kill -KILL -- "-$test" && WAIT=300 wait_until unchanged
}

check "zroce is installed, and the checkout is gone" install_zroce || finish
check "without the module, a test skips" run 4 -t selftests/verbs:local.sh
check "and says why" printed 1 '^ok 1 .* # SKIP zroce is not installed'
echo 'install zroce insmod /opt/zroce.ko' >/etc/modprobe.d/zroce.conf
check "with it, the test loads it and passes" run 0 -t selftests/verbs:local.sh

check "the host is in use" occupy_host || finish
host_state >/dev/shm/before
check "tests pass beside the host's own devices" run 0 "$@"
note "$(grep -c '^# ok' /dev/shm/output) results, $(grep -c '^ok.*sh$' /dev/shm/output) whole tests"
check "none that could run skips" test -z "$(grep '# SKIP' /dev/shm/output | grep -v throw-away)"
check "they leave the host as it was" unchanged

check "tests that need a throw-away guest skip" run 4 -t selftests/faults:placement.sh \
	-t selftests/apps:nvme.sh -t selftests/rc:rxe.sh -t selftests/install:command.sh
check "and say why" printed 4 '^ok .* # SKIP it needs a throw-away guest'
check "a test that overruns fails" run 1 -o 3 -t selftests/rc:wire.sh
check "these too leave the host as it was" unchanged
check "so does a test that is killed" killed_midway
finish
