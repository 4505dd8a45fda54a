"""Importing a perf.data file of 100,000 samples with stack copies"""

import shlex

import measure
import peers
import programs
import support


def import_and(bench, data, *view):
    trace = bench.folder / "imported.trc"
    steps = ([support.REC, "--import", data, "-o", trace], [support.REP, trace, *view])
    script = " && ".join(shlex.join(support.words(step)) for step in steps)
    return measure.median_wall(["sh", "-c", script], 2 * bench.repeats - 1)


def record(bench, target):
    perf = peers.Perf(bench.folder, "--call-graph", "dwarf", "-m", "32M")
    seconds = 0.5 if bench.is_quick else 10
    measure.run(perf.command(["sh", "-c", f'timeout {seconds} "$@"; true', "sh", *target], 10000))
    return perf


def compare_import(bench):
    data = record(bench, programs.python(100)).files[0]
    times = {"perf script": measure.run(["perf", "script", "--no-inline", "-i", data]).wall}
    if peers.SAMPLY:
        samply = [peers.SAMPLY, "import", "--save-only", "-o", bench.folder / "profile.json", data]
        times["samply import"] = measure.median_wall(samply, bench.repeats)
    bar = min(times["perf script"] / 10, times.get("samply import", float("inf")) / 2)
    bench.add("import and `--folded`", import_and(bench, data, "--folded"), "s", times, at_most=bar)


def compare_lines(bench):
    """On rep itself, a real program with debug information."""
    trace = bench.folder / "input.trc"
    support.rec("-o", trace, "-F", 4000, "--", *programs.python(1))
    perf = record(bench, [support.REP, *[trace] * 10000, "--samples", "--format", "json"])
    theirs = measure.run(["perf", "script", "--inline", "-i", *perf.files]).wall
    ours = import_and(bench, *perf.files, "--folded", "--lines")
    job = f"import and `--lines`, {perf.samples():,} samples"
    bench.add(job, ours, "s", {"perf script --inline": theirs}, at_most=theirs / 10)


def run(bench):
    compare_import(bench)
    compare_lines(bench)
