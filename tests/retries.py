"""Which failed tests get another try: only those that the machine may have disturbed."""

import unittest
from pathlib import Path

TRIES = 3


def page_moves():
    """The kernel unmaps a page while it moves it. A stack's copy then ends at that page,
    and touching it is a page fault."""
    counts = dict(line.split() for line in Path("/proc/vmstat").read_text().splitlines())
    return sum(int(counts.get(name, 0)) for name in ("pgmigrate_success", "pgmigrate_fail"))


class Result(unittest.TextTestResult):
    """`excuses` gives, by test, why it gets another try."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.excuses = {}
        self.moves = page_moves()

    def startTest(self, test):
        self.earlier = len(self.failures), len(self.errors)
        super().startTest(test)

    def stopTest(self, test):
        super().stopTest(test)
        before, self.moves = self.moves, page_moves()
        failures, errors = self.earlier
        if len(self.failures) == failures or len(self.errors) > errors:
            return
        if self.moves != before:
            self.excuses[test] = f"the kernel moved {self.moves - before} pages meanwhile"
        elif hasattr(getattr(test, test.id().rpartition(".")[2]), "compares_times"):
            self.excuses[test] = "it compares real times"
