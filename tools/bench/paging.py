# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""What on-demand paging costs, in instructions."""
from . import BUILD, traffic
from .instructions import ROWS
from .network import LINKS, pair, run
from .report import figure, table

SIZES = {"4 KiB": 1 << 12, "1 TiB": 1 << 40}


def section() -> None:
    lines = []
    for link, title in LINKS.items():
        with pair("zroce", link) as (near, far):
            pinned, *paged = (traffic.ns_per_message("write", near, far, paging=paging,
                                                     **ROWS["write"].options)
                              for paging in range(3))
            lines.append([title, figure(pinned),
                          *(f"{figure(count)} ({count / pinned:.2f})" for count in paged), "1.3"])
    table(["64 KiB WRITE, pages present", "pinned", "on demand", "implicit", "aim, at most"], lines)
    with pair("zroce", "local") as (near, _):
        table(["Registering on demand", "instructions"],
              [[name, figure(int(run(f"{BUILD}/objects {near} {size}")))]
               for name, size in SIZES.items()])
