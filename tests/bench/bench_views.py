"""Every view, filter and output, on a real recording of 10 million samples and on a small one"""

import measure
import programs
import support

LARGE_RATE = 40000
AGGREGATING = (
    "",
    "--info",
    "--threads",
    "--modules",
    "--top",
    "--stacks",
    "--stacks --callers",
    "--folded",
    "--hist cpufreq",
    "--hist cpufreq --by function",
    "--top --by cpu",
    "--top --comm python3",
    "--top --cpu 0",
    "--top --focus Unicode",
    "--top --format json",
    "--stacks --format csv",
)
OTHERS = (
    "--readings",
    "--stacks --raw",
    "--top --lines",
    "--diff {trace}",
    "--format html",
    "--format pprof",
    "--format speedscope",
)


def recording(count):
    """Of two interpreters. A large one takes minutes, so it is kept in the build folder."""
    trace = support.BUILD / f"bench-{count}.trc"
    part = trace.with_suffix(".part")
    # At this rate a late timer skips samples, so recordings are joined until there are enough.
    while (missing := count - int(support.info(trace)["samples"] if trace.exists() else 0)) > 0:
        seconds = 0.2 + 1.25 * missing / (2 * LARGE_RATE)
        twice = f'timeout {seconds} "$@" & timeout {seconds} "$@"; wait'
        options = ("-F", LARGE_RATE, "--stack-size", "16K", "--ring-size", "32M")
        support.rec(
            "-o", part, *options, "sh", "-c", twice, "sh", *programs.python(1000), timeout=None
        )
        with trace.open("ab") as joined:
            joined.write(part.read_bytes())
        part.unlink()
    return trace


def seconds_for(bench, trace, view):
    options = [word.format(trace=trace) for word in view.split()]
    return measure.median_wall([support.REP, trace, *options], bench.repeats)


def run(bench):
    small, large = recording(40_000), recording(100_000 if bench.is_quick else 10_000_000)
    facts = support.info(large)
    millions = int(facts["samples"]) / 1e6
    for view in AGGREGATING + OTHERS:
        title = f"`{view.format(trace='ITSELF')}`" if view else "the summary"
        bench.add(
            f"{title} (small: {1000 * seconds_for(bench, small, view):.0f} ms)",
            millions / seconds_for(bench, large, view),
            "million samples a second",
            at_least=20 if view in AGGREGATING else None,
        )
    middle = float(facts["duration_s"]) / 2
    part = seconds_for(bench, large, f"--top --time {middle}..{middle * 1.02}")
    share = 100 * part / seconds_for(bench, large, "--top")
    bench.add("`--time` over 1%", share, "% of the whole's time", at_most=5)
    memory = measure.peak_memory([support.REP, large, "--top"])
    bench.add("`--top`: peak memory", memory / 2**20, "MiB")
