# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Incast, loss, reordering and many paths, in virtual time."""
import signal
import time
from contextlib import ExitStack, suppress
from math import ceil
from typing import Callable, NamedTuple

from . import instructions, traffic
from .network import LINKS, Host, Network
from .report import figure, progress, table
from .topologies import (DROPPING, MBPS, Lanes, Spoke, bonded, equal_cost, incast, set_loss, shape,
                         star)

# Each 64 KiB message is checked as it completes.
BULK = {"size": 65536, "depth": 16, "group": 1, "check_each": 1}
MESSAGE_MEGABITS = BULK["size"] * 8 / 1e6
HOPELESS_MBPS = 4
PLAIN_RC = {"extension": 0, "congestion_control": 0}
IMPAIRMENTS = {"1% loss": "loss 1%", "5% loss": "loss 5%",
               "1 in 20 is 2 ms late": "delay 2ms reorder 95%"}
TOPOLOGIES: dict[str, Callable[[Network, int], Lanes]] = {"bond": bonded, "ECMP": equal_cost}


def goodput(operation: str, near: Host, far: Host, count: int, **options: int) -> float:
    """In Mbit/s."""
    ns = traffic.ns_per_message(operation, near, far, count=count, **{**BULK, **options})
    return MESSAGE_MEGABITS * 1e9 / ns


class Incast(NamedTuple):
    share: float        # of the bottleneck's rate, as payload that arrived
    fairness: float     # Jain's index
    drops: int          # at the bottleneck, from the very start


def measure_incast(driver: str, seconds: float, **settings: object) -> Incast:
    with Network(driver, **settings) as net, ExitStack() as stack:
        senders, receiver = incast(net, 4)
        flows = [stack.enter_context(traffic.flowing("write", sender, receiver.host, **BULK))
                 for sender in senders]
        time.sleep(0.3)
        rates = traffic.message_rates(flows, seconds)
        drops = receiver.downlink.sent()["drops"]
    return Incast(sum(rates) * MESSAGE_MEGABITS / MBPS,
                  sum(rates) ** 2 / (len(rates) * sum(rate ** 2 for rate in rates)), drops)


class Transfer(NamedTuple):
    mbps: float
    sent: int           # bytes on the wire, in the direction of the data
    lost: int

    def resent_per_lost(self, clean: "Transfer") -> float:
        return (self.sent - clean.sent) / self.lost


def impaired(near: Spoke, far: Spoke, operation: str, netem: str, count: int) -> Transfer:
    """Both directions suffer. The bytes are the qdiscs' counts, not the driver's."""
    source, sink = (far, near) if operation == "read" else (near, far)

    def wire_bytes() -> tuple[int, int]:
        return source.host.port.sent()["bytes"], sink.downlink.sent()["bytes"]

    for spoke in near, far:
        # A netem that is only changed keeps what the new one does not mention.
        spoke.downlink.qdisc("root handle 1: pfifo", f"root handle 2: netem limit 10000 {netem}")
    before = wire_bytes()
    mbps = goodput(operation, near.host, far.host, count, warm_up=4,
                   patience_s=ceil(count * MESSAGE_MEGABITS / HOPELESS_MBPS))
    sent, arrived = (end - start for start, end in zip(before, wire_bytes()))
    return Transfer(mbps, sent, sent - arrived)


def lane_goodput(driver: str, topology: str, lanes: int, count: int) -> float:
    with Network(driver) as net:
        near, far, _ = TOPOLOGIES[topology](net, lanes)
        mbps = goodput("write", near, far, count, warm_up=16)
    return mbps


def outage(paths: Lanes, seconds: float) -> list[float]:
    """Goodput with two links, with one that has just died, and once that has healed."""
    with traffic.flowing("write", paths.near, paths.far, warm_up=16, **BULK) as flow:
        rates = traffic.message_rates([flow], seconds)
        set_loss(paths.lanes[0], 100)
        rates += traffic.message_rates([flow], seconds)
        set_loss(paths.lanes[0], 0)
        time.sleep(seconds)
        rates += traffic.message_rates([flow], seconds)
    return [rate * MESSAGE_MEGABITS for rate in rates]


def incast_table() -> None:
    lines = []
    cases: list[tuple[str, str, dict[str, object]]] = [
        ("zroce", "zroce", {}), ("zroce, `extension=0`", "zroce", {"extension": 0}),
        ("zroce, `congestion_control=0`", "zroce", {"congestion_control": 0}), ("rxe", "rxe", {})]
    for title, driver, settings in cases:
        progress(f"incast, {title}")
        share, fairness, drops = measure_incast(driver, 3, **settings)
        lines.append([title, f"{share:.0%}", f"{fairness:.3f}", f"{drops:,}"])
    table(["Four senders", "goodput ÷ line rate", "Jain's index", "drops"], lines)


