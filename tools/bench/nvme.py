# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""NVMe over Fabrics on zroce, rxe and TCP, over veth at MTU 1500."""
import json
import time
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from .network import Host, initial_pair, run
from .report import figure, progress, size_name, table

DRIVERS = "zroce", "rxe", "tcp"
NQN = "nqn.2014-08.org.example:bench"
TARGET = Path("/sys/kernel/config/nvmet")
DISK = Path("/dev/nvme0n1")
DISK_SIZE = 64 << 20
IO = [(kind, size) for size in (4096, 128 << 10) for kind in ("read", "write")]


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
    with initial_pair(driver) as hosts, connected(*hosts):
        fio("--rw=write --bsrange=4k-128k --verify=crc32c --verify_fatal=1 --verify_state_save=0")
        return [1e9 / fio(f"--rw=rand{kind} --bs={size} --size={min(DISK_SIZE, size * 4096)}")
                [kind]["iops"] for kind, size in IO]


def section() -> None:
    export_disk()
    zroce, rxe, tcp = map(instructions_per_io, DRIVERS)
    table(["NVMe-oF, instructions per I/O", "zroce", "rxe", "TCP", "rxe ÷ zroce"],
          [[f"{size_name(size)} {kind}", *map(figure, [*counts, counts[1] / counts[0]])]
           for (kind, size), *counts in zip(IO, zroce, rxe, tcp)])
