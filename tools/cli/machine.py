# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Starting the process that is the guest, and making sure that it ends."""
import argparse
import ctypes
import os
import resource
import signal
import subprocess
import termios
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Iterator

from . import qemu, uml
from .image import Kernel

PR_SET_PDEATHSIG = 1


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    # User-Mode Linux aborts when it panics, and its core would hold all its memory.
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


def start_qemu(args: argparse.Namespace, kernel: Kernel, job: Path,
               terminal: bool) -> "subprocess.Popen[bytes]":
    with open(job / "machine", "wb") as log:
        return subprocess.Popen(qemu.command_line(args, kernel, job, terminal),
                                stdin=None if terminal else subprocess.DEVNULL,
                                stdout=None if terminal else log, stderr=log,
                                preexec_fn=die_with_parent)


def start_uml(args: argparse.Namespace, kernel: Kernel, job: Path,
              terminal: bool) -> "subprocess.Popen[bytes]":
    with ExitStack() as files:
        # Opened afresh, because the guest makes it non-blocking.
        tty = files.enter_context(open("/dev/tty", "r+b", 0)).fileno() if terminal else None
        # It has a session of its own, because it ends by signalling its whole process group.
        guest = subprocess.Popen(uml.command_line(args, kernel, job, tty), cwd=job,
                                 stdin=subprocess.DEVNULL,
                                 stdout=files.enter_context(open(job / "console", "ab")),
                                 stderr=files.enter_context(open(job / "machine", "wb")),
                                 pass_fds=[] if tty is None else [tty], start_new_session=True,
                                 preexec_fn=die_with_parent)
    return guest


@contextmanager
def running(args: argparse.Namespace, kernel: Kernel, job: Path,
            terminal: bool) -> Iterator["subprocess.Popen[bytes]"]:
    modes = termios.tcgetattr(0) if terminal else None
    guest = (start_uml if kernel.user_mode else start_qemu)(args, kernel, job, terminal)
    try:
        yield guest
    finally:
        if kernel.user_mode and guest.poll() is None:
            os.killpg(guest.pid, signal.SIGKILL)
        guest.terminate()
        try:
            guest.wait(5)
        except subprocess.TimeoutExpired:
            guest.kill()
        if modes and os.isatty(0):
            termios.tcsetattr(0, termios.TCSANOW, modes)
