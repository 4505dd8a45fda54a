"""Runs tests, and counts them in one closing line.

Usage: tests/run.py WHAT... [-k WORD]
WHAT is a folder under tests/ (unit, e2e, guest) or a file in one. -k keeps tests with WORD in their
names. With CI=true a skip is a failure, unless `support.skip_as_expected` made it.
"""

import argparse
import os
import re
import signal
import subprocess
import sys
import time
import unittest
from collections import Counter
from pathlib import Path

import retries
import support

TESTS = Path(__file__).resolve().parent
LONGEST_TEST = 300


def count_skip(counts, name, reason):
    is_failure = os.environ.get("CI") == "true" and not reason.startswith(support.EXPECTED)
    print(f"{'UNEXPECTED SKIP' if is_failure else 'skipped'}: {name}: {reason}")
    counts["failed" if is_failure else "skipped"] += 1


def run_cmocka(source, counts):
    program = support.BUILD / "unit" / source.stem
    result = subprocess.run(
        [program],
        cwd=support.ROOT,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        timeout=900,
    )
    print(result.stdout, end="", flush=True)
    started = re.findall(r"^\[ RUN +\] (\w+)", result.stdout, re.M)
    passed = re.findall(r"^\[ +OK \] (\w+)", result.stdout, re.M)
    skipped = set(re.findall(r"^\[ +SKIPPED \] ([a-z]\w+)", result.stdout, re.M))
    for name in skipped:
        count_skip(counts, name, "see above")
    counts["passed"] += len(passed)
    failed = len(started) - len(passed) - len(skipped)
    counts["failed"] += max(failed, result.returncode != 0, not started)


def give_up(*_):
    raise RuntimeError(f"still running after {LONGEST_TEST} s")


class TimedResult(retries.Result):
    def startTest(self, test):
        self.started = time.monotonic()
        signal.signal(signal.SIGALRM, give_up)
        signal.setitimer(signal.ITIMER_REAL, LONGEST_TEST, LONGEST_TEST / 10)
        super().startTest(test)

    def stopTest(self, test):
        signal.setitimer(signal.ITIMER_REAL, 0)
        super().stopTest(test)

    def addSuccess(self, test):
        self.passed = getattr(self, "passed", 0) + 1
        self.stream.writeln(f"ok ({time.monotonic() - self.started:.1f} s)")


def run_unittest(folder, pattern, word, counts):
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{word}*"] if word else None
    runner = unittest.TextTestRunner(
        sys.stdout, descriptions=False, verbosity=2, resultclass=TimedResult
    )
    suite = loader.discover(str(folder), pattern)
    for tries_left in reversed(range(retries.TRIES)):
        result = runner.run(suite)
        again = result.excuses if tries_left else {}
        for test, reason in result.skipped:
            count_skip(counts, test.id(), reason)
        failed = {getattr(test, "test_case", test) for test, _ in result.failures + result.errors}
        counts["passed"] += getattr(result, "passed", 0)
        counts["failed"] += len(failed - again.keys())
        if not again:
            return
        for test, excuse in again.items():
            print(f"trying again: {test.id()}: {excuse}")
        suite = loader.loadTestsFromNames(test.id() for test in again)


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("what", nargs="+")
    parser.add_argument("-k", dest="word")
    arguments = parser.parse_args()
    # Unlike an ignored signal, as under nohup, one with a handler is not handed on to programs.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT:
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    counts = Counter()
    for what in arguments.what:
        path = TESTS / what.removeprefix("tests/")
        folder, pattern = (path, "test_*") if path.is_dir() else (path.parent, path.stem)
        for source in sorted(folder.glob(pattern + ".c")):
            run_cmocka(source, counts)
        if any(folder.glob(pattern + ".py")):
            run_unittest(folder, pattern + ".py", arguments.word, counts)
    print(f"{counts['passed']} passed, {counts['failed']} failed, {counts['skipped']} skipped")
    return 1 if counts["failed"] or not counts["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
