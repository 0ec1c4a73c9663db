# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Traffic classes, service levels and rate limits."""
import json

from bench import traffic
from bench.fabric import BULK, MESSAGE_MEGABITS, goodput
from bench.network import Network, Port, pair
from bench.topologies import star
from harness import CNP, capture, expect
from tap import main


def expect_rate(what, mbps, limit):
    expect(f"{what}, Mbit/s", mbps, 0.9 * limit, 1.1 * limit)


def test_traffic_class_sets_dscp():
    with Network("zroce") as net:
        near, far = star(net, [None, None])
        for dscp in 0, 26, 63:
            with capture(near.downlink) as requests, capture(far.downlink) as replies:
                goodput("write", near.host, far.host, 2, traffic_class=dscp << 2 | 3)
            assert {packet.dscp for packet in requests + replies if packet.opcode != CNP} == {dscp}
            assert all(packet.ecn in (0, 2) for packet in requests + replies)


def test_service_level_sets_skb_priority():
    with pair("zroce", "1500") as (near, far):
        near.port.qdisc("root handle 1: prio bands 8 priomap 0 1 2 3 4 5 6 7 0 0 0 0 0 0 0 0",
                        *(f"parent 1:{band + 1} handle 1{band}: pfifo" for band in range(8)))
        for level in 3, 5, 6:
            goodput("write", near, far, level, service_level=level)
        qdiscs = json.loads(near.port.node.run(f"tc -s -j qdisc show dev {near.port.name}"))
        messages = {qdisc["handle"]: qdisc["bytes"] // BULK["size"] for qdisc in qdiscs}
        assert [messages[f"1{band}:"] for band in range(8)] == [0, 0, 0, 3, 0, 5, 6, 0], messages


def test_service_level_sets_vlan_priority():
    with Network("zroce") as net:
        ports = net.ports(net.machine(), net.machine())
        trunks = [Port(port.node, port.link, port.side, "trunk") for port in ports]
        net.cable(*trunks)
        for port, trunk in zip(ports, trunks):
            port.node.ip(f"link set {trunk.name} up",
                         f"link add {port.name} link {trunk.name} type vlan id 7")
        net.address(*ports)
        near, far = (net.host(port) for port in ports)
        for level in 0, 3, 7:
            with capture(trunks[0]) as replies, capture(trunks[1]) as requests:
                goodput("write", near, far, 2, service_level=level)
            assert {packet.vlan_priority for packet in requests + replies} == {level}


def test_a_qp_keeps_its_rate_limit():
    for link in "9000", "1500", "local":
        with pair("zroce", link) as (near, far):
            for mbps in 2, 50, 1000:
                expect_rate(f"link {link}", goodput("write", near, far, 8 + mbps // 10, warm_up=2,
                                                    rate_kbps=1000 * mbps), mbps)


def test_small_messages_keep_the_rate_limit():
    with pair("zroce", "9000") as (near, far):
        ns = traffic.ns_per_message("write", near, far, size=2048, warm_up=64, count=512,
                                    rate_kbps=50000)
        expect_rate("2 KiB messages", 2048 * 8000 / ns, 50)


def test_qps_share_the_device_cap():
    for link in "9000", "1500":
        with pair("zroce", link, max_rate_mbps=80) as (near, far):
            with traffic.flowing("write", near, far, **BULK) as one, \
                    traffic.flowing("write", near, far, **BULK) as other:
                rates = traffic.message_rates([one, other], 1)
                expect_rate(f"link {link}", sum(rates) * MESSAGE_MEGABITS, 80)
                expect("the smaller share", min(rates) / sum(rates), least=0.35)
                near.set(max_rate_mbps=20)
                rates = traffic.message_rates([one, other], 2)
                expect_rate("once lowered", sum(rates) * MESSAGE_MEGABITS, 20)


def test_the_device_cap_covers_read_responses():
    with pair("zroce", "9000") as (near, far):
        far.set(max_rate_mbps=80)
        expect_rate("READ", goodput("read", near, far, 32, warm_up=2), 80)
        expect("WRITE to it, Mbit/s", goodput("write", near, far, 32, warm_up=2), least=400)


main(globals())
