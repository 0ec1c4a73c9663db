# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rdma_core.py DIRECTORY DEVICE: run rdma-core's tests, unmodified, and report in TAP.

A test may skip only for want of something that the manual lists as absent.
"""
import importlib
import re
import sys
import unittest
from pathlib import Path

from tap import Tap

LEAST_PASSES = 135
MANUAL = Path("Documentation/verbs.md")

# What the manual calls the feature, and the tests that need it.
ABSENT = {
    "Raw packet QPs": r"raw_qp|test_rss_traffic\.",
    "Flow steering": r"test_flow\.",
    "Tag matching": r"test_tag_matching\.",
    "GPU memory": r"\.DmaBuf",
}


def listed_as_absent(feature):
    section = re.search(r"^#+ Absent.*?(?=^#|\Z)", MANUAL.read_text(), re.M | re.S)
    return bool(section) and feature.lower() in section[0].lower()


class Results(unittest.TestResult):
    def __init__(self, tap):
        super().__init__()
        self.tap, self.passes = tap, 0

    def addSuccess(self, test):
        self.passes += 1
        self.tap.result(True, test.id())

    def addError(self, test, err):
        super().addError(test, err)
        self.tap.result(False, test.id(), self.errors[-1][1])

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(subtest, err)

    def addSkip(self, test, reason):
        for feature, pattern in ABSENT.items():
            if re.search(pattern, test.id()) and listed_as_absent(feature):
                self.tap.skip(test.id(), f"absent: {feature}")
                return
        self.tap.result(False, test.id(), f"skipped, and {MANUAL} gives no cause: {reason}")


def main():
    directory, device = sys.argv[1:]
    sys.path[:0] = [directory, f"{directory}/tests"]
    sys.argv[1:] = ["--dev", device]
    importlib.import_module("args_parser").parser.parse_args()
    suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("tests"))

    tap = Tap()
    results = suite.run(Results(tap))
    tap.result(results.passes >= LEAST_PASSES, f"at least {LEAST_PASSES} pass",
               f"{results.passes} of {results.testsRun} passed")
    tap.finish()


if __name__ == "__main__":
    main()
