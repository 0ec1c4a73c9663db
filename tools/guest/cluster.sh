# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# shellcheck shell=bash disable=SC2154
#
# The guest's hosts: their namespaces, links and devices. job.sh includes this.

if [ -n "$as_rxe" ]; then
	device_type=rxe device_prefix=rxe
else
	device_type=zroce device_prefix=zr
fi

# Two hosts share a veth pair; any other number, and shaped links, hang off a bridge.
cable() {
	local i

	ip netns attach host0 1
	for ((i = 1; i < hosts; i++)); do
		ip netns add "host$i"
	done
	if ((hosts == 2)) && [ -z "$loss$delay$rate" ]; then
		ip link add eth0 mtu 9000 type veth peer name eth0 mtu 9000 netns host1
		return
	fi
	ip netns add switch
	ip -n switch link add br0 up type bridge mcast_snooping 0
	for ((i = 0; i < hosts; i++)); do
		ip -n switch link add "port$i" up mtu 9000 master br0 type veth \
			peer name eth0 mtu 9000 netns "host$i"
	done
}

# shape HOST: in the switch, so that a sender does not learn of a loss from its own queue.
shape() {
	# A batch is cut up first, or netem would take it for one packet.
	ip -n "host$1" link set eth0 gso_max_segs 1
	tc -n switch qdisc add dev "port$1" root netem limit 100000 \
		${loss:+loss "$loss"} ${delay:+delay "$delay"} ${rate:+rate "$rate"}
	[ -z "$rate" ] || tc -n "host$1" qdisc add dev eth0 root tbf rate "$rate" burst 256k limit 4m
}

# add_device HOST
add_device() {
	local name=$device_prefix$1

	until [[ $(ip -n "host$1" link show eth0) == *"state UP"* ]]; do
		busybox sleep 0.1
	done
	ip netns exec "host$1" rdma link add "$name" type "$device_type" netdev eth0
	# A device is born in the first namespace, wherever its netdev is.
	[ -z "$isolate" ] || (($1 == 0)) || rdma dev set "$name" netns "host$1"
}

wire() {
	local i

	cable
	for ((i = 0; i < hosts; i++)); do
		[ -z "$loss$delay$rate" ] || shape "$i"
		ip -n "host$i" -batch - <<-EOF
			link set lo up
			link set eth0 up
			address add 10.0.0.$((i + 1))/24 dev eth0
			address add fd00::$((i + 1))/64 dev eth0 nodad
		EOF
		echo "10.0.0.$((i + 1)) host$i" >>/etc/hosts
	done
	for ((i = 0; i < hosts; i++)); do
		add_device "$i"
	done
}

make_cluster() {
	[ -z "$isolate" ] || rdma system set netns exclusive
	((hosts == 0)) || wire
}

# Only for devices that all hosts share, which is how programs come to pick the same one.
wire_was_idle() {
	local i packets

	((hosts > 1)) && [ -z "$isolate" ] || return
	for ((i = 0; i < hosts; i++)); do
		read -r packets <"/sys/class/infiniband/$device_prefix$i/ports/1/hw_counters/tx_packets" &&
			((packets == 0)) || return
	done 2>/dev/null
}
