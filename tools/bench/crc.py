# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The per-byte routines, timed on this machine's own CPU and not in a guest."""
import json
from collections import defaultdict

from . import BUILD
from .network import run
from .report import figure, size_name, table


def section() -> None:
    times: dict[str, dict[int, float]] = defaultdict(dict)
    for line in map(json.loads, run(f"{BUILD}/crc").splitlines()):
        times[line["routine"]][line["size"]] = line["ns"]
    table(["Nanoseconds a call", *map(size_name, times["table"])],
          [[routine, *map(figure, by_size.values())] for routine, by_size in times.items()])
