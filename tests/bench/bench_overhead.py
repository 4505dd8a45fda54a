"""What the target notices: start-up, slowdown, and the highest rate without loss"""

from pathlib import Path

import comparison
import measure
import peers
import programs
import support

SAME_DUMP = ("--call-graph", "dwarf,65528", "-z")
RATES = (1000, 2000, 4000, 8000, 16000, 25000, 50000, 100000)


def compare_start_up(bench):
    times = {
        name: 1000 * measure.median_wall(recorder.command(["true"], 999), 3 * bench.repeats)
        for name, recorder in peers.with_unwind_tables(bench.folder).items()
    }
    comparison.add_share(bench, "`rec -- true`", times, "ms", 3)


def compare_slowdown(bench, name, target):
    recorders = {"rec": peers.Rec(bench.folder), "perf": peers.Perf(bench.folder, *SAME_DUMP)}
    times = comparison.medians(bench, recorders, target)["target"]
    others = {"perf": times["perf"], "alone": measure.median_wall(target, bench.repeats)}
    bench.add(f"{name}: the target's time", times["rec"], "s", others, at_most=times["perf"])


def highest_rate(bench, recorder, rates):
    """Each rate must hold in every run."""
    twice = f'timeout {bench.lengths[0]} "$@" & timeout {bench.lengths[0]} "$@"; wait'
    target = ["sh", "-c", twice, "sh", *programs.python(100)]
    held = 0
    for rate in rates:
        for _ in range(bench.repeats):
            measure.run(recorder.command(target, rate))
            if recorder.has_lost():
                return held
        held = rate
    return held


def compare_rates(bench):
    limit = int(Path("/proc/sys/kernel/perf_event_max_sample_rate").read_text())
    rates = [rate for rate in RATES if rate < limit] + [min(limit, RATES[-1])]
    ours = highest_rate(bench, peers.Rec(bench.folder), rates)
    ring = support.info(bench.folder / "run.trc")["ring_size"]
    others = {
        "perf": highest_rate(bench, peers.Perf(bench.folder, *SAME_DUMP), rates),
        "perf with our rings": highest_rate(
            bench, peers.Perf(bench.folder, *SAME_DUMP, "-m", f"{ring}B"), rates
        ),
    }
    bar = min(2 * max(others.values()), rates[-1])
    bench.add("highest rate without loss, two busy CPUs", ours, "Hz", others, at_least=bar)


def run(bench):
    compare_start_up(bench)
    for name, program in (
        ("CPython", programs.python),
        ("g++", programs.compile_cpp),
        ("sqlite3", programs.sqlite),
    ):
        compare_slowdown(bench, name, comparison.lasting(bench, program, bench.lengths[1]))
    compare_rates(bench)
