# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""By the clock, on two CPUs: stock perftest, and how two processes scale."""
import os
import re
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from statistics import median

from . import BUILD, sweep, traffic
from .network import LINKS, Host, pair
from .report import figure, progress, table

SIZE = 65536
RUNS = 5
PERFTEST_PORT = 18515
FLOORS = {"9000": (1.5, 2.5), "1500": (3, 2.5), "local": (5, 5)}


def perftest(command: str, near: Host, far: Host) -> list[float]:
    """The figures in the client's table."""
    def words(host: Host) -> list[str]:
        return f"{command} -F -d {host.device} -x {host.gid_index()}".split()

    with far.port.node.entered():
        server = subprocess.Popen(words(far), stdout=subprocess.DEVNULL)
    try:
        listening = re.compile(f":{PERFTEST_PORT:04X} 0+:0000 0A")
        while server.poll() is None and not listening.search(
                Path(f"/proc/{server.pid}/net/tcp").read_text()):
            time.sleep(0.1)
        output = near.port.node.run(" ".join([*words(near), far.port.address]))
        server.wait()
    finally:
        server.kill()
    return [float(word) for word in re.findall(r"^ \d.*", output, re.MULTILINE)[-1].split()]


def rdma_figures(driver: str, link: str) -> tuple[float, float]:
    """MB/s, and microseconds one way: the medians of several runs."""
    with pair(driver, link) as hosts:
        runs = [(perftest(f"ib_write_bw -s {SIZE} -D 2", *hosts)[3] * 2**20 / 1e6,
                 perftest("ib_write_lat -n 1000", *hosts)[4]) for _ in range(RUNS)]
    return median(run[0] for run in runs), median(run[1] for run in runs)


def tcp_curves(near: Host, far: Host, size: int) -> sweep.Curves:
    with subprocess.Popen([f"{BUILD}/sweep", str(far)]):
        return sweep.sweep(str(near), far.port.address, size, size)


def tcp_figures(link: str) -> tuple[float, float]:
    with pair("tcp", link) as hosts:
        return (sweep.megabytes_a_second(SIZE, tcp_curves(*hosts, SIZE)["SEND"][SIZE]),
                tcp_curves(*hosts, 8)["latency"][8] / 1000)


def perftest_table() -> None:
    lines = []
    for link, name in LINKS.items():
        progress(f"perftest, {name}")
        zroce, rxe, tcp = rdma_figures("zroce", link), rdma_figures("rxe", link), tcp_figures(link)
        gains = zroce[0] / rxe[0], rxe[1] / zroce[1]
        for i, title in enumerate([f"`ib_write_bw -s {SIZE}`, MB/s", "`ib_write_lat`, µs"]):
            lines.append([title, name, *(figure(each[i]) for each in (zroce, rxe, tcp, gains)),
                          f"{FLOORS[link][i]:g}"])
    table(["By the clock", "link", "zroce", "rxe", "TCP", "times better than rxe", "aim"],
          lines[::2] + lines[1::2], labels=2)


def total_rate(near: Host, far: Host, processes: int) -> float:
    with ExitStack() as stack:
        flows = [stack.enter_context(traffic.flowing("write", near, far, size=SIZE, warm_up=64))
                 for _ in range(processes)]
        for cpu, flow in enumerate(flows):
            os.sched_setaffinity(flow.process.pid, {cpu})
        rates = traffic.message_rates(flows, 2)
    return sum(rates) * SIZE / 1e6


def processes_table() -> None:
    lines = []
    for link in "9000", "local":
        progress(f"one process and two, {LINKS[link]}")
        with pair("zroce", link) as hosts:
            one, two = total_rate(*hosts, 1), total_rate(*hosts, 2)
        lines.append([LINKS[link], figure(one), figure(two), figure(two / one), "1.6"])
    table(["64 KiB WRITE, MB/s", "one process", "two", "ratio", "aim"], lines)


def section() -> None:
    perftest_table()
    processes_table()
