# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""zroce's benchmarks. The fabric selftests use the same networks and flows."""
from pathlib import Path

TOP = Path(__file__).resolve().parents[2]
BUILD = TOP / "build/bench"
