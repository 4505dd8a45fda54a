"""CPU frequency from made-up sysfs trees, and from the probe on this machine's CPU."""

import os
import platform
import statistics

import support

CPU = min(os.sched_getaffinity(0))


class TreeCase(support.TestCase):
    def setUp(self):
        super().setUp()
        self.sysfs = self.folder / "sys"
        self.write("devices/system/cpu/present", f"0-{CPU + 1}")

    def write(self, name, text):
        """At one stroke, since rec may be reading."""
        path = self.sysfs / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (self.folder / "new").write_text(f"{text}\n")
        return (self.folder / "new").rename(path)

    def policy(self, cpu, **files):
        for name, text in files.items():
            path = self.write(f"devices/system/cpu/cpu{cpu}/cpufreq/{name}", text)
        return path

    def arguments(self, milliseconds):
        busy = ["taskset", "-c", CPU, support.workload("steps.c"), 1, milliseconds]
        return ["--sysfs", self.sysfs, "--stacks", "none", *busy]

    def start_endless_recording(self):
        busy = self.start(support.workload("steps.c"), 1, 600000)
        os.sched_setaffinity(busy.pid, {CPU})
        return self.start_recording("--sysfs", self.sysfs, "--stacks", "none", "-p", busy.pid)

    def clocks(self):
        """Of a trace that may be unfinished. Its first samples can be ahead of any reading."""
        result = support.rep(self.trace, "--samples", "--format", "csv", status=None)
        rows = [line.split(",") for line in result.stdout.splitlines()[1:]]
        return [row[7] for row in rows if row[3] == "steps"]

    def readings(self, series):
        rows = support.rows(self.trace, "--readings")
        return {row["scope"]: row["value"] for row in rows if row["series"] == series}


