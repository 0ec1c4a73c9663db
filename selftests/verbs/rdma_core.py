# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rdma_core.py DIRECTORY DEVICE: run rdma-core's tests, unmodified, and report in TAP.

A test may skip only for want of something that the manual lists as absent.
"""
import importlib
import re
import sys
import unittest
from pathlib import Path

LEAST_PASSES = 105
MANUAL = Path("Documentation/verbs.md")

# What the manual calls the feature, and the tests that need it.
ABSENT = {
    "XRC": r"xrc",
    "On-demand paging": r"test_odp\.",
    "Raw packet QPs": r"raw_qp|test_rss_traffic\.",
    "Flow steering": r"test_flow\.",
    "Device memory": r"DMTest\.|\.DeviceMemory",
    "Tag matching": r"test_tag_matching\.",
    "Imported contexts": r"test_shared_pd\.",
    "GPU memory": r"\.DmaBuf",
}


def listed_as_absent(feature):
    section = re.search(r"^#+ Absent.*?(?=^#|\Z)", MANUAL.read_text(), re.M | re.S)
    return bool(section) and feature.lower() in section[0].lower()


class Tap(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.count = self.passes = self.failed = 0

    def report(self, ok, name, detail=""):
        self.count += 1
        self.failed += not ok
        for line in detail.splitlines():
            print(f"# {line}")
        print(f"{'ok' if ok else 'not ok'} {self.count} {name}", flush=True)

    def addSuccess(self, test):
        self.passes += 1
        self.report(True, test.id())

    def addError(self, test, err):
        super().addError(test, err)
        self.report(False, test.id(), self.errors[-1][1])

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(subtest, err)

    def addSkip(self, test, reason):
        for feature, pattern in ABSENT.items():
            if re.search(pattern, test.id()) and listed_as_absent(feature):
                self.report(True, f"{test.id()} # SKIP {feature}")
                return
        self.report(False, test.id(), f"skipped, and {MANUAL} gives no cause: {reason}")


def main():
    directory, device = sys.argv[1:]
    sys.path[:0] = [directory, f"{directory}/tests"]
    sys.argv[1:] = ["--dev", device]
    importlib.import_module("args_parser").parser.parse_args()
    suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("tests"))

    tap = Tap()
    print("TAP version 13", flush=True)
    suite.run(tap)
    tap.report(tap.passes >= LEAST_PASSES, f"at least {LEAST_PASSES} pass",
               f"{tap.passes} of {tap.testsRun} passed")
    print(f"1..{tap.count}")
    return 1 if tap.failed else 0


if __name__ == "__main__":
    sys.exit(main())
