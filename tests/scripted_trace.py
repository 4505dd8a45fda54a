"""Traces whose every figure is known, written by the real writer from a script."""

import random

import support

CLOCK, COUNT, BLOCKED, RUNNABLE = range(4)
LEVEL, AMOUNT = range(2)
SKIPPED_SAMPLES = 5


class Trace:
    """A frame is `name`, or `name@module`; a number for a name is a nameless function."""

    def __init__(self, period_us=1000, event="cpu-clock", kind=CLOCK, program="app", build="aa"):
        self.period_us, self.program, self.build = period_us, program, build
        self.lines, self.ids = [], {}
        self.now_us = self.end_us = 0
        self.sampled = self.id_of("event", event, kind, period_us * 1000, 0)
        if period_us:
            self.fact("rate_hz", 10**6 // period_us)

    def put(self, *fields):
        self.lines.append("\t".join(map(str, fields)) + "\n")

    def id_of(self, kind, *fields):
        ids = self.ids.setdefault(kind, {})
        if fields not in ids:
            ids[fields] = len(ids)
            self.put(kind, *fields)
        return ids[fields]

    def fact(self, key, value):
        self.put("fact", key, value)

    def start_at(self, hour):
        self.put("wall_clock", round(3600 * 10**6 * (24 + hour)))
        return self

    def end_block(self):
        self.put("block", self.now_us)
        return self

    def thread(self, name):
        tids = self.ids.setdefault("tid", {})
        return self.id_of("thread", tids.setdefault(name, 100 + len(tids)), name)

    def frame(self, frame):
        name, _, module = frame.partition("@")
        module_id = self.id_of("module", f"/bin/{module or self.program}", self.build)
        if name.isdigit():
            return self.id_of("function", module_id, name, "")
        starts = self.ids.setdefault("start", {})
        return self.id_of("function", module_id, starts.setdefault(frame, 16 * len(starts)), name)

    def sample(self, event, stack, thread, weight, cpu=0, mhz=0):
        frames = [self.frame(frame) for frame in stack.split(";")]
        self.put("sample", self.now_us, event, self.thread(thread), weight, cpu, mhz, *frames)

    def pass_time(self, us):
        self.now_us += us
        self.end_us = max(self.end_us, self.now_us)
        return self

    def run(self, stack, samples, thread="main", weight=1, **where):
        """The thread runs for so many periods."""
        for _ in range(samples):
            self.sample(self.sampled, stack, thread, weight, **where)
            self.pass_time(self.period_us)
        return self

    def run_randomly(self, ms_by_stack, seed):
        """Each stack gets its time, give or take what sampling would make of it."""
        generator = random.Random(seed)
        for stack, ms in ms_by_stack.items():
            mean = 1000 * ms / self.period_us
            self.run(stack, max(0, round(generator.gauss(mean, mean**0.5))))
        return self

    def wait(self, stack, us, thread="main", kind=BLOCKED, goes_on=False):
        self.fact("off_cpu", "stacks")
        name = ("blocked" if kind == BLOCKED else "runnable") + "-part" * goes_on
        event = self.id_of("event", name, kind, 0, int(goes_on))
        self.pass_time(us).sample(event, stack, thread, us)
        return self

    def level(self, scope, name, value, unit="MHz"):
        series = self.id_of("series", "cpufreq", scope, name, unit, LEVEL)
        self.put("reading", self.now_us, series, value, 0, 0, 0)
        return self

    def count(self, event, value, scope="all", running=1.0):
        """What a counter read after the whole time so far, of which it ran a part."""
        series = self.id_of("series", "count", scope, event, "", AMOUNT)
        ns = self.now_us * 1000
        self.put("reading", self.now_us, series, value, self.now_us, ns, round(ns * running))
        return self

    def skip(self, samples):
        """As a late timer does."""
        self.put("gap", SKIPPED_SAMPLES, samples)
        return self

    def rename(self, thread, name):
        self.ids["tid"][name] = self.ids["tid"][thread]
        return self

    def usage(self, thread, cpu_ms, runnable_ms):
        self.put("usage", self.thread(thread), round(cpu_ms * 1000), runnable_ms * 1000)
        return self

    def write(self, path):
        script = "".join(self.lines) + f"end\t{self.end_us}\n"
        path.write_bytes(
            support.run(support.BUILD / "write_trace", input=script.encode(), text=False).stdout
        )
        return path
