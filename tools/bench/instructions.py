# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Instructions per message. In these guests a nanosecond is an instruction."""
from typing import NamedTuple

from . import traffic
from .network import ALL_LINKS, pair
from .report import figure, progress, table


class Row(NamedTuple):
    title: str
    operation: str
    options: dict[str, int]
    floors: dict[str, float]    # of rxe's count over zroce's, or 0, for each link in the table


def row(title: str, operation: str, floors: dict[str, float], **options: int) -> Row:
    return Row(title, operation, {"warm_up": 128, **options}, floors)


def signalled(title: str, operation: str, floor: float, size: int = 64, qps: int = 1) -> Row:
    return row(title, operation, {"1500": floor, "nic": 0}, size=size, qps=qps, group=1, count=2048)


ROWS = {
    "write": row("64 KiB WRITE", "write", {"9000": 6.5, "1500": 11, "local": 10, "nic": 3.5},
                 count=256),
    "read": row("64 KiB READ", "read", {"9000": 6, "1500": 10, "local": 10, "nic": 3.5}, count=256),
    "small": row("64 B WRITE", "write", {"1500": 3.5, "local": 8}, size=64, count=4096),
    "chain": row("64 B WRITE, 16 at a time", "write", {"1500": 10, "local": 12}, size=64,
                 count=4096, chain=16),
    "each-write": signalled("64 B WRITE, each signalled", "write", 4),
    "each-read": signalled("64 B READ, each signalled", "read", 3),
    "each-send": signalled("4 KiB SEND, each signalled", "send", 4, size=4096),
    "each-qp": signalled("64 B WRITE, each signalled, 32 QPs", "write", 2.5, qps=32),
    "alone": row("64 B WRITE, one in flight", "write", {"1500": 0, "nic": 0}, size=64, depth=1,
                 group=1, count=1024),
    "trip": row("round trip", "round-trip", {"1500": 3, "local": 10, "nic": 0}, size=64,
                count=1024),
    "patient-trip": row("round trip, awaiting each send", "round-trip", {"1500": 3, "nic": 0},
                        size=64, count=1024, await_sends=1),
}


def tcp_has(name: str) -> bool:
    options = ROWS[name].options
    return (ROWS[name].operation != "read" and options.get("qps", 1) == 1 and
            "await_sends" not in options)


def column(driver: str, link: str, names: list[str], **settings: object) -> dict[str, float]:
    counts = {}
    with pair(driver, link, **settings) as (near, far):
        for name in names:
            title, operation, options, _ = ROWS[name]
            if driver != "tcp" or tcp_has(name):
                counts[name] = traffic.ns_per_message(operation, near, far, **options)
                progress(f"{driver}, {ALL_LINKS[link]}, {title}: {counts[name]:,.0f}")
    return counts


def section() -> None:
    lines = []
    for link, link_name in ALL_LINKS.items():
        names = [name for name in ROWS if link in ROWS[name].floors]
        zroce, rxe, tcp = (column(driver, link, names) for driver in ("zroce", "rxe", "tcp"))
        summed = column("zroce", link, names, icrc="always") if link != "local" else {}
        for name in names:
            title, _, _, floors = ROWS[name]
            lines.append([title, link_name,
                          *(figure(counts[name]) if name in counts else ""
                            for counts in (zroce, summed, rxe, tcp)),
                          figure(rxe[name] / zroce[name]), f"{floors[link] or ''}"])
    table(["Instructions per message", "link", "zroce", "`icrc=always`", "rxe", "TCP",
           "rxe ÷ zroce", "aim"], lines, labels=2)


def cells(driver: str, links: list[str], names: list[str], **settings: object) -> None:
    columns = [column(driver, link, names, **settings) for link in links]
    table([f"Instructions per message, {driver}", *map(ALL_LINKS.__getitem__, links)],
          [[ROWS[name].title, *(f"{counts[name]:,.0f}" for counts in columns)]
           for name in columns[0]])
