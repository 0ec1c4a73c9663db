# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""One QP over several paths."""
from bench import traffic
from bench.fabric import BULK, MESSAGE_MEGABITS, goodput
from bench.network import Network
from bench.topologies import MARKING, MBPS, bonded, equal_cost, set_loss, shape, star
from harness import ACK, capture, expect, wait_until
from tap import main

# A full link carries 1,024 bytes of payload in every 1,082.
ONE_LINK = MBPS * 1024 / 1082


def source_ports(near, far, port):
    with capture(port) as packets:
        goodput("write", near, far, 48)
    ports = {packet.source_port for packet in packets if packet.opcode < ACK}
    assert min(ports) >= 0xc000
    return len(ports)


def test_one_path_takes_one_source_port():
    with Network("zroce") as net:
        near, far = star(net, [None, None])
        expect("source ports", source_ports(near.host, far.host, near.downlink), most=1)


def test_the_setting_bounds_the_source_ports():
    with Network("zroce") as net:
        near, far, _ = equal_cost(net, 2)
        for paths, least in (1, 1), (2, 1), (16, 4):
            near.set(paths=paths)
            expect("source ports", source_ports(near, far, far.port), least, paths)


def fills_two_links(topology):
    with Network("zroce") as net:
        near, far, _ = topology(net, 2)
        for operation in "write", "read":
            expect(f"{operation}, links' worth",
                   goodput(operation, near, far, 128, warm_up=16) / ONE_LINK, least=1.7)


def test_a_bond_adds_up():
    fills_two_links(bonded)


def test_ecmp_adds_up():
    fills_two_links(equal_cost)


def test_two_busy_links_stay_in_use():
    with Network("zroce") as net:
        near, far, _ = bonded(net, 2)
        with traffic.flowing("write", near, far, warm_up=64, **BULK) as flow:
            before = near.counter("paths_retired")
            rates = [traffic.message_rates([flow], 0.1)[0] for _ in range(10)]
            expect("paths retired", near.counter("paths_retired") - before, most=0)
        expect("at worst, links' worth", min(rates) * MESSAGE_MEGABITS / ONE_LINK, least=1.6)


def test_a_congested_path_is_avoided():
    with Network("zroce") as net:
        near, far, [(slow, _), (fast, _)] = equal_cost(net, 2)
        shape(slow, MARKING, mbps=10)
        # An even spread would give twice the slow link's rate.
        expect("Mbit/s", goodput("write", near, far, 128, warm_up=64), least=80)
        expect("paths avoided", near.counter("paths_avoided"), least=1)


def survives_a_dead_link(topology, operation):
    with Network("zroce") as net:
        near, far, [lane, _] = topology(net, 2)
        with traffic.flowing(operation, near, far, warm_up=16, **BULK) as flow:
            def links_worth():
                return traffic.message_rates([flow], 0.3)[0] * MESSAGE_MEGABITS / ONE_LINK

            set_loss(lane, 100)
            wait_until(lambda: near.counter("paths_retired"))
            links_worth()
            expect("one dead, links' worth", links_worth(), 0.7, 1.1)
            set_loss(lane, 0)
            wait_until(lambda: near.counter("paths_restored"))
            links_worth()
            expect("healed, links' worth", links_worth(), least=1.5)


def test_a_dead_member_of_a_bond_is_retired_and_restored():
    survives_a_dead_link(bonded, "write")


def test_a_dead_ecmp_link_is_retired_and_restored():
    survives_a_dead_link(equal_cost, "write")


def test_reads_survive_a_dead_link():
    survives_a_dead_link(equal_cost, "read")


main(globals())
