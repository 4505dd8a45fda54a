"""Cgroups of a test's own, on the machine that runs it."""

import contextlib
import errno
import os
import tempfile
import unittest
from pathlib import Path

import support


def unified_mount():
    mounts = [line.split() for line in Path("/proc/self/mounts").read_text().splitlines()]
    if any(kind == "cgroup" and "perf_event" in options for _, _, kind, options, *_ in mounts):
        support.skip_as_expected("cgroup v1 has the perf_event controller here")
    for _, path, kind, *_ in mounts:
        if kind == "cgroup2" and os.access(path, os.W_OK):
            return Path(path)
    raise unittest.SkipTest("only root may make cgroups, where cgroup v2 is mounted")


def remove(folder):
    """A process that has been reaped may take a moment more to leave."""

    def is_removed():
        try:
            folder.rmdir()
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
        return not folder.exists()

    support.wait_until(is_removed, f"{folder} is empty")


@contextlib.contextmanager
def tree():
    """The folder of a new cgroup just below the root. It goes afterwards, with all below it."""
    top = Path(tempfile.mkdtemp(prefix="recrep-", dir=unified_mount()))
    try:
        yield top
    finally:
        for folder, _, _ in os.walk(top, topdown=False):
            remove(Path(folder))


def usage_ms(folder):
    fields = dict(line.split() for line in (folder / "cpu.stat").read_text().splitlines())
    return int(fields["usage_usec"]) / 1000
