"""The stand-ins for hardware look right to tools other than ours."""

import re
import unittest
from typing import NamedTuple

import guests
import support

CPUFREQ = "/sys/devices/system/cpu/cpufreq"
WORDS_PER_MEGABYTE = 2**20 / 4
HISILICON_FLUXES = [f"{way}_{kind}_flux" for way in ("rx", "tx") for kind in ("mwr", "mrd", "cpl")]
INTEL_REQUESTS = [(0x83, 0x04), (0x83, 0x01), (0xC0, 0x04), (0xC0, 0x01)]


class Count(NamedTuple):
    scaled: float
    running_ns: float
    running_share: float

    @property
    def megabytes_per_second(self):
        enabled_seconds = self.running_ns / self.running_share / 1e9
        return self.scaled / WORDS_PER_MEGABYTE / enabled_seconds


def perf_stat(guest, arguments):
    rows = [row.split(";") for row in guest.output(f"perf stat -x';' {arguments} 2>&1").split("\n")]
    return [Count(float(row[0]), float(row[3]), float(row[4]) / 100) for row in rows if row[0]]


def group(events):
    return "-e '{" + ",".join(events) + "}'"


class CpufreqTest(unittest.TestCase):
    def setUp(self):
        self.guest = guests.x86_64()

    def traced_frequencies(self, command):
        with self.guest.setting("/sys/kernel/tracing/events/power/cpu_frequency/enable", 1):
            trace = self.guest.output(
                f"cd /sys/kernel/tracing; : >trace; {command}; sleep 0.1; cat trace"
            )
        return [int(khz) for khz in re.findall(r"state=(\d+) cpu_id=0", trace)]

    def hold(self, cpu, khz):
        self.guest.write(f"{CPUFREQ}/policy{cpu}/scaling_governor", "userspace")
        self.guest.write(f"{CPUFREQ}/policy{cpu}/scaling_setspeed", khz)

    def test_bcc_sees_each_cpus_frequency(self):
        with self.guest.module("fake_cpufreq"):
            self.hold(0, 1400000)
            self.hold(1, 3400000)
            histogram = self.guest.output("cpufreq -d 1").partition("syswide")[2]
        self.assertEqual(re.findall(r"(\d+) +: \d", histogram), ["1400", "3400"])

    def test_a_change_is_traced_and_accounted(self):
        with self.guest.module("fake_cpufreq"):
            self.hold(0, 800000)
            self.guest.write(f"{CPUFREQ}/policy0/stats/reset", 1)
            traced = self.traced_frequencies(f"echo 2600000 >{CPUFREQ}/policy0/scaling_setspeed")
            states = self.guest.output(f"cat {CPUFREQ}/policy0/stats/time_in_state")
        self.assertEqual(traced, [2600000])
        self.assertEqual(re.findall(r"(\d+) [1-9]", states)[-1], "2600000")

    def test_the_setpolicy_driver_changes_silently(self):
        policy = f"{CPUFREQ}/policy0"
        with self.guest.module("fake_cpufreq", setpolicy=True):
            self.guest.write(f"{policy}/scaling_governor", "performance")
            traced = self.traced_frequencies(f"echo 2000000 >{policy}/scaling_max_freq")
            self.assertEqual(self.guest.get(f"{policy}/scaling_cur_freq"), b"2000000\n")
        self.assertEqual(traced, [])

    def test_reading_can_be_slow(self):
        with self.guest.module("fake_cpufreq", setpolicy=True, get_delay_ms=300):
            uptimes = self.guest.output(
                f"cat /proc/uptime {CPUFREQ}/policy0/scaling_cur_freq /proc/uptime"
            ).split()
        self.assertGreater(float(uptimes[3]) - float(uptimes[0]), 0.28)

    def test_a_cpu_can_lack_a_policy(self):
        cpus = "/sys/devices/system/cpu"
        with self.guest.module("fake_cpufreq", absent_cpu=1):
            self.assertEqual(self.guest.run(f"ls {cpus}/cpu0/cpufreq/").status, 0)
            self.assertNotEqual(self.guest.run(f"ls {cpus}/cpu1/cpufreq/").status, 0)

    def test_the_temperature_can_be_set(self):
        with self.guest.module("fake_thermal"):
            self.guest.write("/sys/module/fake_thermal/parameters/millicelsius", 91000)
            self.assertEqual(self.guest.get("/sys/class/thermal/thermal_zone0/temp"), b"91000\n")


