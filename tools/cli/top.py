# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""zroce top: each device's counters, as rates."""
import argparse
import itertools
import json
import math
import sys
import time
from typing import Any

from . import system
from .common import Commands, Failure, integer

Counters = dict[str, int]
CLEAR_SCREEN = "\033[H\033[J"
# A heading, the rate under it, and its scale.
COLUMNS = (("TX Mbit/s", "tx_bytes", 8e-6), ("RX Mbit/s", "rx_bytes", 8e-6),
           ("LOCAL Mbit/s", "local_bytes", 8e-6), ("TX pkt/s", "tx_packets", 1),
           ("RX pkt/s", "rx_packets", 1), ("RESENT/s", "tx_resent_packets", 1),
           ("DROPS/s", "drops", 1))
# These mean that a program has made a mistake, and get a line each once they occur.
MISTAKES = {"rx_refused_requests": "requests refused", "out_of_buffer": "waits for a receive",
            "failed_completions": "failed completions"}


def seconds(text: str) -> float:
    value = float(text)
    if not math.isfinite(value) or not 0.01 <= value <= 86400:
        raise argparse.ArgumentTypeError(f"'{text}' is not from 0.01 to 86400 seconds")
    return value


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "top", help="watch rates, resends, drops and failures",
        description="Show each zroce device's rates, drops and failures, until interrupted.")
    parser.add_argument("--interval", type=seconds, default=1.0, metavar="SECONDS",
                        help="between reports (default 1)")
    parser.add_argument("--count", type=integer(1, sys.maxsize), metavar="N",
                        help="stop after N reports")
    parser.add_argument("--json", action="store_true",
                        help="print each report as one line of JSON, with every counter")
    parser.set_defaults(handler=top)


def is_drop(name: str) -> bool:
    return "_drop_" in name


def sample() -> dict[str, Counters]:
    """By netlink, since sysfs has the counters only in a device's own namespace."""
    devices = {}
    for port in system.query("rdma", "statistic", "show") if system.loaded("zroce") else []:
        name = port.pop("ifname")
        if system.is_zroce(name):
            del port["port"]
            devices[name] = {**port, "drops": sum(port[key] for key in port if is_drop(key))}
    return devices


def rates(now: Counters, before: Counters, elapsed: float) -> dict[str, float]:
    if any(now[name] < value for name, value in before.items()):
        before = {}  # A new device has taken the name.
    return {name: round((value - before.get(name, 0)) / elapsed, 3) for name, value in now.items()}


def table(devices: dict[str, Any]) -> str:
    lines = [f"{'DEVICE':8}" + "".join(f" {heading:>9}" for heading, _, _ in COLUMNS)]
    for name, device in devices.items():
        rate, total = device["per_second"], device["total"]
        lines.append(f"{name:8}" + "".join(f" {rate[key] * scale:{max(9, len(heading))}.1f}"
                                           for heading, key, scale in COLUMNS))
        lines += [f"  {words}: {rate[key]:.1f}/s, {total[key]} in all; see zroce why"
                  for key, words in MISTAKES.items() if total.get(key)]
        lines += [f"  {key}: {rate[key]:.1f}/s, {total[key]} in all"
                  for key in total if is_drop(key) and total[key]]
    return "\n".join(lines)


def top(args: argparse.Namespace) -> int:
    before, started = sample(), time.monotonic()
    if not before:
        raise Failure("there is no zroce device\n  cure: sudo zroce up NETDEV")
    for _ in range(args.count) if args.count else itertools.count():
        time.sleep(args.interval)
        now, ended = sample(), time.monotonic()
        elapsed = ended - started
        devices = {name: {"total": total, "per_second": rates(total, before.get(name, {}), elapsed)}
                   for name, total in now.items()}
        if args.json:
            text = json.dumps({"time": time.time(), "seconds": elapsed, "devices": devices})
        else:
            text = (CLEAR_SCREEN if sys.stdout.isatty() else "") + table(devices)
        print(text, flush=True)
        before, started = now, ended
    return 0
