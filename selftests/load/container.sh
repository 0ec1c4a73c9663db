#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
# A sender in a container, whose host has a slow link with a short queue.
. "$(dirname "$0")/lib.sh"

slow=(root tbf rate 400mbit burst 128k limit 2m)
quick=(root tbf rate 10gbit burst 1m limit 64m)

shape() { tc -n host qdisc replace dev nic "$@"; }

# hosts COMMAND...: that gives the container a its eth0.
hosts() {
	printf 'netns add %s\n' a b host | ip -batch - && net_cable 1500 host nic b eth0 &&
		ip -n host link set nic up && "$@" && shape "${slow[@]}" &&
		address_host a 1 && address_host b 2 &&
		add_device a 1 zr0 zroce && add_device b 2 zr1 zroce
}

macvlan() { ip -n host link add link nic name eth0 netns a type macvlan; }

routed_veth() {
	net_cable 1500 host veth a eth0 &&
		in_ns host sysctl -q net.ipv4.{ip_forward,conf.all.proxy_arp}=1 \
			net.ipv4.neigh.{nic,veth}.proxy_delay=0 &&
		ip -n host -batch - <<-EOF
			link set veth up
			address add 10.0.0.254/32 dev nic
			route add 10.0.0.1 dev veth
			route add 10.0.0.2 dev nic
		EOF
}

check "on a macvlan" hosts macvlan || finish
load "macvlan" streams 'uc_is*'
unpair
ip netns delete host

# A host that routes takes the owner off each skb, so its queue cannot hold the sender back.
check "behind a routed veth" hosts routed_veth || finish
load "routed" streams incast "tc -n host qdisc replace dev nic ${quick[*]}" 300
check "the link is slow again" shape "${slow[@]}"
setting zr0 max_rate_mbps 380
load "routed, and capped" streams 'uc_is*'
finish