class PciePmuTest(unittest.TestCase):
    def setUp(self):
        self.guest = guests.x86_64()

    def count(self, arguments, **parameters):
        with self.guest.module("fake_pcie_pmus", **parameters):
            return perf_stat(self.guest, f"{arguments} sleep 1")

    def assert_rates(self, counts, expected):
        self.assertEqual(len(counts), len(expected))
        for count, rate in zip(counts, expected):
            self.assertAlmostEqual(count.megabytes_per_second, rate, delta=rate * 0.03)

    def test_hisilicon_ports_are_pci_bridges(self):
        for port in ("16:00.0", "16:04.0", "16:0a.0", "80:00.0"):
            pci_class = self.guest.get(f"/sys/bus/pci/devices/0000:{port}/class")
            self.assertEqual(pci_class, b"0x060400\n")

    @support.compares_times
    def test_two_hisilicon_ports_multiplex(self):
        groups = [
            group(f"hisi_pcie0_core1/{flux},port={mask}/" for flux in HISILICON_FLUXES)
            for mask in (0x1, 0x100)
        ]
        counts = self.count("-a " + " ".join(groups))
        self.assert_rates(counts, [weight * n for weight in (10, 70) for n in range(1, 7)])
        self.assertAlmostEqual(counts[0].running_share + counts[-1].running_share, 1, delta=0.05)

    def test_intel_dies_count_apart(self):
        events = group(
            f"uncore_iio_2/event={event},umask={umask},ch_mask=0xf,fc_mask=7/"
            for event, umask in INTEL_REQUESTS
        )
        self.assert_rates(self.count(f"-C 0 {events}"), [110, 220, 330, 440])
        self.assert_rates(self.count(f"-C 1 {events}"), [130, 260, 390, 520])

    def test_four_channels_are_half_of_ice_lake(self):
        counts = self.count("-C 0 -e uncore_iio_0/config=0x700F000000483/", icelake=True)
        self.assert_rates(counts, [5])

    @support.compares_times
    def test_three_inbound_events_share_two_intel_counters(self):
        counts = self.count("-C 0" + " -e uncore_iio_0/config=0x70F000000483/" * 3)
        self.assertAlmostEqual(sum(count.running_share for count in counts), 2, delta=0.1)

    def test_perf_iostat_finds_the_first_stack(self):
        with self.guest.module("fake_pcie_pmus", hisilicon=False):
            ports = self.guest.output("perf stat --iostat=list 2>&1")
        self.assertIn("S0-uncore_iio_0<0000:00>", ports)

    def test_what_real_drivers_refuse_is_refused(self):
        hisilicon = "hisi_pcie0_core1/rx_mwr_flux,port=1/"
        intel = "uncore_iio_0/event=0x83/"
        refusals = {
            "stat -a -e hisi_pcie0_core1/rx_mwr_flux/": 22,
            "stat -a -e hisi_pcie0_core1/rx_mwr_flux,bdf=0x8000/": 22,
            f"stat -a -e {hisilicon}u": 22,
            f"stat -a -e {hisilicon} -G /": 22,
            f"stat -a {group([hisilicon] * 9)}": 22,
            f"stat -a {group([intel] * 3)}": 22,
            f"record -a -e {hisilicon}": 95,
            f"record -a -e {intel}": 22,
        }
        with self.guest.module("fake_pcie_pmus"):
            for arguments, errno in refusals.items():
                with self.subTest(arguments):
                    log = self.guest.run(f"perf {arguments} -vv true").stderr.decode()
                    self.assertEqual(re.findall(r"failed, error -(\d+)", log)[-1:], [str(errno)])


class Arm64Test(unittest.TestCase):
    def test_an_instruction_takes_two_cycles(self):
        cycles, instructions = perf_stat(
            guests.arm64(), "-e '{cycles,instructions}' awk 'BEGIN { while (n++ < 20000); }'"
        )
        self.assertAlmostEqual(instructions.scaled / cycles.scaled, 0.5, places=2)

    def test_a_busy_neighbour_does_not_change_a_count(self):
        guest = guests.arm64()
        work = "-e instructions awk 'BEGIN { while (n++ < 20000); }'"
        (alone,) = perf_stat(guest, work)
        neighbour = int(guest.output("yes >/dev/null & echo $!"))
        self.addCleanup(guest.run, f"kill {neighbour}")
        (shared,) = perf_stat(guest, work)
        self.assertAlmostEqual(shared.scaled / alone.scaled, 1, delta=0.02)

    def test_one_kernel_has_16k_pages(self):
        self.assertRegex(guests.arm64_16k().output("cat /proc/self/smaps"), "KernelPageSize: +16 ")
