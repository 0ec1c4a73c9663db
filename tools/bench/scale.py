# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Many QPs, memory, registration, idling and tail latency, with time as instructions."""
import json
import signal
import time
from pathlib import Path

from . import BUILD, traffic
from .network import Host, pair, run
from .report import figure, progress, table

MANY_QPS = 10_000
IDLE_SECONDS = 10
TRACING = Path("/sys/kernel/tracing")


def cost_with(qps: int, near: Host, far: Host) -> float:
    """Each message is signalled and goes to the next QP. Every QP has been used before."""
    progress(f"{near.device}, {qps:,} QPs")
    return traffic.ns_per_message("write", near, far, size=64, depth=16, group=1, qps=qps,
                                  warm_up=max(2 * qps, 1024), count=MANY_QPS)


def driver_calls(module: str, seconds: float) -> int:
    """How many of the module's functions are entered, by ftrace."""
    if not (TRACING / "trace").exists():
        run(f"mount -t tracefs tracefs {TRACING}")
    (TRACING / "set_ftrace_filter").write_text(f":mod:{module}")
    (TRACING / "current_tracer").write_text("function")
    time.sleep(seconds)
    (TRACING / "tracing_on").write_text("0")
    calls = (TRACING / "per_cpu/cpu0/stats").read_text().split()[1]
    (TRACING / "current_tracer").write_text("nop")
    (TRACING / "tracing_on").write_text("1")
    return int(calls)


def idle_calls(module: str, near: Host, far: Host) -> int:
    """With connected QPs that have carried traffic."""
    progress(f"{near.device}, idle")
    with traffic.flowing("write", near, far, qps=16, warm_up=512) as flow:
        if not driver_calls(module, 0.01):
            raise SystemExit("bench: ftrace does not see a busy driver")
        flow.process.send_signal(signal.SIGSTOP)
        time.sleep(1)
        calls = driver_calls(module, IDLE_SECONDS)
        flow.process.send_signal(signal.SIGCONT)
    return calls


def scale_column(driver: str, module: str) -> list[str]:
    with pair(driver, "9000") as (near, far):
        progress(f"{near.device}, memory and registration")
        objects = json.loads(run(f"{BUILD}/objects {near}"))
        small, large = objects["register_16_mib"], objects["register_160_mib"]
        few, many = cost_with(10, near, far), cost_with(MANY_QPS, near, far)
        return [*map(figure, [few, many, many / few, objects["qp_kib"], small, large,
                              large / small]), str(idle_calls(module, near, far))]


def probe(near: Host, far: Host) -> dict[str, int]:
    """At real-time priority, so that it waits for the driver and not for the scheduler."""
    command = traffic.command("round-trip", near, far, size=64, warm_up=16, count=500, pause_us=400)
    return dict(json.loads(run(f"chrt --fifo 1 {command}")))


def tail_rows(driver: str) -> list[list[str]]:
    progress(f"{driver}, round trips beside a bulk flow")
    with pair(driver, "9000") as hosts:
        results = {"nothing": probe(*hosts)}
        for operation in "write", "read":
            with traffic.flowing(operation, *hosts, size=1 << 20, depth=8, group=1, warm_up=8):
                results[f"1 MiB {operation.upper()}s"] = probe(*hosts)
    return [[beside, driver, *map(figure, result.values())] for beside, result in results.items()]


def section() -> None:
    rows = [("Instructions for a 64 B WRITE, 10 QPs", ""), (f"The same, {MANY_QPS:,} QPs", ""),
            ("Their ratio", "1.3"), ("Kernel memory of a 16-deep QP, KiB", "16"),
            ("Instructions to register 16 MiB", ""), ("The same, 160 MiB", ""),
            ("Their ratio", "about 10"), (f"Driver calls in {IDLE_SECONDS} idle seconds", "0")]
    titles, aims = zip(*rows)
    table(["Scale", "zroce", "rxe", "aim, at most"],
          zip(titles, scale_column("zroce", "zroce"), scale_column("rxe", "rdma_rxe"), aims))
    table(["Instructions in a round trip beside", "driver", "median", "99th percentile", "worst"],
          tail_rows("zroce") + tail_rows("rxe"), labels=2)
