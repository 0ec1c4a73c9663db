# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The three ways to start a 64 B WRITE, in instructions."""
from . import TOP
from .network import LINKS, pair, run
from .report import figure, progress, table


def section() -> None:
    lines = []
    for link in "9000", "local":
        with pair("zroce", link, polled_doorbell=1) as hosts:
            ends = " ".join(f"{host.device} {host.gid_index()}" for host in hosts)
            for way in "ordinary", "polled", "triggered":
                progress(f"{way}, {LINKS[link]}")
                counts = run(f"{TOP}/build/tools/examples/posting {ends} {way}").split()[1:]
                lines.append([way, LINKS[link], *(figure(float(count)) for count in counts)])
    table(["Instructions for a 64 B WRITE", "link", "in the caller", "in all"], lines, labels=2)
