# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""rdma_core.py DIRECTORY DEVICE: run rdma-core's tests, and print "OUTCOME NAME" for each.

The reason for a skip or a failure goes to standard error.
"""
import importlib
import os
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


def run_apart(test):
    """Each test has a process of its own, because pyverbs 56 crashes after some."""
    if isinstance(test, unittest.TestSuite):
        for each in test:
            run_apart(each)
    elif not os.fork():
        unittest.TestSuite([test]).run(Outcomes())
        os._exit(0)
    elif os.wait()[1]:
        Outcomes().report("failed", test, "it crashed")


def main():
    directory, device = sys.argv[1:]
    sys.path[:0] = [directory, f"{directory}/tests"]
    sys.argv[1:] = ["--dev", device]
    importlib.import_module("args_parser").parser.parse_args()
    run_apart(unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module("tests")))


if __name__ == "__main__":
    main()
