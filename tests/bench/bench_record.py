"""Recording at 4 kHz for about 10 s, with stacks from unwind tables"""

import comparison
import measure
import peers
import programs

PROGRAMS = {
    "CPython": programs.python,
    "g++": programs.compile_cpp,
    "sqlite3": programs.sqlite,
    "JVM": programs.java,
    "rustc": programs.rustc,
    "Redis": programs.redis,
    "1,000 threads": programs.thousand_threads,
}


def add_size(bench, job, size):
    bar = min(size["perf"] / 25, size.get("samply", float("inf")) / 4)
    bench.add(job, size.pop("rec"), "B a sample", size, at_most=bar)


def compare_program(bench, name, program):
    recorders = peers.with_unwind_tables(bench.folder)
    short, long = comparison.short_and_long(bench, recorders, program)
    comparison.add_cpu(bench, name, short, long, 4)
    add_size(bench, f"{name}: size", long["size"])
    target = comparison.lasting(bench, program, bench.lengths[1])
    memory = measure.peak_memory(recorders["rec"].command(target))
    bench.add(f"{name}: peak memory", memory / 2**20, "MiB", at_most=20)


def compare_segments(bench):
    """At 25 kHz, 20 s give about three segments."""
    recorders = peers.with_unwind_tables(bench.folder)
    target = comparison.lasting(bench, programs.python, 2 * bench.lengths[1])
    found = comparison.medians(bench.once(), recorders, target, 25000)
    add_size(bench, f"CPython, {found['samples']['rec']:,} samples: size", found["size"])


def run(bench):
    for name, program in PROGRAMS.items():
        if bench.wants(name):
            compare_program(bench, name, program)
    if bench.wants("segments"):
        compare_segments(bench)
