# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rdma_core.py DIRECTORY DEVICE: run rdma-core's tests, and print "OUTCOME NAME" for each.

The reason for a skip or a failure goes to standard error.
"""
import importlib
import sys
import unittest


class Outcomes(unittest.TestResult):
    def report(self, outcome, test, reason=""):
        print(outcome, test.id(), flush=True)
        if reason:
            print(f"{test.id()}: {reason}", file=sys.stderr, flush=True)

    def addSuccess(self, test):
        self.report("passed", test)

    def addSkip(self, test, reason):
        self.report("skipped", test, reason)

    def addError(self, test, err):
        super().addError(test, err)
        self.report("failed", test, self.errors[-1][1])

    addFailure = addError

    def addSubTest(self, test, subtest, err):
        if err:
            self.addError(test, err)


def main():
    directory, device = sys.argv[1:]
    sys.path[:0] = [directory, f"{directory}/tests"]
    sys.argv[1:] = ["--dev", device]
    importlib.import_module("args_parser").parser.parse_args()
    unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("tests")).run(Outcomes())


if __name__ == "__main__":
    main()
