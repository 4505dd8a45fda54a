"""Reports beside perf's, of the same samples"""

import measure
import peers
import programs
import support

REPORT = ("report", "--stdio", "--no-inline")
FLAT = (*REPORT, "--no-children", "-g", "none")

# perf's fastest way to each answer, and how many times faster we are to be.
VIEWS = (
    (("--top",), (*REPORT, "--children", "-g", "none", "--sort", "sym"), 20),
    (("--threads",), (*FLAT, "--sort", "pid"), 20),
    (("--modules",), (*FLAT, "--sort", "dso"), 20),
    (("--folded",), (*REPORT, "--no-children", "-g", "folded", "--sort", "comm"), 20),
    (("--stacks",), REPORT, 50),
    *(
        (("--samples", "--format", name), ("script", "--no-inline"), 5)
        for name in ("text", "csv", "xml", "json")
    ),
)


def compare(bench, name, perf_options, target, rate):
    perf = peers.Perf(bench.folder, *perf_options)
    trace = bench.folder / "imported.trc"
    measure.run(perf.command(target, rate))
    support.rec("--import", *perf.files, "-o", trace)
    name += f", {int(support.info(trace)['samples']):,} samples"
    times = {}
    for view, theirs, factor in VIEWS:
        if theirs not in times:
            times[theirs] = 1000 * measure.run(["perf", *theirs, "-i", *perf.files]).wall
        ours = 1000 * measure.median_wall([support.REP, trace, *view], 2 * bench.repeats - 1)
        others = {f"perf {theirs[0]}": times[theirs]}
        bench.add(f"{name}: `{' '.join(view)}`", ours, "ms", others, at_most=times[theirs] / factor)


def run(bench):
    seconds = bench.lengths[1]
    dwarf = ("--call-graph", "dwarf")
    compare(bench, "CPython", dwarf, programs.python(seconds), peers.RATE)
    compare(bench, "g++", dwarf, programs.compile_cpp(seconds), peers.RATE)
    compare(bench, "Go, frame pointers", ("-g",), programs.go(2 * seconds), 25000)