class SysfsTest(TreeCase):
    def test_a_change_reaches_the_samples_after_it(self):
        self.policy(CPU, scaling_cur_freq=1234000)
        recorder = self.start_endless_recording()
        support.wait_until(lambda: "1234" in self.clocks(), "the first clock is in the trace")
        self.policy(CPU, scaling_cur_freq=6100000)
        support.wait_until(lambda: "6100" in self.clocks(), "the second clock is in the trace")
        recorder.terminate()
        recorder.wait()
        known = [int(mhz) for mhz in self.clocks() if mhz]
        self.assertEqual((set(known), known), ({1234, 6100}, sorted(known)))

    def test_a_cpu_that_reads_0_or_nonsense_or_has_no_file_is_unknown(self):
        self.policy(CPU + 1, scaling_cur_freq=1000000)
        for text in None, 0, "<unknown>", -1, 1 << 40:
            with self.subTest(text=text):
                if text is not None:
                    self.policy(CPU, scaling_cur_freq=text)
                self.record(*self.arguments(50))
                self.assertEqual(set(self.clocks()), {""})
                self.assertEqual(self.readings("frequency"), {f"cpu{CPU + 1}": "1000"})

    def test_cpus_past_128_and_after_a_gap_have_their_series(self):
        self.write("devices/system/cpu/present", "0-1,130-299")
        cpus = [0, 1, *range(130, 300)]
        for cpu in cpus:
            self.policy(cpu, scaling_cur_freq=(1000 + cpu) * 1000)
        self.record(*self.arguments(10))
        self.assertEqual(self.readings("frequency"), {f"cpu{n}": str(1000 + n) for n in cpus})

    def assert_recording_goes_on_while_stuck_in(self, path):
        path.unlink()
        os.mkfifo(path)
        recorder = self.start_endless_recording()
        support.wait_until(lambda: self.clocks().count("1234") > 300, "samples are in the trace")
        stuck = os.open(path, os.O_WRONLY)
        path.unlink()
        os.close(stuck)
        recorder.terminate()
        recorder.wait()
        self.assertEqual(support.info(self.trace)["finished"], "yes")

    def test_a_slow_clock_file_does_not_hold_up_samples(self):
        self.policy(CPU, scaling_cur_freq=1234000)
        self.assert_recording_goes_on_while_stuck_in(self.policy(CPU + 1, scaling_cur_freq=1))

    def test_a_slow_thermometer_does_not_hold_up_the_clock(self):
        self.policy(CPU, scaling_cur_freq=1234000)
        self.assert_recording_goes_on_while_stuck_in(
            self.write("class/thermal/thermal_zone0/temp", 1)
        )

    def test_drivers_that_bypass_the_tracepoint_are_polled(self):
        for driver in "intel_pstate", "intel_cpufreq", "amd-pstate", "amd-pstate-epp":
            with self.subTest(driver=driver):
                self.policy(
                    CPU,
                    scaling_cur_freq=1234000,
                    scaling_driver=driver,
                    scaling_available_governors="ondemand performance schedutil",
                )
                self.record(*self.arguments(10))
                self.assertEqual(support.info(self.trace)["cpufreq_source"], "sysfs")
                table = support.rec("--check", "--sysfs", self.sysfs).stdout
                self.assertRegex(table, f"--cpufreq bpf +no .*{driver}.*use --cpufreq sysfs")
                self.assertRegex(table, "--cpufreq sysfs +yes")

    def test_caps_and_temperatures_come_along_unless_it_is_off(self):
        self.policy(CPU, scaling_cur_freq=600000, scaling_max_freq=600000, cpuinfo_max_freq=1800000)
        zones = [("soc", 85250), ("soc", -5000), ("modem", -273000), ("broken", "")]
        for number, (kind, temperature) in enumerate(zones):
            self.write(f"class/thermal/thermal_zone{number}/type", kind)
            self.write(f"class/thermal/thermal_zone{number}/temp", temperature)
        self.record(*self.arguments(10))
        self.assertEqual(self.readings("frequency_cap"), {f"cpu{CPU}": "600"})
        self.assertEqual(self.readings("max_frequency"), {f"cpu{CPU}": "1800"})
        celsius = {zone: float(value) for zone, value in self.readings("temperature").items()}
        self.assertEqual(celsius, {"soc": 85.25, "soc.1": -5})
        self.record("--cpufreq", "off", *self.arguments(10))
        self.assertEqual(support.rows(self.trace, "--readings"), [])

    def test_a_source_that_was_asked_for_is_never_replaced(self):
        for source in "bpf", "sysfs":
            result = support.rec(
                "-o", self.trace, "--cpufreq", source, *self.arguments(1), status=125
            )
            self.assertIn(f"cannot use --cpufreq {source}: no CPU has a cpufreq", result.stderr)


class ProbeTest(TreeCase):
    def setUp(self):
        super().setUp()
        if platform.machine() != "x86_64":
            support.skip_as_expected("the multiply chain is written for x86-64")
        if "seems to be an emulator" in support.rec("--check").stdout:
            support.skip_as_expected("an emulator has no clock to measure")

    @support.compares_times
    def test_without_cpufreq_the_probe_agrees_with_a_chain_of_multiplications(self):
        support.require_recording()
        chain = support.workload("multiply_chain.c")
        expected = float(support.rec("-o", self.trace, "--sysfs", self.sysfs, chain).stdout)
        facts = support.info(self.trace)
        self.assertEqual((facts["cpufreq_source"], facts["cpufreq_kind"]), ("probe", "measured"))
        clocks = [int(row["mhz"]) for row in support.rows(self.trace, "--samples") if row["mhz"]]
        self.assertAlmostEqual(statistics.median(clocks) / expected, 1, delta=0.1)

    def test_on_arm_rep_says_when_the_requested_clock_is_not_delivered(self):
        self.write("devices/system/cpu/cpu0/regs/identification/midr_el1", "0x410fd083")
        self.policy(CPU, scaling_cur_freq=20000000)
        self.record(*self.arguments(300))
        report = support.rep(self.trace, "--hist", "cpufreq")
        self.assertIn("requested clock, from sysfs", report.stdout)
        self.assertRegex(report.stderr, rf"CPU {CPU} ran at \d+ MHz when 20000 were requested")
        self.assertLess(int(self.readings("measured_frequency")[f"cpu{CPU}"]), 10000)
