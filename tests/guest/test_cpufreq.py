"""CPU frequency, from a real kernel's cpufreq core over the driver in modules/fake_cpufreq.c."""

import itertools
import re

import guests
import support
from guest_case import CPUS, GuestCase

POLICIES = f"{CPUS}/cpufreq"
PARAMETERS = "/sys/module/fake_cpufreq/parameters"


def set_clock(cpu, mhz):
    """A step for the workload `steps`."""
    return f"{POLICIES}/policy{cpu}/scaling_setspeed={mhz * 1000}"


def schedule(cpu, milliseconds_at):
    return " ".join(f"{set_clock(cpu, mhz)} {ms}" for mhz, ms in milliseconds_at.items())


class FrequencyCase(GuestCase):
    def load_driver(self, *clocks, **parameters):
        """Holds CPU 0, 1, ... at these MHz."""
        self.enterContext(self.guest.module("fake_cpufreq", **parameters))
        for cpu, mhz in enumerate(clocks):
            self.guest.write(f"{POLICIES}/policy{cpu}/scaling_governor", "userspace")
            self.guest.write(f"{POLICIES}/policy{cpu}/scaling_setspeed", mhz * 1000)

    def origin(self):
        facts = support.info(self.trace)
        return facts["cpufreq_source"], facts.get("cpufreq_kind")

    def clocks(self, *filters):
        """The MHz of the samples, in order, without repeats."""
        return [mhz for mhz, _ in itertools.groupby(row["mhz"] for row in self.samples(*filters))]

    def series(self, scope, name):
        rows = support.rows(self.trace, "--readings")
        values = (row["value"] for row in rows if (row["scope"], row["series"]) == (scope, name))
        return [float(value) if value else None for value, _ in itertools.groupby(values)]


class AgreementTest(FrequencyCase):
    def boot(self):
        return guests.x86_64_steady()

    def assert_within_2_points(self, ours, theirs):
        for slot in {*ours, *theirs}:
            shares = [100 * counts.get(slot, 0) / sum(counts.values()) for counts in (ours, theirs)]
            self.assertAlmostEqual(*shares, delta=2, msg=f"slot {slot}: {ours}, {theirs}")

    def test_a_busy_threads_histogram_matches_time_in_state(self):
        self.load_driver(800)
        stats = f"{POLICIES}/policy0/stats"
        plan = schedule(0, {1400: 50, 2600: 200, 5400: 100, 3400: 150})
        printed = self.record_in_guest(
            f"-q -F 499 sh -c 'echo 1 >{stats}/reset; steps 20 {plan}; cat {stats}/time_in_state'"
        )
        ticks = {khz[:-3]: int(count) for khz, count in re.findall(r"(\d+) (\d+)", printed)}
        self.assertEqual(self.origin(), ("bpf", "requested"))
        self.assert_within_2_points(self.histogram("steps"), ticks)
        self.assertEqual(self.histogram("steps").most_common(1)[0][0], "2600")

    def test_syswide_with_idle_matches_bcc_in_the_same_run(self):
        self.load_driver(800)
        busy = schedule(0, {3400: 20, 2000: 40})
        self.background(f"while :; do steps 1 {busy} {set_clock(0, 800)}; sleep 0.1; done")
        printed = self.record_in_guest("-a -F 251 --stacks none cpufreq -d 5 -f 499")
        rows = re.findall(r"(\d+) +: (\d+)", printed.partition("syswide")[2])
        # bcc samples only once it has compiled its program.
        window = ("--time", f"{float(support.info(self.trace)['duration_s']) - 5}..")
        with_idle = self.histogram("syswide", "--idle", *window)
        self.assert_within_2_points(with_idle, {mhz: int(count) for mhz, count in rows})
        busy_only = self.histogram("syswide", *window)
        self.assertLess(busy_only["800"], with_idle["800"] / 2)


