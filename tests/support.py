"""What the test drivers share: the tools under test, workloads, and reading reports."""

import contextlib
import csv
import functools
import hashlib
import io
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time
import unittest
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / os.environ.get("BUILD", "build")
REC = BUILD / "rec"
REP = BUILD / "rep"
FIXTURES = ROOT / "fixtures"
WORKLOADS = FIXTURES / "workloads"
IS_ROOT = os.geteuid() == 0
IS_SANITIZED = "SANITIZED" in os.environ
NOBODY = 65534
EXPECTED = "(expected) "
TIMEOUT = 180

csv.field_size_limit(1 << 30)
os.environ.pop("COLUMNS", None)


def skip_as_expected(reason):
    """For what no machine need have. Any other skip is a failure in CI."""
    raise unittest.SkipTest(EXPECTED + reason)


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())


def require_recording():
    if not IS_ROOT and paranoid_level() > 2:
        raise unittest.SkipTest(
            f"kernel.perf_event_paranoid is {paranoid_level()}, so only root may record; "
            "run sudo make test"
        )


def require_root(why):
    if not IS_ROOT:
        raise unittest.SkipTest(f"only root may {why}")


def require_program(name):
    if not shutil.which(name):
        raise unittest.SkipTest(f"{name} is not installed; make deps test installs it")


def words(command):
    return [word if isinstance(word, bytes) else str(word) for word in command]


class WrongExit(Exception):
    """Not an assertion, so that a crash never gets a second try."""


def check_exit(process, status, errors):
    if process.returncode != status:
        raise WrongExit(f"{process.args} exited with {process.returncode}, not {status}:\n{errors}")


def run(*command, status=0, text=True, **options):
    """Runs a command to its end. `status` is the exit status that it must have, or None."""
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("stderr", subprocess.PIPE)
    options.setdefault("timeout", TIMEOUT)
    result = subprocess.run(words(command), text=text, **options)
    if status is not None:
        check_exit(result, status, result.stderr)
    return result


def limits(**soft_and_hard):
    """A `preexec_fn` that sets resource limits, such as `nofile=(1024, 4096)`."""

    def apply():
        for name, values in soft_and_hard.items():
            resource.setrlimit(getattr(resource, f"RLIMIT_{name.upper()}"), values)

    return apply


def rec(*arguments, **options):
    return run(REC, *arguments, **options)


def rep(*arguments, **options):
    return run(REP, *arguments, **options)


def rows(*arguments, **options):
    """A report as a list of dictionaries, by way of CSV."""
    text = rep(*arguments, "--format", "csv", **options).stdout
    return list(csv.DictReader(io.StringIO(text), strict=True))


def info(*traces, **options):
    return {row["key"]: row["value"] for row in rows(*traces, "--info", **options)}


def folded(*arguments, **options):
    """Weights by (comm, root, ..., leaf)."""
    stacks = Counter()
    for line in rep(*arguments, "--folded", **options).stdout.splitlines():
        stack, weight = line.rsplit(" ", 1)
        stacks[tuple(stack.split(";"))] += int(weight)
    return stacks


@functools.cache
def workload(source, *flags, compiler=None):
    """Builds a file of fixtures/workloads without frame pointers. The program is named after it."""
    path = WORKLOADS / source
    compiler = compiler or ("g++" if path.suffix == ".cpp" else "gcc")
    variant = hashlib.sha256(repr((compiler, flags)).encode()).hexdigest()[:12]
    program = BUILD / "workloads" / variant / path.stem
    program.parent.mkdir(parents=True, exist_ok=True)
    newest = max(file.stat().st_mtime for file in [path, *WORKLOADS.glob("*.h")])
    if not program.exists() or program.stat().st_mtime < newest:
        common = ["-D_GNU_SOURCE", "-O2", "-fomit-frame-pointer", "-pthread", "-Wall", "-Werror"]
        run(compiler, *common, path, "-o", program, *flags)
    return program


def wait_until(condition, what):
    deadline = time.monotonic() + 60
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"gave up waiting until {what}")
        time.sleep(0.005)
    return result


def compares_times(test):
    """Marks a test that a stall of the host can fail, as that adds CPU time without samples."""
    test.compares_times = True
    return test


class TestCase(unittest.TestCase):
    """Each test has a folder of its own, and the processes that it starts end with it."""

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory(prefix="recrep-")))
        self.trace = self.folder / "run.trc"

    def start(self, *command, **options):
        options.setdefault("stdin", subprocess.PIPE)
        options.setdefault("stdout", subprocess.PIPE)
        options.setdefault("text", True)
        process = self.enterContext(subprocess.Popen(words(command), **options))
        self.addCleanup(self._end, process)
        return process

    @staticmethod
    def _end(process):
        if process.poll() in (-signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS):
            raise WrongExit(f"{process.args} crashed with signal {-process.returncode}")
        process.kill()
        if process.stdin:
            with contextlib.suppress(BrokenPipeError):
                process.stdin.close()

    def record(self, *arguments, **options):
        """Runs rec into `self.trace`, and returns that."""
        require_recording()
        rec("-o", self.trace, *arguments, **options)
        return self.trace

    def start_recording(self, *arguments, **options):
        """Starts rec into `self.trace`, and returns it once it is sampling."""
        require_recording()
        self.trace.unlink(missing_ok=True)
        recorder = self.start(REC, "-o", self.trace, *arguments, stderr=subprocess.PIPE, **options)
        wait_until(lambda: self.trace.exists() or recorder.poll() is not None, "rec has started")
        return recorder

    def finish(self, process, status=0):
        """Waits for a started process, and returns its standard error."""
        errors = process.stderr.read() if process.stderr else ""
        process.wait(TIMEOUT)
        check_exit(process, status, errors)
        return errors

    def as_ordinary_user(self, *programs):
        """Options for `run` or `start`, and copies of the programs that such a user can reach."""
        if paranoid_level() > 2:
            skip_as_expected("this kernel lets an ordinary user record nothing")
        self.folder.chmod(0o777)
        options = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if IS_ROOT else {}
        copies = [Path(shutil.copy(program, self.folder)) for program in programs]
        return ({**options, "cwd": self.folder}, *copies)
