"""The counting meters where there is a PMU, a whole system to count, and cgroup v1."""

import csv
import json
import xml.etree.ElementTree as xml

import counting
import guests
import machines
import support
from counting import counters, counts
from support import rep, rows

CGROUPS = "/sys/fs/cgroup"
WAYS = "--bpf-counters", "--no-bpf-counters"
MILLION = 10**6


class GuestCase(counting.TestCase):
    def record(self, arguments, guest=None):
        guest = guest or self.guest
        guest.output(f"rec -o counted.trc --cpufreq off {arguments}", timeout=300)
        guest.fetch("counted.trc", self.trace)
        return self.trace

    def make_cgroups(self, *names):
        self.guest.output(f"cd {CGROUPS}; mkdir {' '.join(names)}")
        self.addCleanup(self.guest.run, f"cd {CGROUPS}; rmdir {' '.join(reversed(names))}")


class Arm64(GuestCase):
    def setUp(self):
        super().setUp()
        work = support.workload("fixed_work.c", "-static", compiler="aarch64-linux-gnu-gcc")
        self.guest = guests.arm64().install(machines.BUILD / "arm64/rec", work)

    def test_each_cgroup_has_its_own_instructions_and_half_an_instruction_a_cycle(self):
        self.make_cgroups("small", "large", "large/inner", "idle")
        names = "small,large,large/inner,idle"
        jobs = {"small": 50, "large": 70, "large/inner": 110}
        work = " ".join(f"fixed_work {CGROUPS}/{n} instructions {m} &" for n, m in jobs.items())
        work = f"sh -c '{work} wait'"
        perf = f"perf stat -x, -a -e instructions --for-each-cgroup {names} -- {work} 2>&1"
        peer = {row[3]: row[0] for row in csv.reader(self.guest.output(perf).splitlines())}
        for way in WAYS:
            found = counters(
                self.record(f"{way} -M insn_per_cycle --for-each-cgroup {names} -- {work}")
            )
            for name, millions in {**jobs, "large": 180}.items():
                with self.subTest(way=way, cgroup=name):
                    row = found[f"/{name}", "instructions"]
                    self.assertEqual(
                        (row["metric"], row["metric_unit"]), ("0.50", "insn_per_cycle")
                    )
                    self.assert_near(row["value"], millions * MILLION, 0.02)
                    self.assert_near(row["value"], int(peer[name]), 0.02)
            idle = found["/idle", "instructions"]
            self.assertEqual((idle["value"], idle["metric"]), ("0", "idle"))

    def test_task_clock_of_250_cgroups_agrees_with_cpu_stat(self):
        """This guest's clock counts instructions, so no load on the host can upset it."""
        parents = [f"many{i}" for i in range(25)]
        names = parents + [f"{parent}/c{j}" for parent in parents for j in range(9)]
        self.make_cgroups(*names)
        busy = names[25::2]
        jobs = [f"fixed_work {CGROUPS}/{name} instructions {10 + len(name)}" for name in busy]
        self.guest.output("cat >jobs.sh", input="\n".join(jobs).encode())
        values = counts(self.record("--count=task-clock --for-each-cgroup ^many -- sh jobs.sh"))
        self.assertEqual(support.info(self.trace)["cgroup_counters"], "bpf")
        usages = self.guest.output(f"cd {CGROUPS}; grep usage_ many*/cpu.stat many*/*/cpu.stat")
        self.assertEqual(len(usages.splitlines()), 250)
        for line in usages.splitlines():
            name, usec = line.split("/cpu.stat:usage_usec ")
            self.assert_near(values[f"/{name}", "task-clock"], int(usec) / 1000, 0.02, name)

    def test_a_command_gets_the_metrics_of_the_emulated_cpu(self):
        found = counters(self.record("--count -- fixed_work instructions 100"))
        self.assert_near(found["fixed_work", "instructions"]["value"], 100 * MILLION, 0.02)
        self.assertEqual(found["fixed_work", "instructions"]["metric"], "0.50")
        self.assertEqual(found["fixed_work", "cycles"]["metric_unit"], "GHz")
        self.assert_near(found["fixed_work", "cycles"]["metric"], 1, 0.02)

    def test_more_events_than_counters_are_scaled_up(self):
        pmu = self.guest.output("cd /sys/bus/event_source/devices; echo armv8*").strip()
        events = ",".join(f"{pmu}/inst_retired,name=copy{i}/" for i in range(12))
        found = counters(self.record(f"--count={events} -- fixed_work instructions 300"))
        self.assertEqual(len(found), 12)
        for row in found.values():
            self.assertLess(float(row["running_pct"]), 80)
            self.assert_near(row["value"], 300 * MILLION, 0.03)

    def test_mon_has_ipc_without_resctrl(self):
        busy = "fixed_work ms 9000000 >/dev/null 2>&1 & echo $!"
        pid = self.guest.output(busy).strip()
        self.addCleanup(self.guest.run, f"kill {pid}")
        for option in "--mon all", "--mon-pid top":
            row = rows(self.record(f"{option} -d 0.2"), "--mon")[0]
            self.assertEqual((row["Core"], row["IPC"], row["LLC[KB]"]), ("0", "0.50", "n/a"))
            self.assertIn("resctrl", rep(self.trace, "--mon").stderr)
        self.assertEqual(row["PID"], pid)


