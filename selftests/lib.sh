# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash
#
# TAP and topologies for the selftests. "pair" builds this:
#
#   +-- namespace a ----+          +-- namespace b ----+
#   | zr0 on eth0       |---veth---| zr1 on eth0       |
#   | 10.0.0.1  fd00::1 |          | 10.0.0.2  fd00::2 |
#   +-------------------+          +-------------------+

tap_count=0 tap_failed=0 tap_skipped=0
exec {tap_fd}>&1
echo "TAP version 13"

# note TEXT...: shown even from inside a check that passes.
note() { echo "# $*" >&"$tap_fd"; }

# tap_result ok|"not ok" TEXT
tap_result() {
	tap_count=$((tap_count + 1))
	[ "$1" = ok ] || tap_failed=$((tap_failed + 1))
	[[ $1$2 != ok*"# SKIP"* ]] || tap_skipped=$((tap_skipped + 1))
	echo "$1 $tap_count $2" >&"$tap_fd"
}

# check NAME COMMAND...: passes if COMMAND does, and shows its output if not.
# COMMAND runs in this shell, so it may set variables.
check() {
	local tap_name=$1 tap_log=${TMPDIR:-/tmp}/zroce-check.$$.$tap_count tap_status=0

	shift
	"$@" >"$tap_log" 2>&1 || tap_status=$?
	if ((tap_status)); then
		tail -n 60 "$tap_log" | awk '{ print "# " $0 }' >&"$tap_fd"
		note "status $tap_status from: $*"
		tap_result "not ok" "$tap_name"
	else
		tap_result ok "$tap_name"
	fi
	rm -f "$tap_log"
	return "$tap_status"
}

# skip NAME WHY
skip() { tap_result ok "$1 # SKIP $2"; }

# subtests NAME COMMAND...: COMMAND's own TAP results, each named "NAME: ...".
subtests() {
	local name=$1 line status=0 planned='' first=$tap_count failed=$tap_failed output pid

	shift
	exec {output}< <("$@" 2>&1)
	pid=$!
	while IFS= read -r -u "$output" line || [ -n "$line" ]; do
		if [[ $line =~ ^(ok|not\ ok)(\ [0-9]+)?(\ -)?(\ (.*))?$ ]]; then
			tap_result "${BASH_REMATCH[1]}" "$name: ${BASH_REMATCH[5]}"
		elif [[ $line =~ ^1\.\.([0-9]+) ]]; then
			planned=${BASH_REMATCH[1]}
		elif [[ $line != "TAP version"* ]]; then
			note "${line#\# }"
		fi
	done
	exec {output}<&-
	wait "$pid" || status=$?
	if ((tap_failed > failed)); then
		return 1
	elif ((status == 4)); then
		((tap_count > first)) || skip "$name" "it cannot run here"
	elif ((status || tap_count == first || tap_count - first != ${planned:--1})); then
		tap_result "not ok" \
			"$name: status $status after $((tap_count - first)) of ${planned:-?} results"
		return 1
	fi
}

finish() {
	echo "1..$tap_count"
	((tap_failed == 0)) || exit 1
	((tap_skipped < tap_count)) || exit 4
	exit 0
}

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

# setting DEVICE NAME VALUE
setting() { echo "$3" >"/sys/class/infiniband/$1/zroce/$2"; }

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

link_is_up() { [[ $(ip -n "$1" link show "$2") == *"state UP"* ]]; }

# address_host NAMESPACE NUMBER
address_host() {
	ip -n "$1" -batch - <<-EOF || return
		link set lo up
		link set eth0 up
		address add 10.0.0.$2/24 dev eth0
	EOF
	[ ! -d /proc/sys/net/ipv6 ] || ip -n "$1" address add "fd00::$2/64" dev eth0 nodad
}

# add_device NAMESPACE NUMBER DEVICE TYPE
add_device() {
	wait_until link_is_up "$1" eth0 &&
		in_ns "$1" rdma link add "$3" type "$4" netdev eth0 &&
		wait_until gid_index "$3" "10.0.0.$2" >/dev/null || return
	[ ! -d /proc/sys/net/ipv6 ] || wait_until gid_index "$3" "fd00::$2" >/dev/null
}

# join_pair MTU DEVICE TYPE: namespace a exists, and gets that device.
join_pair() {
	ip netns add b &&
		ip -n a link add eth0 mtu "$1" type veth peer name eth0 mtu "$1" netns b &&
		address_host a 1 && address_host b 2 &&
		add_device a 1 "$2" "$3" && add_device b 2 zr1 zroce
}

# pair [MTU]
pair() { ip netns add a && join_pair "${1:-1500}" zr0 zroce; }

# rxe_pair [MTU]: rxe works only in the initial namespace, so "a" names that.
rxe_pair() { modprobe rdma_rxe && ip netns attach a 1 && join_pair "${1:-1500}" rxe0 rxe; }

unpair() {
	local device

	for device in zr0 rxe0 zr1; do
		[ ! -e "/sys/class/infiniband/$device" ] || rdma link delete "$device"
	done
	ip -n a link delete eth0 2>/dev/null
	ip netns delete a
	ip netns delete b
}
