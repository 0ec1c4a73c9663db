# SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
"""Writing TAP from Python."""
import sys
import traceback


class Tap:
    def __init__(self):
        self.count = self.failed = 0
        print("TAP version 13", flush=True)

    def result(self, passed, name, detail=""):
        self.count += 1
        self.failed += not passed
        note(detail)
        print(f"{'ok' if passed else 'not ok'} {self.count} {name}", flush=True)

    def skip(self, name, why):
        self.result(True, f"{name} # SKIP {why}")

    def finish(self):
        print(f"1..{self.count}")
        sys.exit(1 if self.failed or not self.count else 0)


def note(text):
    for line in text.splitlines():
        print(f"# {line}", flush=True)


def main(namespace):
    """Run the functions named test_*. Arguments choose those whose names contain them."""
    if not __debug__:
        sys.exit("with PYTHONOPTIMIZE or -O, no assert would be checked")
    tap = Tap()
    for name, test in list(namespace.items()):
        if name.startswith("test_") and any(word in name for word in sys.argv[1:] or [""]):
            title = name.removeprefix("test_").replace("_", " ")
            try:
                test()
            except Exception:
                tap.result(False, title, traceback.format_exc())
            else:
                tap.result(True, title)
    tap.finish()
