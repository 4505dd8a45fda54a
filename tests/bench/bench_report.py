"""Reports"""

import measure
import peers
import programs
import support

LARGE_RATE = 40000
VIEWS = (["--top"], ["--hist", "cpufreq"], ["--stacks"], ["--folded"], ["--threads"], [])


def compare_with_perf(bench, name, target):
    rec = peers.Rec(bench.folder)
    perf = peers.Perf(bench.folder, "--call-graph", "dwarf", "-z")
    for recorder in (rec, perf):
        measure.run(recorder.command(target))
    for view, theirs, factor in (
        ("--stacks", ["report", "--stdio"], 50),
        ("--samples", ["script"], 5),
    ):
        # Per sample, since the two recordings differ a little.
        ours = (
            measure.median_wall([support.REP, *rec.files, view], 3 * bench.repeats) / rec.samples()
        )
        peer = (
            measure.run(["perf", *theirs, "--no-inline", "-i", *perf.files]).wall / perf.samples()
        )
        others = {f"perf {theirs[0]}": 1e6 * peer}
        bench.add(
            f"{name}: `{view}`", 1e6 * ours, "µs a sample", others, at_most=1e6 * peer / factor
        )


def large_trace(count):
    """A real recording of two interpreters. It takes minutes, so it is kept in the build folder."""
    trace = support.BUILD / f"bench-{count}.trc"
    if not trace.exists() or support.rep(trace, "--info", status=None).returncode:
        seconds = 1.08 * count / (2 * LARGE_RATE)
        twice = f'timeout {seconds} "$@" & timeout {seconds} "$@"; wait'
        options = ("-F", LARGE_RATE, "--stack-size", "16K", "--ring-size", "32M")
        support.rec(
            "-o", trace, *options, "sh", "-c", twice, "sh", *programs.python(1000), timeout=None
        )
    return trace


def time_views(bench, trace):
    facts = support.info(trace)
    millions = int(facts["samples"]) / 1e6
    for view in VIEWS:
        wall = measure.median_wall([support.REP, trace, *view], bench.repeats)
        title = f"`{' '.join(view)}`" if view else "the summary"
        bench.add(
            f"{millions:.1f} million samples: {title}",
            millions / wall,
            "million a second",
            at_least=10,
        )
    whole = measure.run([support.REP, trace, "--top"])
    middle = float(facts["duration_s"]) / 2
    part = measure.median_wall(
        [support.REP, trace, "--top", "--time", f"{middle}..{middle * 1.02}"], 3
    )
    bench.add(
        "`--time` over 1% of them", 100 * part / whole.wall, "% of the whole's time", at_most=5
    )
    bench.add(
        "`--top`: peak memory", measure.peak_memory([support.REP, trace, "--top"]) / 2**20, "MiB"
    )


def run(bench):
    seconds = 1 if bench.is_quick else 10
    for name, program in (("CPython", programs.python), ("g++", programs.compile_cpp)):
        compare_with_perf(bench, name, program(seconds))
    time_views(bench, large_trace(100_000 if bench.is_quick else 10_000_000))
