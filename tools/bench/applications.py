# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""NVMe over Fabrics and an MPI allreduce, on zroce, rxe and TCP, over veth at MTU 1500."""
import json
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from typing import Iterator

from . import TOP
from .network import Host, Network, run
from .report import figure, progress, size_name, table

DRIVERS = "zroce", "rxe", "tcp"
NQN = "nqn.2014-08.org.example:bench"
TARGET = Path("/sys/kernel/config/nvmet")
DISK = Path("/dev/nvme0n1")
DISK_SIZE = 64 << 20
IO = [(kind, size) for size in (4096, 128 << 10) for kind in ("read", "write")]
ALLREDUCE_ROUNDS = {8: 300, 64 << 10: 40, 1 << 20: 8}
RUNS = 3


@contextmanager
def hosts_of(driver: str) -> Iterator[tuple[Host, Host]]:
    """Both are in the initial namespace, the only one that the NVMe target knows."""
    with Network(driver) as net:
        net.one_namespace = True
        a, b = net.link(net.machine(), net.machine())
        yield net.host(a, routed=False), net.host(b, routed=False)
    if driver == "rxe":
        run("rmmod rdma_rxe")


def export_disk() -> None:
    run(f"modprobe brd rd_nr=1 rd_size={DISK_SIZE >> 10}")
    run("modprobe -a nvmet-rdma nvme-rdma nvmet-tcp nvme-tcp")
    if not TARGET.exists():
        run(f"mount -t configfs none {TARGET.parent}")
    subsystem = TARGET / "subsystems" / NQN
    (subsystem / "namespaces/1").mkdir(parents=True)
    for name, value in (("attr_allow_any_host", "1"), ("namespaces/1/device_path", "/dev/ram0"),
                        ("namespaces/1/enable", "1")):
        (subsystem / name).write_text(value)


@contextmanager
def connected(near: Host, far: Host) -> Iterator[None]:
    port, kind = TARGET / "ports/1", "tcp" if near.device == "tcp" else "rdma"
    port.mkdir()
    for name, value in dict(trtype=kind, adrfam="ipv4", traddr=far.port.address,
                            trsvcid="4420").items():
        (port / f"addr_{name}").write_text(value)
    (port / "subsystems" / NQN).symlink_to(TARGET / "subsystems" / NQN)
    run(f"nvme connect -t {kind} -n {NQN} -a {far.port.address} -s 4420 -w {near.port.address} "
        f"-q {NQN}-host")
    while not DISK.exists():
        time.sleep(0.01)
    yield
    run(f"nvme disconnect -n {NQN}")
    (port / "subsystems" / NQN).unlink()
    port.rmdir()


def fio(options: str) -> dict[str, dict[str, float]]:
    return dict(json.loads(run(f"fio --name=bench --filename={DISK} --ioengine=libaio --direct=1 "
                               f"--iodepth=32 --output-format=json {options}"))["jobs"][0])


def instructions_per_io(driver: str) -> list[float]:
    progress(f"NVMe, {driver}")
    with hosts_of(driver) as hosts, connected(*hosts):
        fio("--rw=write --bsrange=4k-128k --verify=crc32c --verify_fatal=1 --verify_state_save=0")
        return [1e9 / fio(f"--rw=rand{kind} --bs={size} --size={min(DISK_SIZE, size * 4096)}")
                [kind]["iops"] for kind, size in IO]


def nvme() -> None:
    export_disk()
    zroce, rxe, tcp = map(instructions_per_io, DRIVERS)
    table(["NVMe-oF, instructions per I/O", "zroce", "rxe", "TCP", "rxe ÷ zroce"],
          [[f"{size_name(size)} {kind}", *map(figure, [*counts, counts[1] / counts[0]])]
           for (kind, size), *counts in zip(IO, zroce, rxe, tcp)])


def rank(host: Host, arguments: str) -> str:
    where = (f"UCX_TLS=tcp UCX_NET_DEVICES={host.port.name}" if host.device == "tcp" else
             f"UCX_TLS=rc_verbs,ud_verbs UCX_NET_DEVICES={host.device}:1")
    return f"-np 1 env {where} {TOP}/build/selftests/apps/allreduce {arguments}"


def allreduce_times(driver: str) -> list[float]:
    """In microseconds."""
    progress(f"allreduce, {driver}")
    arguments = " ".join(f"{size} {rounds}" for size, rounds in ALLREDUCE_ROUNDS.items())
    with hosts_of(driver) as hosts:
        command = ("mpirun --allow-run-as-root --bind-to none --oversubscribe --mca pml ucx "
                   "--mca pml_ucx_tls any --mca pml_ucx_devices any --mca btl self " +
                   " : ".join(rank(host, arguments) for host in hosts))
        runs = [[float(line) for line in run(command).splitlines() if line.isdigit()]
                for _ in range(RUNS)]
    return [median(times) / 1000 for times in zip(*runs)]


def allreduce() -> None:
    zroce, rxe, tcp = map(allreduce_times, DRIVERS)
    table(["MPI allreduce, µs", "zroce", "rxe", "TCP", "rxe ÷ zroce"],
          [[size_name(size), *map(figure, [*times, times[1] / times[0]])]
           for size, *times in zip(ALLREDUCE_ROUNDS, zroce, rxe, tcp)])
