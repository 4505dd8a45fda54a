"""Tests whose target is fixtures/workloads/obedient.c."""

import os
import subprocess
from pathlib import Path

import support
import trace_file

LIBRARY_FLAGS = ("-shared", "-fPIC", "-DLIBRARY")


def stat_fields(pid):
    """Those of /proc/PID/stat from the state on."""
    return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].split()


def block_count(path):
    return sum(1 for _ in trace_file.blocks(path)) if path.exists() else 0


class TestCase(support.TestCase):
    def start_target(self, program=None, **options):
        support.require_recording()
        environment = {**os.environ, "LIBRARY": support.workload("obedient.c", *LIBRARY_FLAGS)}
        program = program or support.workload("obedient.c")
        self.target = self.start(program, env=environment, bufsize=1, **options)
        self.code_address = self.order("spin 0")
        return self.target.pid

    def order(self, line, waits=True):
        print(line, file=self.target.stdin)
        if not waits:
            return None
        answer = int(self.target.stdout.readline(), 16)
        support.wait_until(lambda: stat_fields(self.target.pid)[0] == "S", "the target rests")
        return answer

    def start_busy_target(self):
        pid = self.start_target()
        self.order("spin 1000000", waits=False)
        return pid

    def faults(self):
        fields = stat_fields(self.target.pid)
        return int(fields[7]) + int(fields[9])

    def start_unseen(self, *arguments, **options):
        """For a recording that makes no file. Returns rec once it is sampling."""
        recorder = self.start(support.REC, *arguments, stderr=subprocess.PIPE, **options)
        tasks = Path(f"/proc/{recorder.pid}/task")
        support.wait_until(
            lambda: recorder.poll() is not None
            or "rec-write\n" in [comm.read_text() for comm in tasks.glob("*/comm")],
            "rec has started",
        )
        return recorder

    def stop(self, recorder, status=0):
        recorder.terminate()
        return self.finish(recorder, status)
