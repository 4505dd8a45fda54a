"""What `rep` points out unasked, and that it keeps quiet when all is well."""

import fcntl
import os
import pty
import re
import select
import termios

import support
from scripted_trace import COUNT, Trace
from support import REP, rep, rows, workload


def on_cpu_rated(mhz):
    return Trace().level("cpu0", "max_frequency", mhz)


class Summary(support.TestCase):
    def summary(self, trace, *options, **environment):
        return rep(trace.write(self.trace), *options, env={**os.environ, **environment}).stdout

    def findings(self, trace):
        return [line[2:] for line in self.summary(trace).splitlines() if line.startswith("* ")]

    def test_healthy_trace_has_no_findings(self):
        trace = on_cpu_rated(3000).level("cpu0", "frequency_cap", 3000)
        trace.level("cpu-thermal", "temperature", 95, "C").run("main", 500, mhz=2800)
        self.assertEqual(self.findings(trace.usage("main", 500, 100).count("cycles", 9)), [])

    def test_busy_thread_well_below_the_top_clock_is_named(self):
        trace = on_cpu_rated(3000).run("main", 300, "fast", mhz=3000)
        (finding,) = self.findings(trace.run("main", 200, "slow", mhz=1200))
        self.assertRegex(finding, r"slow-101 ran at 1200 MHz .* top clock, 3000 MHz\.$")

    def test_cap_and_heat_behind_a_low_clock_are_named(self):
        trace = on_cpu_rated(3000).level("cpu0", "frequency_cap", 1200)
        trace.level("soc", "temperature", 91, "C").level("battery", "temperature", 30, "C")
        (finding,) = self.findings(trace.run("main", 200, mhz=1200))
        self.assertRegex(finding, "cap went as low as 1200 MHz.* soc reached 91 °C")

    def test_low_clock_is_fine_on_a_small_core_or_for_a_thread_that_mostly_sleeps(self):
        trace = on_cpu_rated(3000).level("cpu1", "max_frequency", 1200)
        trace.run("main", 200, "small", cpu=1, mhz=1200)
        for _ in range(100):
            trace.run("main", 1, "sleepy", mhz=600).pass_time(20_000)
        self.assertEqual(self.findings(trace), [])

    def test_a_slower_machine_in_a_merge_is_not_called_throttled(self):
        slow = on_cpu_rated(1800).run("main", 200, mhz=1800).write(self.folder / "slow.trc")
        text = self.summary(on_cpu_rated(3000).run("main", 200, mhz=3000), slow)
        self.assertIn("1800 to 3000", text)
        self.assertNotIn("well below", text)

    def test_without_a_rated_clock_the_highest_seen_stands_in(self):
        trace = Trace().run("main", 20, mhz=3000).run("main", 180, mhz=1000)
        self.assertIn("highest clock seen, 3000 MHz", self.findings(trace)[0])

    def test_thread_that_mostly_waited_for_a_cpu_is_named(self):
        trace = Trace().run("main", 100, "starved").run("main", 400, "hog")
        (finding,) = self.findings(trace.usage("starved", 100, 400).usage("hog", 400, 100))
        self.assertIn("starved-100 mostly waited for a CPU: 400 ms, against 100 ms", finding)

    def test_multiplexed_counters_are_named_and_their_view_offered(self):
        text = self.summary(Trace().pass_time(10**6).count("cycles", 100, running=0.4))
        self.assertIn("multiplexed, and one ran only 40% of the time", text)
        self.assertIn("More: --counters --readings --info", text)

    def test_counts_that_were_not_taken_by_cpu_say_so(self):
        for scope, is_said in ("app-7", True), ("cpu0", False):
            trace = Trace().pass_time(1000).count("cycles", 9, scope).write(self.trace)
            errors = rep(trace, "--counters", "--by", "cpu").stderr
            self.assertEqual("cannot be split by CPU" in errors, is_said)

    def test_views_of_waits_are_offered_only_if_there_are_waits(self):
        self.assertNotIn("--show", self.summary(Trace().run("main", 5)))
        self.assertIn("--hist offcpu", self.summary(Trace().run("main", 5).wait("main", 9)))

    def test_waits_are_not_counted_as_samples_of_the_clock(self):
        text = self.summary(Trace().run("main", 5).wait("main", 9), "--show", "wall")
        self.assertIn("Samples: 5 of cpu-clock", text)
        self.assertIn("wall time, in µs", text)

    def test_threads_are_ranked_by_weight_and_not_by_records(self):
        trace = Trace().wait("main", 900, "sleeper")
        for _ in range(10):
            trace.wait("main", 10, "fidget")
        text = self.summary(trace, "--show", "off")
        self.assertRegex(text, r"µs.*\n.* sleeper +1 +900 +90.0.*\n.* fidget +10 +100 +10.0")
        faults = Trace(event="faults", kind=COUNT).run("main", 9, "a").run("main", 1, "b", 991)
        self.assertRegex(self.summary(faults, "--threads"), r"faults.*\n.* b +1 +991 +99.1")

    def test_a_renamed_thread_is_shown_under_the_name_that_was_asked_for(self):
        trace = Trace().run("main", 3, "sh").rename("sh", "cc").run("main", 7, "cc")
        for options, shown in ((), ("cc", "10")), (("--comm", "sh"), ("sh", "3")):
            (row,) = rows(trace.write(self.trace), "--threads", *options)
            self.assertEqual((row["comm"], row["samples"]), shown)

    @support.compares_times
    def test_the_quality_of_stacks_is_that_of_those_chosen(self):
        self.record(workload("stack_shapes.c"), "too_deep")
        self.assertIn("are truncated", rep(self.trace).stdout)
        shallow = rep(self.trace, "--focus", "^too_deep$", "--time", "..0.14").stdout
        self.assertIn("100.0% complete stacks", shallow)
        self.assertNotIn("are truncated", shallow)

    def test_time_in_threads_too_short_to_sample_is_stated(self):
        """500 threads of 0.6 ms are 300 of the 400 ms. Events of CPUs would have sampled them."""
        for samples, warnings in (100, ["75"]), (400, []):
            trace = Trace().run("main", samples).usage("main", 100, 0)
            for number in range(500):
                trace.usage(f"t{number}", 0.6, 0)
            errors = rep(trace.write(self.trace), "--top").stderr
            self.assertEqual(re.findall(r"(\d+)% of the CPU time has no samples", errors), warnings)

    def test_plot_spans_the_time_that_was_asked_for(self):
        trace = Trace().pass_time(1_500_000).run("main", 1).pass_time(3_000_000)
        _, bars, scale = self.summary(trace, "--time", "1..3").split("|")
        self.assertEqual(bars, " " * 12 + "█" + " " * 37)
        self.assertAlmostEqual(float(scale.split()[1]), 1 / 40, delta=0.006)

    def test_plot_shows_when_the_program_was_busy(self):
        trace = Trace().run("main", 2000).pass_time(2 * 10**6)
        for _ in range(500):
            trace.run("main", 1).pass_time(1000)
        _, bars, scale = self.summary(trace).split("|")
        self.assertEqual((bars[:19], bars[21:39], bars[41:]), ("█" * 19, " " * 18, "▄" * 9))
        self.assertAlmostEqual(float(scale.split()[1]), 1, delta=0.02)

    def test_summary_with_many_findings_stays_one_screen(self):
        trace = on_cpu_rated(3000).level("cpu0", "frequency_cap", 1200)
        for i in range(15):
            trace.run(f"main;{16 * i}", 100, f"worker{i}", mhz=1200).usage(f"worker{i}", 100, 900)
        lines = self.summary(trace.count("cycles", 9, running=0.5), COLUMNS="80").splitlines()
        self.assertEqual(sum(line.startswith("* ") for line in lines), 4)
        self.assertLessEqual(len(lines), 30)
        self.assertLessEqual(max(map(len, lines)), 80)

    def test_long_read_shows_progress_on_a_terminal(self):
        recording = Trace().run("main", 50000).write(self.trace).read_bytes()
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        self.addCleanup(os.close, theirs)
        reader = self.start(
            *(REP, "-", "--top"),
            text=False,
            stderr=theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(2, termios.TIOCSCTTY, 0),
        )

        def feed_until_it_speaks():
            reader.stdin.write(recording * 20)
            reader.stdin.flush()
            return select.select([ours], [], [], 0)[0]

        support.wait_until(feed_until_it_speaks, "rep shows its progress")
        self.assertRegex(os.read(ours, 200), rb"reading standard input: [\d.]+ MB")
        reader.stdin.close()
        self.finish(reader)
