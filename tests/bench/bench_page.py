"""The HTML page of a million samples, in headless Chromium without a GPU"""

import random
import statistics
import sys

import measure
import support
from browser import Browser
from scripted_trace import Trace

# The page is laid out and painted by the second frame after it calls itself ready.
USABLE_MS = """
    if (document.body?.dataset.state === "ready" && !window.isAsked) {
        window.isAsked = true;
        requestAnimationFrame(() => requestAnimationFrame(() => window.usable = performance.now()));
    }
    window.usable
"""
RATE_HZ = 25000


def record_python(path, samples):
    """Joins recordings until they have so many samples."""
    part = path.with_suffix(".part")
    path.write_bytes(b"")
    while samples > 0:
        script = support.WORKLOADS / "parse_and_serialise.py"
        support.rec("-o", part, "-F", RATE_HZ, sys.executable, script, samples // 4000 + 1)
        samples -= int(support.info(part)["samples"])
        with path.open("ab") as joined:
            joined.write(part.read_bytes())
    return path


def write_varied(path, samples):
    """Far more varied than a real program: 200 threads, and a new stack in most samples."""
    generator = random.Random(1)
    trace = Trace(period_us=100)
    frames = [str(trace.frame(f"module::function_{i}")) for i in range(20000)]
    threads = [trace.thread(f"worker-{i}") for i in range(200)]
    stack = []
    for _ in range(samples):
        del stack[max(1, len(stack) - int(generator.expovariate(0.3))) :]
        stack += generator.choices(frames, k=min(generator.randrange(7), 30 - len(stack)) or 1)
        mhz = generator.randrange(800, 3000)
        trace.put("sample", trace.now_us, 0, generator.choice(threads), 1, 0, mhz, *stack)
        trace.pass_time(trace.period_us)
    return trace.write(path)


def run(bench):
    samples = 20_000 if bench.is_quick else 1_000_000
    page = bench.folder / "run.html"
    for name, make in (("CPython", record_python), ("random stacks", write_varied)):
        trace = make(bench.folder / "run.trc", samples)
        name += f", {int(support.info(trace)['samples']):,} samples"
        seconds = measure.median_wall([support.REP, trace, "-o", page], bench.repeats)
        bench.add(f"{name}: writing the page", seconds, "s")
        bench.add(f"{name}: its size", page.stat().st_size / 1e6, "MB", at_most=5)
        with Browser() as browser:
            times = [browser.open(page.as_uri(), USABLE_MS) for _ in range(bench.repeats)]
        bench.add(f"{name}: until it is usable", statistics.median(times) / 1e3, "s", at_most=2)
