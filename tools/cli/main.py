# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The command line."""
import argparse
import signal
import sys

from . import run
from .common import Failure, say


def main() -> int:
    parser = argparse.ArgumentParser(prog="zroce", description="Software RoCEv2 devices.")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    run.register(commands)
    args = parser.parse_args()
    # Unwind, so that a guest does not outlive us.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        return int(args.handler(args))
    except Failure as failure:
        say(str(failure))
        return int(args.failure_status)
