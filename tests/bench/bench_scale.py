"""Ten times the usual size: 100 million samples, 10,000 threads, a million distinct stacks

The samples are made up, and reach rec's decoder and writer through --import: taking as many would
need hours. Live, rec follows processes and JIT code that come and go.
"""

import subprocess
import time

import scale
import support

MIB = 1 << 20
STEPS_A_STRETCH = 7
VIEWS = ("--top", "--stacks", "--threads", "--hist cpufreq")


def large(bench):
    samples, stacks = (400_000, 20_000) if bench.is_quick else (100_000_000, 1_000_000)
    trace = bench.folder / "large.trc"
    with scale.source(samples, 10_000, stacks) as source:
        seconds, peak = scale.timed(*scale.import_command(trace), stdin=source.stdout)
    assert int(support.info(trace)["samples"]) == samples
    bench.add(f"`rec --import`, {samples:,} samples", seconds, "s")
    bench.add("its peak memory", peak, "MiB")
    bench.add("the trace", trace.stat().st_size / MIB, "MiB")
    for view in VIEWS:
        seconds, peak = scale.timed(support.REP, trace, *view.split(), stdout=subprocess.DEVNULL)
        bench.add(f"`rep {view}`", seconds, "s")
        bench.add("its peak memory", peak, "MiB")


def usage_after(recorder, processes):
    print("churn", processes, file=recorder.stdin)
    recorder.stdout.readline()
    time.sleep(2)
    return scale.own_memory(recorder.pid) / MIB, scale.descriptor_count(recorder.pid)


def churn(bench):
    """Memory grows until a segment is full, so each stretch is a little longer than one."""
    step = 10 if bench.is_quick else 5000
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    command = [support.REC, "-q", "-o", bench.folder / "churn.trc", support.workload("obedient.c")]
    with subprocess.Popen(command, **pipes) as recorder:
        first = None
        for stretch in (1, 2, 3):
            usages = [usage_after(recorder, step) for _ in range(STEPS_A_STRETCH)]
            memory, count = map(max, zip(*usages))
            first = first or (memory, count)
            title = f"`rec`'s most memory up to {stretch * STEPS_A_STRETCH * step:,} JIT processes"
            bench.add(title, memory, "MiB", at_most=first[0] + 1)
            bench.add("its descriptors", count, "", at_most=first[1] + 4)


def run(bench):
    large(bench)
    churn(bench)
