"""Runs a tool and measures it from outside."""

import contextlib
import dataclasses
import os
import statistics
import subprocess
import time
from pathlib import Path

CPUCLOCK_SCHED = 2


@dataclasses.dataclass
class Run:
    wall: float
    cpu: float  # of the process itself, without its children
    peak_bytes: int  # of the process or its largest child


def run(command, stdout=subprocess.DEVNULL, watch=None, **options):
    """`watch` is called with the process id about every 10 ms while it runs."""
    start = time.perf_counter()
    process = subprocess.Popen(
        [str(word) for word in command],
        stdin=subprocess.DEVNULL,
        stdout=stdout,
        stderr=subprocess.DEVNULL,
        **options,
    )
    flags = os.WEXITED | os.WNOWAIT | (os.WNOHANG if watch else 0)
    while not os.waitid(os.P_PID, process.pid, flags):
        with contextlib.suppress(OSError):
            watch(process.pid)
        time.sleep(0.01)
    wall = time.perf_counter() - start
    cpu = time.clock_gettime(~process.pid << 3 | CPUCLOCK_SCHED)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"exit status {process.returncode}: {process.args}")
    return Run(wall, cpu, usage.ru_maxrss * 1024)


def median_wall(command, repeats):
    return statistics.median(run(command).wall for _ in range(repeats))


def peak_memory(command):
    """The process's own peak resident bytes, without its perf rings."""
    peak = 0
    rings = 0

    def watch(pid):
        nonlocal peak, rings
        mapped = 0
        is_ring = False
        for line in Path(f"/proc/{pid}/smaps").read_text().splitlines():
            if line.startswith("Rss:"):
                mapped += int(line.split()[1]) * is_ring
            elif not line.split()[0].endswith(":"):
                is_ring = "[perf_event]" in line
        rings = max(rings, mapped)
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith("VmHWM:"):
                peak = max(peak, int(line.split()[1]))

    run(command, watch=watch)
    return (peak - rings) * 1024
