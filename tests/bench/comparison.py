"""Runs several recorders on one target, and compares what they cost."""

import functools
import statistics
from collections import defaultdict

import measure
import peers


@functools.cache
def speed_of(program):
    return 10 / measure.run(program(10)).wall


def lasting(bench, program, seconds):
    """The program's command for so many seconds on this machine."""
    return program(seconds if bench.is_quick else seconds * speed_of(program))


def short_and_long(bench, recorders, program):
    return [medians(bench, recorders, lasting(bench, program, s)) for s in bench.lengths]


def medians(bench, recorders, target, rate=peers.RATE):
    """By figure and then by recorder. The recorders take turns, so that drift hits them alike."""
    clock = bench.folder / "clock"
    timed = ["bash", "-c", f'S=$EPOCHREALTIME; "$@"; echo $S $EPOCHREALTIME >{clock}', "-", *target]
    figures = defaultdict(lambda: defaultdict(list))
    for _ in range(bench.repeats):
        for name, recorder in recorders.items():
            cpu = measure.run(recorder.command(timed, rate)).cpu
            start, end = (float(word.replace(",", ".")) for word in clock.read_text().split())
            samples = recorder.samples()
            figures["target"][name].append(end - start)
            figures["samples"][name].append(samples)
            figures["cpu"][name].append(1e6 * cpu / samples)
            figures["size"][name].append(sum(f.stat().st_size for f in recorder.files) / samples)
            for file in recorder.files:
                file.unlink()
    return {
        figure: {name: statistics.median(values) for name, values in by_name.items()}
        for figure, by_name in figures.items()
    }


def cpu_per_extra_sample(short, long):
    """The slope between two results of `medians`, which leaves start-up out."""
    return {
        name: (cpu * long["samples"][name] - short["cpu"][name] * short["samples"][name])
        / (long["samples"][name] - short["samples"][name])
        for name, cpu in long["cpu"].items()
    }


def add_share(bench, job, figures, unit, divisor):
    """A row whose bar is a share of the best peer's figure."""
    others = {name: figure for name, figure in figures.items() if name != "rec"}
    bench.add(job, figures["rec"], unit, others, at_most=min(others.values()) / divisor)


def add_cpu(bench, name, short, long, divisor):
    add_share(bench, f"{name}: CPU", long["cpu"], "µs a sample", divisor)
    slope = cpu_per_extra_sample(short, long)
    job = f"{name}: CPU for an extra sample"
    if min(slope.values()) > 0:
        add_share(bench, job, slope, "µs", divisor)
    else:
        bench.add(f"{job} (lost in the noise of a start-up)", slope.pop("rec"), "µs", slope)
