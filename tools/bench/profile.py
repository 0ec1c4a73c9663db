# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Where a cell's instructions go.

Timer samples give each function's share, and a run without them the total. What runs
with interrupts off is charged to the function that turns them on again.
"""
import re
import subprocess
from bisect import bisect
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from . import traffic
from .instructions import ROWS, column
from .network import ALL_LINKS, pair, run
from .report import progress, table

PERIOD = 30011
SAMPLES = 6000
SHOWN = 60
# In the guest's own memory, since writing to the host would show in the profile.
DATA = "/run/perf.data"
SAMPLE = re.compile(r"^ *(\d+)\.(\d+): +([0-9a-f]+) (.*) \((?:.*/)?(.*)\)$", re.MULTILINE)


@contextmanager
def recording() -> Iterator[None]:
    """Starting perf takes long, so one recording covers every cell."""
    command = (f"perf record -q -N -B --no-bpf-event -a -m 256 -k monotonic -e cpu-clock "
               f"-c {PERIOD} -o {DATA} cat")
    with subprocess.Popen(command.split(), stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          bufsize=0) as perf:
        assert perf.stdin and perf.stdout
        perf.stdin.write(b"\n")
        perf.stdout.readline()
        yield
        perf.stdin.close()
        perf.wait()


def read_samples() -> list[tuple[int, str, str]]:
    """Each one's time, function and object. perf may not say which module: find that here."""
    modules = sorted((int(fields[5], 16), fields[0])
                     for fields in map(str.split, Path("/proc/modules").read_text().splitlines()))
    text = run(f"perf script -i {DATA} --ns -F time,ip,sym,dso")
    samples = []
    for seconds, ns, address, function, where in SAMPLE.findall(text):
        if below := bisect(modules, (int(address, 16) + 1, "")):
            where = f"[{modules[below - 1][1]}]"
        samples.append((int(seconds + ns), function, where))
    return samples


def show(title: str, total: float, functions: Counter[tuple[str, str]]) -> None:
    weight = total / functions.total()
    objects = Counter(where for _, where in functions.elements())
    table([title, "instructions"],
          [*([where, f"{count * weight:,.0f}"] for where, count in objects.most_common()),
           ["all", f"{total:,.0f}"]])
    table(["Function", "in", "instructions", "share"],
          [[function, where, f"{count * weight:,.0f}", f"{count / functions.total():.1%}"]
           for (function, where), count in functions.most_common(SHOWN)], labels=2)


def cells(driver: str, links: list[str], names: list[str], **settings: object) -> None:
    totals = {link: column(driver, link, names, **settings) for link in links}
    windows = []
    progress("sampling")
    with recording():
        for link in links:
            with pair(driver, link, **settings) as (near, far):
                for name, total in totals[link].items():
                    title, operation, options, _ = ROWS[name]
                    options = {**options, "count": int(SAMPLES * PERIOD / total)}
                    window = traffic.transfer(operation, near, far, **options)
                    windows.append((f"{title}, {ALL_LINKS[link]}", total, window))
    progress("reading the samples")
    samples = read_samples()
    for title, total, window in windows:
        show(title, total, Counter((function, where) for ns, function, where in samples
                                   if 0 <= ns - window["start"] < window["ns"]))
