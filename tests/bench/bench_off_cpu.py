"""Recording waits, of two threads that hand one CPU back and forth"""

import os
import statistics

import measure
import peers
import support


def run(bench):
    rounds = 10_000 if bench.is_quick else 300_000
    cpu = min(os.sched_getaffinity(0))
    target = ["taskset", "-c", cpu, support.workload("waiting.c"), "ping-pong", rounds]
    perf = peers.Perf(
        bench.folder, "--call-graph", "dwarf", "-z", "-e", "context-switches/period=1/"
    )
    ours, theirs = (
        statistics.median(
            measure.run(recorder.command(target, 999)).cpu for _ in range(bench.repeats)
        )
        for recorder in (peers.Rec(bench.folder, "--off-cpu"), perf)
    )
    bench.add(
        f"`--off-cpu`, {rounds:,} round trips: CPU", ours, "s", {"perf": theirs}, at_most=theirs / 3
    )
