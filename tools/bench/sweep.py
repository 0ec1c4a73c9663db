# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Bandwidth and latency against size, between two guests or two of the user's hosts."""
import json
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from typing import Optional

from . import BUILD, guest
from .network import Node, run
from .report import figure, progress, size_name, table

SMALLEST, LARGEST = 64, 8 << 20

Curves = dict[str, dict[int, float]]    # nanoseconds a message, by operation and size


def sweep(host: str, peer: Optional[str], smallest: int = SMALLEST,
          largest: int = LARGEST) -> Curves:
    """With no peer, serve one that leads, and return nothing."""
    command = [f"{BUILD}/sweep", host, *([peer, str(smallest), str(largest)] if peer else [])]
    runs: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for point in map(json.loads, process.stdout or []):
            if point["size"] == smallest:
                progress(f"{host}: {point['operation']}")
            runs[point["operation"]][point["size"]].append(point["ns"])
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return {operation: {size: median(times) for size, times in curve.items()}
            for operation, curve in runs.items()}


def megabytes_a_second(size: int, ns: float) -> float:
    return size * 1000 / ns


def present(results: dict[str, Curves], name: str) -> None:
    bandwidth = {(operation, driver): {size: megabytes_a_second(size, ns)
                                       for size, ns in curves[operation].items()}
                 for operation in ("WRITE", "READ", "SEND")
                 for driver, curves in results.items() if operation in curves}
    latency = {("SEND", driver): {size: ns / 1000 for size, ns in curves["latency"].items()}
               for driver, curves in results.items()}
    for kind, unit, series in ("bandwidth", "MB/s", bandwidth), ("latency", "µs one way", latency):
        table([unit, *(f"{driver} {operation}" for operation, driver in series)],
              [[size_name(size), *(figure(curve[size]) for curve in series.values())]
               for size in results["TCP"]["SEND"]])
        draw(series, unit, BUILD / f"{name}-{kind}.svg")


def draw(series: dict[tuple[str, str], dict[int, float]], unit: str, path: Path) -> None:
    try:
        from .plot import plot
    except ImportError:
        progress(f"no {path.name}: that needs matplotlib")
        return
    plot(series, unit, path)
    progress(f"drew {path}")


def own_hosts(device: str, address: str, peer: Optional[str]) -> None:
    results = {name: sweep(f"{each},{address}", peer)
               for name, each in ((device, device), ("TCP", "tcp"))}
    if peer:
        present(results, "hosts")


def virtio_end(side: int) -> None:
    """zroce goes first, for a loaded rxe keeps the UDP port."""
    address, peer = f"10.0.0.{side}", "10.0.0.1" if side == 2 else None
    run("modprobe virtio_net")
    Node(None).ip(f"address add {address}/24 dev eth0", "link set eth0 up")
    results = {}
    for driver, module in ("zroce", "ib_uverbs"), ("rxe", "rdma_rxe"):
        run(f"modprobe {module}")
        run(f"rdma link add {driver}0 type {driver} netdev eth0")
        results[driver] = sweep(f"{driver}0,{address}", peer)
        run(f"rdma link del {driver}0")
    results["TCP"] = sweep(f"tcp,{address}", peer)
    print(json.dumps({driver: {operation: list(curve.items()) for operation, curve in each.items()}
                      for driver, each in results.items()}))


def start_end(side: int, socket: Path) -> "subprocess.Popen[str]":
    nic = (f"-netdev stream,id=wire,server={'on' if side == 1 else 'off'},addr.type=unix,"
           f"addr.path={socket} -device virtio-net-pci,netdev=wire,romfile=,"
           f"mac=02:00:00:00:00:0{side}")
    return guest.start([*guest.TIMING, "--cpus", "1", "--qemu-args", nic],
                       ["virtio-end", str(side)], subprocess.PIPE)


def section() -> None:
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        socket = Path(directory, "wire")
        server = start_end(1, socket)
        stack.callback(server.terminate)
        while not socket.exists() and server.poll() is None:
            time.sleep(0.1)
        leader = start_end(2, socket)
        stack.callback(leader.terminate)
        output = leader.communicate()[0]
        guest.finish(leader)
        guest.finish(server)
    results = {driver: {operation: dict(curve) for operation, curve in each.items()}
               for driver, each in json.loads(output).items()}
    present(results, "virtio")
    table(["Least lead over rxe", "times", "at"],
          [[operation, figure(lead), size_name(size)] for operation, curve in results["rxe"].items()
           for lead, size in [min((ns / results["zroce"][operation][size], size)
                                  for size, ns in curve.items())]])
