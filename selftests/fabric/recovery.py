# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Selective resending between two zroce ends, and plain RC with any other."""
from pathlib import Path
from statistics import median

from bench import instructions, traffic
from bench.fabric import BULK, IMPAIRMENTS, PLAIN_RC, goodput, impaired
from bench.network import Network
from bench.topologies import star
from harness import FIRST_EXTENSION_OPCODE, capture, expect, wait_until
from tap import main

GOODPUT = dict(zip(IMPAIRMENTS, [0.9, 0.7, 0.8]))
MESSAGES = 96
# At 5% loss, one connection in a hundred loses both first PROBEs or their answers. It then begins
# as plain RC, which sends whole windows again.
CONNECTIONS = 3
FOUR_SECONDS = 20   # as a QP's timeout


def plain_naks(host):
    return host.counter("packet_seq_err") + host.counter("implied_nak_seq_err")


def recovers(operation):
    with Network("zroce") as net:
        near, far = star(net, [None, None])
        clean = impaired(near, far, operation, "", MESSAGES)
        expect("clean, Mbit/s", clean.mbps, least=90)
        assert near.host.counter("extension_agreed") == far.host.counter("extension_agreed") == 1
        assert near.host.counter("tx_resent_bytes") == far.host.counter("tx_resent_bytes") == 0
        for name, netem in IMPAIRMENTS.items():
            ratios = []
            for _ in range(CONNECTIONS if "loss" in netem else 1):
                naks = plain_naks(near.host)
                result = impaired(near, far, operation, netem, MESSAGES)
                expect(f"{name}, goodput", result.mbps / clean.mbps, least=GOODPUT[name])
                if "loss" in netem:
                    ratios.append(result.resent_per_lost(clean))
                    if plain_naks(near.host) == naks:
                        expect("resent over lost", ratios[-1], most=1.5)
            if ratios:
                expect("resent over lost, median", median(ratios), most=1.5)
        sink = near if operation == "read" else far
        assert sink.host.counter("rx_held_packets") and not sink.host.counter("rx_drop_hold_full")


def test_writes_resend_only_what_was_lost():
    recovers("write")


def test_reads_resend_only_what_was_lost():
    recovers("read")


def test_held_packets_stay_within_the_cap():
    with Network("zroce") as net:
        near, far = star(net, [None, None])
        far.host.set(hold_limit_kb=0)
        impaired(near, far, "write", "loss 1%", 16)
        assert far.host.counter("rx_drop_hold_full") and not far.host.counter("rx_held_packets")

        far.host.set(hold_limit_kb=48)
        refused = far.host.counter("rx_drop_hold_full")
        impaired(near, far, "write", "loss 1%", 16)
        assert far.host.counter("rx_drop_hold_full") > refused
        # More than fit at once, so the room is given back.
        expect("packets held", far.host.counter("rx_held_packets"), least=17)


def test_a_lost_tail_is_probed_before_the_timeout():
    with Network("zroce") as net:
        near, far = (spoke.host for spoke in star(net, [None, None]))
        for operation, loser in ("write", near), ("write", far), ("read", near), ("read", far):
            drop = Path(f"/sys/class/infiniband/{loser.device}/ports/1/faults/drop_packet")
            # With one packet in flight, every packet is a tail.
            with traffic.flowing(operation, near, far, warm_up=32, timeout=FOUR_SECONDS,
                                 **{**BULK, "size": 512, "depth": 1}) as flow:
                probes = near.counter("tail_probes")
                start = flow.position()
                drop.write_text("1")
                wait_until(lambda: not int(drop.read_text()))
                flow.position()
                expect(f"{operation}, {loser.device} loses a packet, seconds",
                       (flow.position()["ns"] - start["ns"]) / 1e9, most=0.2)
                assert near.counter("tail_probes") > probes
        assert near.counter("local_ack_timeout_err") == 0


def stays_plain(near, far, modern):
    """Both directions work through loss, and the zroce end `modern` uses no extension."""
    with capture(modern.downlink) as packets:
        for ends in (near, far), (far, near):
            impaired(*ends, "write", "loss 1%", 8)
    for ends in (near, far), (far, near):
        impaired(*ends, "read", "", 8)
    assert {packet.opcode for packet in packets if packet.opcode > FIRST_EXTENSION_OPCODE} == set()
    assert len({packet.source_port for packet in packets}) <= 2, "more ports than QPs"
    assert modern.host.counter("extension_agreed") == modern.host.counter("rx_held_packets") == 0


def test_plain_rc_with_rxe():
    with Network("zroce") as net:
        near, far = star(net, [None, "rxe"])
        stays_plain(near, far, near)
        with capture(near.downlink) as packets:
            goodput("write", near.host, far.host, 2)
        assert max(packet.opcode for packet in packets) < FIRST_EXTENSION_OPCODE, "a SACK"


def test_plain_rc_with_a_strict_or_plain_peer():
    for settings in {"wire": "strict"}, {"extension": 0}:
        with Network("zroce") as net:
            near, far = star(net, [None, None])
            far.host.set(**settings)
            stays_plain(near, far, near)
            with capture(far.downlink) as packets:
                goodput("write", far.host, near.host, 2)
            assert max(packet.opcode for packet in packets) < FIRST_EXTENSION_OPCODE


def test_the_extension_costs_little_on_a_clean_link():
    rows = ["write", "small", "trip"]
    plain = instructions.column("zroce", "9000", rows, **PLAIN_RC)
    full = instructions.column("zroce", "9000", rows)
    for row in rows:
        expect(f"{row}, instructions over plain RC's", full[row] / plain[row], most=1.05)


main(globals())