class TracepointTest(FrequencyCase):
    def test_a_steady_cpu_has_its_value_and_one_without_a_policy_is_unknown(self):
        self.load_driver(2600, absent_cpu=1)
        self.record_in_guest("-a -F 199 -d 0.5")
        self.assertEqual(self.origin(), ("bpf", "requested"))
        self.assertEqual((self.clocks("--cpu", 0), self.clocks("--cpu", 1)), (["2600"], [""]))

    def test_changes_made_from_another_cpu_and_cgroup_apply_in_order(self):
        self.load_driver(800, 1400)
        folder = "/sys/fs/cgroup/watched"
        self.guest.output(f"mkdir {folder}")
        self.addCleanup(self.guest.run, f"rmdir {folder}")
        self.background(f"taskset 2 steps 1 {folder}/cgroup.procs=0 600000")
        self.guest.output(f"until grep -q . {folder}/cgroup.procs; do sleep 0.01; done")
        plan = schedule(1, {5400: 400, 2000: 400})
        self.record_in_guest(f"-c watched -F 199 taskset 1 steps 1 400 {plan}")
        self.assertEqual(self.clocks(), ["1400", "5400", "2000"])

    def test_a_change_after_the_first_reading_but_before_the_start_is_applied(self):
        self.load_driver(800, 1400)
        # rec reads the CPUs in order, so it has read CPU 0 when it waits for this pipe.
        self.guest.output(
            "rm -rf tree; cpus=tree/devices/system/cpu; mkdir -p $cpus/cpu1/cpufreq; "
            f"ln -s {CPUS}/present {CPUS}/cpu0 $cpus; mkfifo $cpus/cpu1/cpufreq/scaling_cur_freq"
        )
        pipe = "tree/devices/system/cpu/cpu1/cpufreq/scaling_cur_freq"
        self.background(f"( (steps 1 {set_clock(0, 3400)}; rm {pipe}; echo 1400000) >{pipe} )")
        self.record_in_guest("--sysfs tree -C 0 -F 199 -d 0.3")
        self.assertEqual((self.origin()[0], self.clocks()), ("bpf", ["3400"]))

    def test_a_cpu_is_unknown_while_offline_and_known_again_afterwards(self):
        self.load_driver(800, 2600)
        switch = f"{CPUS}/cpu1/online"
        self.record_in_guest(f"-F 99 steps 1 100 {switch}=0 1500 {switch}=1 1500")
        afterwards = int(self.guest.get(f"{POLICIES}/policy1/scaling_cur_freq")) / 1000
        self.assertEqual(self.series("cpu1", "frequency"), [2600, None, afterwards])

    def test_it_needs_neither_btf_nor_tracefs(self):
        self.load_driver(2000, 2000)
        hide = "mount -t tmpfs none /sys/kernel/btf; umount /sys/kernel/tracing"
        self.record_in_guest(
            f"-F 199 taskset 1 steps 1 300 {set_clock(0, 800)} 300",
            prefix=f"unshare -m sh -ec '{hide}; exec \"$@\"' sh",
        )
        self.assertEqual((self.origin()[0], self.clocks()), ("bpf", ["2000", "800"]))

    def test_an_ordinary_user_polls_sysfs(self):
        self.load_driver(2000, 2000)
        self.guest.output("rm -f run.trc")
        with self.guest.setting("/proc/sys/kernel/perf_event_paranoid", 2):
            self.record_in_guest("-F 199 steps 1 300", uid=guests.USER)
            refusal = self.guest.run("rec --cpufreq bpf true", uid=guests.USER)
        self.assertEqual(self.origin(), ("sysfs", "reported"))
        self.assertEqual(self.clocks()[-1], "2000")
        self.assertIn(b"CAP_BPF", refusal.stderr)

    def test_a_throttled_board_shows_its_cap_and_temperature(self):
        self.load_driver(3400, 3400)
        self.enterContext(self.guest.module("fake_thermal", millicelsius=45000))
        heat = "/sys/module/fake_thermal/parameters/millicelsius=92500"
        cap = f"{POLICIES}/policy1/scaling_max_freq=1400000"
        self.record_in_guest(f"-F 99 -i 100ms steps 1 500 {heat} {cap} 500")
        self.assertEqual(self.series("cpu-thermal", "temperature"), [45, 92.5])
        self.assertEqual(self.series("cpu1", "max_frequency"), [5400])
        self.assertEqual(self.series("cpu1", "frequency_cap"), [5400, 1400])
        self.assertEqual(self.series("cpu1", "frequency"), [3400, 1400])


class SilentDriverTest(FrequencyCase):
    def setUp(self):
        super().setUp()
        self.load_driver(setpolicy=True)
        self.guest.write(f"{POLICIES}/policy0/scaling_governor", "performance")

    def test_sysfs_is_polled_so_that_changes_are_seen(self):
        cap = f"{POLICIES}/policy0/scaling_max_freq=2000000"
        self.record_in_guest(f"-F 99 taskset 1 steps 1 700 {cap} 700")
        self.assertEqual(self.origin(), ("sysfs", "reported"))
        self.assertEqual(self.clocks("--cpu", 0)[-2:], ["5400", "2000"])

    def test_asking_for_bpf_is_refused(self):
        result = self.guest.run("rec --cpufreq bpf true")
        self.assertEqual(result.status, 125)
        self.assertIn(b"fake_setpolicy changes the clock without firing", result.stderr)

    def test_the_nominal_rate_that_replaces_a_reading_of_0_is_unknown(self):
        self.record_in_guest(f"-F 99 taskset 1 steps 1 700 {PARAMETERS}/reads_zero=1 700")
        self.assertGreater(int(self.guest.get(f"{POLICIES}/policy0/scaling_cur_freq")), 0)
        self.assertEqual(self.series("cpu0", "frequency"), [5400, None])


class NoDriverTest(FrequencyCase):
    def test_an_emulators_clock_is_unknown(self):
        self.record_in_guest("-F 99 steps 1 300")
        self.assertEqual((self.origin(), self.clocks()), (("unknown", None), [""]))