def crowd(driver: str, qps: int, ecn: bool) -> str:
    """Four hosts share the QPs. Return: the goodput, as a share of the line rate."""
    progress(f"incast, {driver}, {qps} QPs, {'with' if ecn else 'no'} ECN")
    with Network(driver) as net, ExitStack() as stack:
        senders, receiver = incast(net, 4)
        if not ecn:
            shape(receiver.downlink, DROPPING)
        size = 16384
        options = {**BULK, "size": size, "qps": qps // 4, "depth": max(qps // 2, 16),
                   "patience_s": 12}
        try:
            flows = [stack.enter_context(traffic.flowing("write", sender, receiver.host, **options))
                     for sender in senders]
            rate = sum(traffic.message_rates(flows, 3))
            # A starved flow could never finish beside the others.
            for flow in flows:
                flow.process.terminate()
            stack.close()
        except traffic.Failed as failure:
            with suppress(traffic.Failed):
                stack.close()
            return "stalls" if failure.returncode == -signal.SIGALRM else "a QP dies"
    return f"{rate * size * 8 / 1e6 / MBPS:.0%}"


def crowd_table() -> None:
    lines = []
    for qps in 4, 64, 500:
        lines.append([str(qps), *(crowd(driver, qps, ecn) for driver in ("zroce", "rxe")
                                  for ecn in (True, False))])
    table(["QPs into one port", "zroce, ECN", "zroce, no ECN", "rxe, ECN", "rxe, no ECN"], lines)


def loss_column(driver: str, count: int) -> dict[str, list[str]]:
    cells = {}
    with Network(driver) as net:
        near, far = star(net, [None, None])
        for operation in "write", "read":
            clean = impaired(near, far, operation, "", count)
            cells[f"{operation.upper()}, clean"] = [f"{figure(clean.mbps)} Mbit/s", ""]
            for name, netem in IMPAIRMENTS.items():
                progress(f"{driver}, {operation}, {name}")
                cells[f"{operation.upper()}, {name}"] = loss_cells(near, far, operation, netem,
                                                                   count, clean)
    return cells


def loss_cells(near: Spoke, far: Spoke, operation: str, netem: str, count: int,
               clean: Transfer) -> list[str]:
    try:
        result = impaired(near, far, operation, netem, count)
    except traffic.Failed as failure:
        if near.host.device.startswith("zr"):
            raise
        return ["under 5%" if failure.returncode == -signal.SIGALRM else "fails", ""]
    return [f"{result.mbps / clean.mbps:.0%}",
            figure(result.resent_per_lost(clean)) if "loss" in netem else ""]


def loss_table() -> None:
    zroce, rxe = loss_column("zroce", 256), loss_column("rxe", 64)
    table(["Against a clean link", "zroce goodput", "resent ÷ lost", "rxe goodput",
           "resent ÷ lost"], [[name, *zroce[name], *rxe[name]] for name in zroce])


def paths_table() -> None:
    lines = []
    for topology, make in TOPOLOGIES.items():
        for driver in "zroce", "rxe":
            progress(f"{driver}, {topology}")
            one, two = (lane_goodput(driver, topology, lanes, 192) for lanes in (1, 2))
            dead_and_healed = ["", ""]
            if driver == "zroce":
                with Network(driver) as net:
                    dead_and_healed = list(map(figure, outage(make(net, 2), 1)[1:]))
            lines.append([topology, driver, *map(figure, [one, two, two / one]), *dead_and_healed])
    table(["One QP, Mbit/s", "driver", "one link", "two", "ratio", "one dies", "it heals"], lines,
          labels=2)


def overhead_table() -> None:
    names, links = ["write", "read", "small", "chain", "trip"], ["9000", "1500"]
    rises = []
    for link in links:
        plain = instructions.column("zroce", link, names, **PLAIN_RC)
        full = instructions.column("zroce", link, names)
        rises.append([f"{full[name] / plain[name] - 1:+.1%}" for name in names])
    table(["Instructions, against plain RC", *(LINKS[link] for link in links)],
          zip((instructions.ROWS[name].title for name in names), *rises))


def section() -> None:
    incast_table()
    loss_table()
    paths_table()
    overhead_table()
