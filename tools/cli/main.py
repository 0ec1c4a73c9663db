# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""The command line."""
import argparse
import signal
import sys

from . import check, fault, link, run, top, why
from .common import Failure, say, version


def main() -> int:
    parser = argparse.ArgumentParser(
        prog="zroce", description="Set up, diagnose and watch software RoCEv2 devices.",
        epilog="The exit status is 0 for success, 1 for failure and 2 for a wrong command line. "
        "See 'zroce COMMAND --help' and zroce(1).")
    parser.add_argument("--version", action="version", version=f"zroce {version()}")
    parser.set_defaults(failure_status=1)
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for module in link, check, why, top, fault, run:
        module.register(commands)
    args = parser.parse_args()
    # Unwind, so that a guest does not outlive us.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda caught, _: sys.exit(128 + caught))
    try:
        return int(args.handler(args))
    except BrokenPipeError:
        sys.stdout = None  # type: ignore[assignment]  # Or Python flushes it again on exit.
        return 128 + signal.SIGPIPE
    except (Failure, OSError) as failure:
        say(str(failure))
        return int(args.failure_status)
