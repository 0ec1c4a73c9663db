# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# Hosts and devices for tests in shell. "pair" builds this:
#
#   +-- namespace a ----+          +-- namespace b ----+
#   | $zr0 on eth0      |---veth---| $zr1 on eth0      |
#   | 10.0.0.1  fd00::1 |          | 10.0.0.2  fd00::2 |
#   +-------------------+          +-------------------+

. tools/guest/topology.sh

# Device names are global, so a test in a sandbox has names of its own.
zr0=${sandbox:-zr}0 zr1=${sandbox:-zr}1

# wait_until COMMAND...: gives up after WAIT seconds (60).
wait_until() {
	local deadline=$((SECONDS + ${WAIT:-60}))

	until "$@"; do
		if ((SECONDS > deadline)); then
			echo "gave up waiting for: $*" >&2
			return 1
		fi
		sleep 0.05
	done
}

# in_ns NAMESPACE COMMAND...
in_ns() { ip netns exec "$@"; }

# counter DEVICE NAME
counter() { echo "$(<"/sys/class/infiniband/$1/ports/1/hw_counters/$2")"; }

# try_setting DEVICE NAME VALUE: succeeds if the device has that value afterwards.
try_setting() {
	local file=/sys/class/infiniband/$1/zroce/$2

	echo "$3" >"$file" && [ "$(<"$file")" = "$3" ]
}

# setting DEVICE NAME VALUE: the test fails if it does not apply.
setting() { try_setting "$@" || fail "$2 of $1 did not become $3"; }

# gid_of ADDRESS: as sysfs spells it.
gid_of() {
	local head tail words

	if [[ $1 != *:* ]]; then
		# shellcheck disable=SC2086
		printf '0000:0000:0000:0000:0000:ffff:%02x%02x:%02x%02x\n' ${1//./ }
		return
	fi
	IFS=: read -ra head <<<"${1%%::*}"
	[[ $1 != *::* ]] || IFS=: read -ra tail <<<"${1##*::}"
	while ((${#head[@]} + ${#tail[@]} < 8)); do
		head+=(0)
	done
	printf -v words '%04x:' "${head[@]/#/0x}" "${tail[@]/#/0x}"
	echo "${words%:}"
}

# gid_index DEVICE ADDRESS: fails if the device has no such GID.
gid_index() {
	local gids=/sys/class/infiniband/$1/ports/1/gids wanted gid i

	wanted=$(gid_of "$2")
	for ((i = 0; i < 1024; i++)); do
		read -r gid 2>/dev/null <"$gids/$i" || return 1
		if [ "$gid" = "$wanted" ]; then
			echo "$i"
			return
		fi
	done
	return 1
}

# A new namespace may inherit a check of sources, and waits a second before it uses IPv6.
forget_host_defaults() {
	in_ns "$1" sysctl -eq net.ipv4.conf.{all,eth0}.rp_filter=0 net.ipv6.conf.eth0.accept_dad=0
}

# address_host NAMESPACE NUMBER
address_host() {
	[ -z "${sandbox:-}" ] || forget_host_defaults "$1" || return
	net_address "$@"
}

# add_device NAMESPACE NUMBER DEVICE TYPE
add_device() {
	net_device "$1" "$3" "$4" && wait_until gid_index "$3" "10.0.0.$2" >/dev/null || return
	[ ! -d /proc/sys/net/ipv6 ] || wait_until gid_index "$3" "fd00::$2" >/dev/null
}

# join_hosts MTU: namespace a exists, and gets a neighbour b.
join_hosts() {
	ip netns add b && net_cable "$1" a eth0 b eth0 && address_host a 1 && address_host b 2
}

# join_pair MTU DEVICE TYPE: namespace a exists, and gets that device.
join_pair() {
	join_hosts "$1" && add_device a 1 "$2" "$3" && add_device b 2 "$zr1" zroce
}

# pair [MTU]
pair() { ip netns add a && join_pair "${1:-1500}" "$zr0" zroce; }

#   +-- a --------+     +-- switch -------------+     +-- b --------+
#   | zr0 on eth0 |-----| to_a -- bridge -- to_b |-----| zr1 on eth0 |
#   +-------------+     +-----------------------+     +-------------+
switched_pair() {
	printf 'netns add %s\n' a b | ip -batch - && net_switch 1500 a b &&
		address_host a 1 && address_host b 2 &&
		add_device a 1 "$zr0" zroce && add_device b 2 "$zr1" zroce
}

# nic_pair MTU: in a guest that has the NICs of tools/guest/e1000e.cfg.
nic_pair() {
	printf 'netns add %s\n' a b | ip -batch - && net_nics "$1" a b &&
		address_host a 1 && address_host b 2 &&
		add_device a 1 "$zr0" zroce && add_device b 2 "$zr1" zroce
}

# RHEL 10's kernel has none.
has_rxe() { grep -qs '/rdma_rxe\.ko' "/lib/modules/$(uname -r)"/modules.{order,builtin}; }

need_rxe() { has_rxe || skip_all "this kernel has no rxe"; }

# rxe_pair [MTU]: rxe works only in the initial namespace, so "a" names that.
rxe_pair() { modprobe rdma_rxe && ip netns attach a 1 && join_pair "${1:-1500}" rxe0 rxe; }

# Removes whatever is left of a pair.
unpair() {
	local name

	for name in "$zr0" "$zr1"; do
		[ ! -e "/sys/class/infiniband/$name" ] || rdma link delete "$name" || return
	done
	if [[ -z ${sandbox:-} && -e /sys/class/infiniband/rxe0 ]]; then
		rdma link delete rxe0 || return
	fi
	ip -n a link delete eth0 2>/dev/null
	for name in a b; do
		[ ! -e "/run/netns/$name" ] || ip netns delete "$name" || return
	done
}