class X86(GuestCase):
    def setUp(self):
        super().setUp()
        self.guest = guests.x86_64().install().install(support.workload("fixed_work.c"))

    def test_without_a_target_every_cpu_is_counted(self):
        trace = self.record("--count=faults -C 0-1 -- taskset 2 fixed_work faults 9000")
        by_cpu = counts(trace, "--by=cpu")
        self.assertGreater(by_cpu["cpu1", "faults"], 9000)
        self.assertLess(by_cpu["cpu0", "faults"], 2000)
        self.assertEqual(counts(trace), {("all", "faults"): sum(by_cpu.values())})
        row = counters(self.record("--count=cpu-clock -d 1"))["all", "cpu-clock"]
        self.assertEqual(row["metric_unit"], "CPUs_watched")
        self.assert_near(row["metric"], 2, 0.25)

    def test_a_cpu_that_comes_back_is_counted_again(self):
        self.make_cgroups("plugged")
        online = "/sys/devices/system/cpu/cpu1/online"
        work = f"taskset 2 fixed_work {CGROUPS}/plugged faults 5000"
        command = f"sh -c 'echo 0 >{online}; echo 1 >{online}; sleep 2; {work}'"
        for target, scope in [("-C 1", "all")] + [(f"-c plugged {w}", "/plugged") for w in WAYS]:
            with self.subTest(target):
                trace = self.record(f"--count=faults -i 100ms {target} -- {command}")
                self.assertGreaterEqual(counts(trace)[scope, "faults"], 5000)

    def test_both_kinds_of_core_add_up_to_one_count(self):
        """Two made-up core PMUs, whose `cycles` is the kernel's software event for a page fault."""
        for cpu, name in enumerate(["big", "little"]):
            pmu = f"hybrid/bus/event_source/devices/{name}"
            self.guest.output(f"mkdir -p {pmu}/events; cd {pmu}; echo 1 >type; echo {cpu} >cpus")
            self.guest.write(f"{pmu}/events/cpu_cycles", "config=2")
        work = "sh -c 'taskset 1 fixed_work faults 3000; taskset 2 fixed_work faults 5000'"
        values = counts(self.record(f"--sysfs hybrid --count=cycles,faults -a -- {work}"))
        self.assertGreater(values["all", "cycles"], 8000)
        self.assert_near(values["all", "cycles"], values["all", "faults"], 0.01)

    def test_throttling_is_recorded_beside_the_counts(self):
        self.make_cgroups("capped")
        self.guest.write(f"{CGROUPS}/capped/cpu.max", "10000 100000")
        work = f"sh -c 'fixed_work {CGROUPS}/capped ms 100; sleep 1'"
        values = counts(self.record(f"--count=task-clock -c capped -- {work}"))
        stat = self.guest.output(f"cat {CGROUPS}/capped/cpu.stat")
        kernel = {key: int(value) for key, value in map(str.split, stat.splitlines())}
        self.assertGreater(kernel["nr_throttled"], 0)
        self.assert_near(values["/capped", "throttled-periods"], kernel["nr_throttled"], 0.2)
        self.assert_near(values["/capped", "throttled-time"], kernel["throttled_usec"] / 1e3, 0.2)

    def test_cgroup_v1_is_counted_in_both_ways(self):
        with guests.Guest("x86_64", cgroup_version=1) as guest:
            guest.install().install(support.workload("fixed_work.c"))
            top = f"{CGROUPS}/perf_event"
            guest.output(f"mkdir -p {top}/a/deep {top}/b {CGROUPS}/cpu,cpuacct/a")
            work = f"sh -c 'fixed_work {top}/a/deep faults 2000; fixed_work {top}/b faults 3000'"
            for way in WAYS:
                with self.subTest(way):
                    arguments = f"{way} --count=faults --for-each-cgroup a,b -- {work}"
                    values = counts(self.record(arguments, guest))
                    self.assert_near(values["/a", "faults"], 2000, 0.02)
                    self.assert_near(values["/b", "faults"], 3000, 0.02)
                    self.assertEqual(values["/a", "throttled-periods"], 0)


