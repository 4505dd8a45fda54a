"""`rec --off-cpu`, and the views of waiting time."""

import os
import signal
import subprocess
import time
from collections import Counter

import support
from support import folded, info, rec, rep, rows, run, workload

PHASES = ("compute", "take_a_nap", "wait_for_lock")


class OffCpu(support.TestCase):
    def setUp(self):
        super().setUp()
        support.require_root("take the stacks of waits")

    def totals(self, *options):
        return {row["function"]: int(row["total"]) for row in rows(self.trace, "--top", *options)}

    @support.compares_times
    def test_computing_sleeping_and_locking_get_their_shares_of_the_wall_clock(self):
        output = rec("--off-cpu", "-o", self.trace, workload("waiting.c"), "mixed", 20).stdout
        measured = dict(zip(PHASES, map(float, output.split())))
        lifetime = sum(measured.values())
        wall = self.totals("--show", "wall", "--comm", "worker")
        for phase in PHASES:
            self.assertAlmostEqual(
                100 * wall[phase] / wall["work"], 100 * measured[phase] / lifetime, delta=3
            )
        cpu_us = 1000 * float(rows(self.trace, "--threads", "--comm", "worker")[0]["cpu_ms"])
        off_us = sum(folded(self.trace, "--show", "off", "--comm", "worker").values())
        self.assertAlmostEqual(cpu_us + off_us, lifetime, delta=0.02 * lifetime)
        self.assertLess(self.totals("--comm", "worker").get("take_a_nap", 0), 20)

        naps = rows(self.trace, "--hist", "offcpu", "--focus", "take_a_nap", "--by", "all")
        self.assertEqual(sum(int(bar["count"]) for bar in naps), 20)
        commonest = max(naps, key=lambda bar: int(bar["count"]))
        self.assertEqual((commonest["low"], commonest["high"]), ("32768", "65536"))

    def test_preempted_time_is_kept_apart_from_blocked_time(self):
        cpu = str(min(os.sched_getaffinity(0)))
        self.record("--off-cpu", "taskset", "-c", cpu, workload("shares.c"), 1000)
        off = folded(self.trace, "--show", "off", "--comm", "video", "--focus", "decode_frames")
        preempted = sum(us for stack, us in off.items() if stack[-1] == "[runnable]")
        # It waits at least while the other two use their 400 ms, less their head start.
        self.assertGreater(preempted, 300000)
        self.assertGreater(preempted, 0.95 * sum(off.values()))
        self.assertEqual(rows(self.trace, "--hist", "runqlat")[-1]["group"], "all")

    def start_hung(self):
        target = self.start(workload("waiting.c"), "hung")
        target.stdout.readline()
        hung = (
            f"/proc/{target.pid}/task/{max(map(int, os.listdir(f'/proc/{target.pid}/task')))}/stat"
        )
        support.wait_until(lambda: ") S " in open(hung).read(), "the thread hangs")
        return target

    def assert_hung_throughout(self, trace, **options):
        stacks = folded(trace, "--show", "off", "--comm", "hung", **options)
        self.assertEqual(
            {"deadlock" in stack and stack[1] != "[incomplete]" for stack in stacks}, {True}
        )
        return sum(stacks.values()) / 1e6

    @support.compares_times
    def test_a_thread_that_hangs_from_before_the_start_to_after_the_end_is_one_wait(self):
        self.record("--off-cpu", "-p", self.start_hung().pid, "-d", 1.7)
        duration = float(info(self.trace)["duration_s"])
        self.assertAlmostEqual(
            self.assert_hung_throughout(self.trace), duration, delta=0.02 * duration
        )
        bars = rows(self.trace, "--hist", "offcpu", "--comm", "hung", "--by", "all")
        self.assertEqual([bar["count"] for bar in bars], ["1"])
        self.assertTrue(int(bars[0]["low"]) <= duration * 1e6 < int(bars[0]["high"]))
        part = folded(self.trace, "--show", "off", "--comm", "hung", "--time", "0.25..0.75")
        self.assertEqual(sum(part.values()), 500000)

    def test_a_hang_is_in_a_dump_and_in_the_trace_of_a_killed_recorder(self):
        target = self.start_hung()
        options = ("--off-cpu", "-p", target.pid, "-o", self.trace)
        recorder = self.start(support.REC, *options, "--last", "1m", stderr=subprocess.PIPE)
        recorder.stderr.readline()
        time.sleep(0.3)
        recorder.send_signal(signal.SIGUSR1)
        self.assertIn("wrote", recorder.stderr.readline())
        self.assertGreater(self.assert_hung_throughout(self.folder / "run.1.trc"), 0)

        recorder = self.start_recording(*options)
        support.wait_until(
            lambda: folded(self.trace, "--show", "off", status=None), "a part is written"
        )
        recorder.kill()
        self.assertGreater(self.assert_hung_throughout(self.trace), 0.3)

    @support.compares_times
    def test_fast_switching_thins_out_stacks_and_keeps_the_totals(self):
        rounds = 100000
        cpu = str(min(os.sched_getaffinity(0)))
        command = ("taskset", "-c", cpu, workload("waiting.c"), "ping-pong", rounds)
        lifetime = float(rec("--off-cpu", "-o", self.trace, *command).stdout)
        other = next(row for row in rows(self.trace, "--threads") if row["tid"] != row["pid"])
        waits = rows(self.trace, "--samples", "--show", "off", "--tid", other["tid"])
        ends = Counter(row["end"] for row in waits)
        self.assertGreater(len(waits), 0.9 * rounds)
        self.assertLess(ends["root"], 2100 * lifetime / 1e6 + 100)
        off_us = sum(int(row["weight"]) for row in waits)
        self.assertAlmostEqual(
            1000 * float(other["cpu_ms"]) + off_us, lifetime, delta=0.02 * lifetime
        )
        self.assertGreater(
            self.totals("--show", "off", "--tid", other["tid"])["return_serve"], 0.5 * off_us
        )


class WithoutStacks(support.TestCase):
    @support.compares_times
    def test_an_ordinary_user_gets_durations_and_is_told_so(self):
        if support.paranoid_level() < 2:
            support.skip_as_expected("this kernel lets anyone sample it")
        user, recorder, program = self.as_ordinary_user(support.REC, workload("waiting.c"))
        result = run(recorder, "--off-cpu", program, "mixed", 5, **user)
        self.assertIn("no stacks", result.stderr)
        self.assertIn("no stacks", rep(self.trace, "--stacks", "--show", "off").stderr)
        waited = sum(map(float, result.stdout.split()[1:]))
        blocked = folded(self.trace, "--show", "off", "--comm", "worker")["worker", "[no stack]"]
        self.assertAlmostEqual(blocked, waited, delta=0.1 * waited)

    def test_a_trace_without_waits_says_how_to_get_them(self):
        self.record("true")
        for view in (("--top", "--show", "off"), ("--hist", "offcpu")):
            self.assertIn("rec --off-cpu", rep(self.trace, *view, status=1).stderr)
