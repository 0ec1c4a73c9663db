# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""--like: reading the limits of a NIC from its file."""
import argparse
import re
from pathlib import Path

from .common import TOP

FOLDERS = Path("/etc/zroce/nics"), TOP / "tools/nics"
MAX_FILE_SIZE = 1 << 16
# The settings that a file may give: the least that each can be, and zroce's own.
LIMITS = {"max_qp_wr": (512, 1 << 20), "max_sge": (2, 32), "max_inline_data": (0, 512),
          "max_qp_rd_atom": (1, 128), "max_cqe": (1024, 1 << 22), "max_srq_wr": (0, 1 << 20),
          "max_srq_sge": (1, 32), "max_dm_size": (0, 1 << 22),
          "atomics": (0, 1), "paging": (0, 1), "uc": (0, 1), "xrc": (0, 1)}


def parse(text: str) -> dict[str, int]:
    """Every limit. One that is left out, or is above zroce's own, is zroce's own."""
    given: dict[str, int] = {}
    for number, line in enumerate(text.lower().split("\n"), 1):
        if not (line := line.partition("#")[0].strip()):
            continue
        if not (found := re.fullmatch(r"(\w+)\s*=\s*([0-9]{1,20})", line)):
            raise ValueError(f"line {number} is not NAME = NUMBER")
        name, value = found[1], int(found[2])
        if name not in LIMITS:
            raise ValueError(f"line {number}: {name} is none of {', '.join(LIMITS)}")
        if name in given:
            raise ValueError(f"line {number} gives {name} again")
        if value < LIMITS[name][0]:
            raise ValueError(f"line {number}: {name} cannot be below {LIMITS[name][0]}")
        given[name] = value
    if not given:
        raise ValueError("it gives no limit")
    return {name: min(given.get(name, own), own) for name, (_, own) in LIMITS.items()}


def nic(name: str) -> dict[str, int]:
    known = {path.stem.lower(): path for folder in reversed(FOLDERS)
             for path in folder.glob("*.conf")}
    path = Path(name) if "/" in name else known.get(name.lower())
    if not path:
        raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(sorted(known))}, "
                                         "and a file's path needs a /")
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_SIZE + 1)
        if len(text) > MAX_FILE_SIZE:
            raise ValueError(f"it has over {MAX_FILE_SIZE} characters")
        return parse(text)
    except (OSError, ValueError) as error:
        raise argparse.ArgumentTypeError(f"{path}: {error}") from error


def add_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--like", type=nic, default={}, metavar="NIC",
                        help="have the limits of connectx-6, broadcom or e810, or those in a file")