class Iostat(GuestCase):
    """A port carries its weight times its column's number, in MB/s: see README.md."""

    HISILICON = {"0000:16:00.0": 10, "0000:16:04.0": 70, "0000:16:0a.0": 110, "0000:80:00.0": 130}
    INTEL = {"0000:00": 10, "0000:3a": 110, "0000:80": 70, "0000:ae": 130, "0000:d7": 170}
    KINDS = "MWR", "MRD", "CPL"

    def setUp(self):
        super().setUp()
        self.guest = guests.x86_64().install()

    def load(self, **parameters):
        return self.guest.module("fake_pcie_pmus", **parameters)

    def assert_rates(self, weights):
        found = rows(self.trace, "--iostat", "--rate")
        self.assertEqual([row["port"] for row in found], list(weights))
        for row in found:
            for number, rate in enumerate(list(row.values())[1:-1], 1):
                self.assert_near(rate, weights[row["port"]] * number, 0.1, row)

    @support.compares_times
    def test_hisilicon_ports_have_their_rates_even_when_multiplexed(self):
        with self.load(intel=False):
            listing = self.guest.output("rec --iostat=list").split()
            self.record("--iostat -d 3")
        self.assertEqual(listing[1], "hisi_pcie0_core1<0000:16:04.0>")
        self.assertEqual(len(listing), len(self.HISILICON))
        self.assert_rates(self.HISILICON)
        self.assertIn("took turns", rep(self.trace, "--iostat").stdout)
        header = rep(self.trace, "--iostat", "--format=csv").stdout.splitlines()[0]
        kinds = [f"{way} {kind}(MB)" for way in ("Inbound", "Outbound") for kind in self.KINDS]
        self.assertEqual(header.split(","), ["port", *kinds, ""])

    def test_intel_stacks_are_found_past_gaps_and_with_all_their_channels(self):
        for icelake in False, True:
            with self.subTest(icelake=icelake), self.load(hisilicon=False, icelake=icelake):
                self.assertIn("S1-uncore_iio_11<0000:d7>", self.guest.output("rec --iostat=list"))
                self.record("--iostat -d 2")
                self.assert_rates(self.INTEL)

    def test_the_filter_takes_short_spellings_and_intervals_add_up(self):
        with self.load(bdf_range=False):
            self.record("--iostat=16:04.0,0:AE -i 200ms -d 1")
            status, _, errors = self.guest.run("rec --iostat=0000:16:05.0 -d 1")
        self.assertEqual(status, 1)
        self.assertIn(b"0000:16:05.0", errors)
        port, stack = json.loads(rep(self.trace, "--iostat", "--format=json").stdout)
        self.assertEqual((port["port"], stack["port"]), ("0000:16:04.0", "0000:ae"))
        parts = xml.fromstring(rep(self.trace, "--iostat", "--interval", "--format=xml").stdout)
        total = sum(float(part.findtext("inbound_mwr_MB") or 0) for part in parts)
        self.assert_near(total, port["Inbound MWR(MB)"], 0.001)
        self.assert_near(total, 70 * float(parts[-1].findtext("time")), 0.2)

    def test_an_uncore_event_is_counted_once_whatever_the_target(self):
        event = "hisi_pcie2_core0/rx_mwr_flux,port=1/"
        with self.load():
            row = counters(self.record(f"--count={event} -- sleep 2"))["system", event]
        self.assert_near(row["metric"], 130 * 2**20 / 4, 0.1)

    def test_a_missing_pmu_and_a_missing_permission_are_told_apart(self):
        command = "rec --iostat -d 1 -o /dev/null"
        self.assertIn(b"no PCIe PMU", self.guest.run(command).stderr)
        with self.load():
            refusal = self.guest.run(command, uid=guests.USER).stderr
        self.assertIn(b"perf_event_paranoid", refusal)
        self.assertNotIn(b"no PCIe PMU", refusal)
