"""Recording at 4 kHz for about 10 s, with stacks from unwind tables"""

import statistics
from collections import defaultdict

import measure
import peers
import programs

PROGRAMS = {"CPython": programs.python, "g++": programs.compile_cpp, "sqlite3": programs.sqlite}


def medians(bench, recorders, target):
    """By figure and then by recorder. The recorders take turns, so that drift hits them alike."""
    clock = bench.folder / "clock"
    timed = ["bash", "-c", f'S=$EPOCHREALTIME; "$@"; echo $S $EPOCHREALTIME >{clock}', "-", *target]
    figures = defaultdict(lambda: defaultdict(list))
    for _ in range(bench.repeats):
        for name, recorder in recorders.items():
            cpu = measure.run(recorder.command(timed)).cpu
            start, end = (float(word.replace(",", ".")) for word in clock.read_text().split())
            figures["target"][name].append(end - start)
            if name != "perf, 64K":
                samples = recorder.samples()
                figures["cpu"][name].append(1e6 * cpu / samples)
                figures["size"][name].append(
                    sum(f.stat().st_size for f in recorder.files) / samples
                )
            for file in recorder.files:
                file.unlink()
    return {
        figure: {name: statistics.median(values) for name, values in by_name.items()}
        for figure, by_name in figures.items()
    }


def compare_program(bench, name, target):
    recorders = peers.with_unwind_tables(bench.folder)
    recorders["perf, 64K"] = peers.Perf(bench.folder, "--call-graph", "dwarf,65528", "-z")
    found = medians(bench, recorders, target)
    cpu, size, elapsed = (found[figure] for figure in ("cpu", "size", "target"))
    bench.add(f"{name}: CPU", cpu.pop("rec"), "µs a sample", cpu, at_most=min(cpu.values()) / 3)
    bar = min(size["perf"] / 25, size.get("samply", float("inf")) / 3)
    bench.add(f"{name}: size", size.pop("rec"), "B a sample", size, at_most=bar)
    bench.add(
        f"{name}: the target's time", elapsed.pop("rec"), "s", elapsed, at_most=elapsed["perf, 64K"]
    )
    memory = measure.peak_memory(recorders["rec"].command(target))
    bench.add(f"{name}: peak memory", memory / 2**20, "MiB", at_most=20)


def compare_start_up(bench):
    times = {
        name: 1000 * measure.median_wall(recorder.command(["true"], 999), 3 * bench.repeats)
        for name, recorder in peers.with_unwind_tables(bench.folder).items()
    }
    bench.add("`rec -- true`", times.pop("rec"), "ms", times, at_most=min(times.values()) / 3)


def run(bench):
    for name, program in PROGRAMS.items():
        compare_program(bench, name, program(1 if bench.is_quick else 10))
    compare_start_up(bench)
