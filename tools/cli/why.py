# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""zroce why: the driver's record of what has gone wrong."""
import argparse
import json
import time
from dataclasses import asdict, dataclass
from pathlib import Path

from .common import Commands, Failure

RECORD = Path("/proc/driver/zroce_why")
POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Cause:
    """The driver has escaped every byte of its texts that is not printable ASCII."""
    time: float
    device: str
    qp: int
    process: str
    pid: int
    cause: str
    vendor_err: int
    text: str
    cure: str
    count: int

    def __str__(self) -> str:
        words = [time.strftime("%b %d %H:%M:%S", time.localtime(self.time)), self.device]
        if self.qp:
            words.append(f"QP {self.qp}")
        if self.process:
            words.append(f"({self.process}, pid {self.pid})" if self.pid else f"({self.process})")
        repeats = f", {self.count} times" if self.count > 1 else ""
        return f"{' '.join(words)} {self.text} [{self.cause}{repeats}]. Cure: {self.cure}"


def read(record: Path) -> list[Cause]:
    causes = []
    for line in record.read_text().splitlines():
        _, ns, count, pid, qp, number, name, device, text, cure, process, *_ = line.split("\t")
        causes.append(Cause(int(ns) / 1e9, device, int(qp), process, int(pid), name, int(number),
                            text, cure, int(count)))
    return sorted(causes, key=lambda cause: cause.time)


def register(commands: Commands) -> None:
    parser = commands.add_parser(
        "why", help="say why verbs and requests have failed",
        description="Print the recent causes of failures and stalls on this host, oldest first. "
        "Root sees them all, and other users their own.")
    parser.add_argument("--follow", "-f", action="store_true",
                        help="go on printing new ones, until interrupted")
    parser.add_argument("--json", action="store_true", help="print each as one line of JSON")
    parser.set_defaults(handler=why)


def why(args: argparse.Namespace) -> int:
    shown: list[Cause] = []
    while RECORD.exists():
        causes = read(RECORD)
        for cause in causes:
            if cause not in shown:
                print(json.dumps(asdict(cause)) if args.json else cause, flush=True)
        if not args.follow:
            return 0
        shown = causes
        time.sleep(POLL_SECONDS)
    raise Failure("no zroce module that keeps causes is loaded\n  cure: sudo zroce up NETDEV")
