# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""An MPI allreduce on zroce, rxe and TCP. It uses libfabric, because Debian's UCX aborts on rxe."""
from pathlib import Path
from statistics import median

from . import TOP
from .network import Host, initial_pair, run
from .report import figure, progress, size_name, table

ROUNDS = {8: 300, 64 << 10: 40, 1 << 20: 8}
RUNS = 3
# Sized for its default number of peers, libfabric's CQ is too large for rxe.
MPIRUN = ("env FI_UNIVERSE_SIZE=2 mpirun --allow-run-as-root --bind-to none --oversubscribe "
          "--mca pml cm --mca mtl ofi")


def rank(host: Host) -> str:
    provider = "tcp" if host.device == "tcp" else "verbs"
    return (f"-np 1 env OMPI_MCA_mtl_ofi_provider_include={provider};ofi_rxm "
            f"FI_{provider.upper()}_IFACE={host.port.name} {TOP}/build/selftests/apps/allreduce " +
            " ".join(f"{size} {rounds}" for size, rounds in ROUNDS.items()))


def microseconds(driver: str) -> list[float]:
    progress(f"allreduce, {driver}")
    with initial_pair(driver) as hosts:
        command = f"{MPIRUN} " + " : ".join(map(rank, hosts))
        runs = [[float(line) for line in run(command).splitlines()] for _ in range(RUNS)]
        for host in hosts:
            sent = int(Path("/sys/class/net", host.port.name, "statistics/tx_bytes").read_text())
            if sent < RUNS * sum(size * rounds for size, rounds in ROUNDS.items()):
                raise RuntimeError(f"MPI went around {host.port.name}, which sent {sent} bytes")
    return [median(times) / 1000 for times in zip(*runs)]


def section() -> None:
    zroce, rxe, tcp = map(microseconds, ("zroce", "rxe", "tcp"))
    table(["MPI allreduce, µs", "zroce", "rxe", "TCP", "rxe ÷ zroce"],
          [[size_name(size), *map(figure, [*times, times[1] / times[0]])]
           for size, *times in zip(ROUNDS, zroce, rxe, tcp)])
