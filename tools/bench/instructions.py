# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Instructions per message. In these guests a nanosecond is an instruction."""
from typing import NamedTuple

from . import traffic
from .network import LINKS, pair
from .report import figure, progress, table


class Row(NamedTuple):
    title: str
    operation: str
    options: dict[str, int]
    floors: dict[str, float]    # of rxe's count over zroce's, by link


def row(title: str, operation: str, floors: list[float], **options: int) -> Row:
    return Row(title, operation, {"warm_up": 128, **options}, dict(zip(LINKS, floors)))


ROWS = {
    "write": row("64 KiB WRITE", "write", [4, 7, 10], count=256),
    "read": row("64 KiB READ", "read", [3.5, 7, 10], count=256),
    "small": row("64 B WRITE", "write", [3.5, 3.5, 8], size=64, count=4096),
    "chain": row("64 B WRITE, 16 at a time", "write", [10, 10, 12], size=64, count=4096, chain=16),
    "trip": row("round trip", "round-trip", [4, 4, 12], size=64, count=1024),
}


def column(driver: str, link: str, names: list[str], **settings: object) -> dict[str, float]:
    counts = {}
    with pair(driver, link, **settings) as (near, far):
        for name in names:
            title, operation, options, _ = ROWS[name]
            if driver != "tcp" or operation != "read":
                counts[name] = traffic.ns_per_message(operation, near, far, **options)
                progress(f"{driver}, {LINKS[link]}, {title}: {counts[name]:,.0f}")
    return counts


def section() -> None:
    lines = []
    for link in LINKS:
        zroce, rxe, tcp = (column(driver, link, list(ROWS)) for driver in ("zroce", "rxe", "tcp"))
        for name, (title, _, _, floors) in ROWS.items():
            lines.append([title, LINKS[link], figure(zroce[name]), figure(rxe[name]),
                          figure(tcp[name]) if name in tcp else "",
                          figure(rxe[name] / zroce[name]), f"{floors[link]:g}"])
    table(["Instructions per message", "link", "zroce", "rxe", "TCP", "rxe ÷ zroce", "aim"],
          lines, labels=2)


def cells(driver: str, links: list[str], names: list[str], **settings: object) -> None:
    columns = [column(driver, link, names, **settings) for link in links]
    table([f"Instructions per message, {driver}", *map(LINKS.__getitem__, links)],
          [[ROWS[name].title, *(f"{counts[name]:,.0f}" for counts in columns)]
           for name in columns[0]])
