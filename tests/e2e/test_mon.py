"""rec --mon and rep --mon, against the stand-in for resctrl in fake_resctrl.c."""

import fcntl
import os
import re
import signal
import time
import xml.etree.ElementTree as xml
from pathlib import Path

import counting
import support
from counting import write_files
from support import rec, rep, rows

NO_PERF = "--disable-mon-ipc", "--disable-mon-llc_miss"
FEATURES = "llc_occupancy", "mbm_local_bytes", "mbm_total_bytes"
MB = 2**20
L3 = "devices/system/cpu/cpu0/cache/index3"


def control_group(cpus="", tasks=""):
    return {"cpus_list": cpus, "tasks": tasks}


class Mon(counting.TestCase):
    def setUp(self):
        super().setUp()
        self.root = self.folder / "fs/resctrl"
        cpus = {f"devices/system/cpu/{name}": "0-7" for name in ("online", "present")}
        write_files(self.folder, {**cpus, f"{L3}/level": 3, f"{L3}/size": "32768K"})
        write_files(self.root, control_group("0-7"))
        features = "\n".join([*FEATURES, "mbm_total_bytes_config"])
        write_files(self.root / "info/L3_MON", {"num_rmids": 16, "mon_features": features})
        (self.root / "mon_groups").mkdir()
        (self.folder / "removed").mkdir()
        self.script("mon_L3_00", [MB], [0], [0])
        library = support.workload(Path(__file__).with_name("fake_resctrl.c"), "-shared", "-fPIC")
        self.env = {**os.environ, "LD_PRELOAD": str(library), "FAKE_RESCTRL": str(self.folder)}
        self.env["ASAN_OPTIONS"] = "verify_asan_link_order=0"
        self.options = "--sysfs", self.folder, "--cpufreq=off", *NO_PERF

    def script(self, domain, *values):
        lines = {name: "\n".join(map(str, column)) for name, column in zip(FEATURES, values)}
        write_files(self.folder / "script" / domain, lines)

    def monitor(self, *arguments, **options):
        command = "-o", self.trace, *self.options, "-d", "10ms", *arguments
        return rec(*command, env=self.env, **options)

    def start_monitor(self, *arguments):
        return self.start_recording(*self.options, *arguments, env=self.env)

    def ours(self):
        return list(self.root.glob("**/recrep-*"))

    def removed(self, name):
        """The members that our groups had, each with its control group."""
        return {
            ((group / name).read_text().strip(), Path((group / "was_at").read_text()).parts[-3])
            for group in (self.folder / "removed").iterdir()
        }

    def test_groups_and_columns_follow_the_syntax_of_pqos(self):
        self.monitor("--mon", "all:4,7-6; LLC:[0-3];mbt:[0,1, 2,0x3];")
        self.assertEqual(
            {cpus for cpus, _ in self.removed("cpus_list")}, {"0,1,2,3", "4", "6", "7"}
        )
        self.assertEqual(self.ours(), [])
        lines = rep(self.trace, "--mon", "--format=csv").stdout.splitlines()
        self.assertEqual(lines[0], "Time,Core,LLC[KB],MBL[MB/s],MBR[MB/s],MBT[MB/s]")
        self.assertEqual(
            [line.split(",", 1)[1] for line in lines[1:]],
            ['"0-3",1024.0,,,0.0', *(f'"{core}",1024.0,0.0,0.0,' for core in "467")],
        )
        text = rep(self.trace, "--mon").stdout.splitlines()
        stamp = time.mktime(time.strptime(text[0], "TIME %Y-%m-%d %H:%M:%S"))
        self.assertAlmostEqual(stamp, self.trace.stat().st_mtime, delta=30)
        self.assertEqual(text[1], "    CORE     LLC[KB]   MBL[MB/s]   MBR[MB/s]   MBT[MB/s]")
        self.assertEqual(text[2], "     0-3      1024.0                                 0.0")
        record = xml.fromstring(rep(self.trace, "--mon", "--percent-llc", "--format=xml").stdout)[0]
        self.assertEqual(
            [(child.tag, child.text) for child in record][1:],
            [("core", "0-3"), ("l3_occupancy_percent", "3.1"), ("mbm_local_MB", None)]
            + [("mbm_remote_MB", None), ("mbm_total_MB", "0.0")],
        )

    def test_domains_are_summed_and_rates_use_the_real_time(self):
        self.script("mon_L3_00", [MB], [5 * MB, 15 * MB], [7 * MB, 37 * MB])
        self.script("mon_L3_12", [2 * MB], [0, 30 * MB], [0, 70 * MB])
        self.script("mon_sub_L3_01", [99 * MB], [0, 99 * MB], [0, 99 * MB])
        self.monitor("--mon", "all:0;mbt:0", "-i", "1h", "-d", "0.5")
        (row,) = rows(self.trace, "--mon")
        seconds = int(rows(self.trace, "--readings")[0]["time_us"]) / 1e6
        self.assertEqual(row["LLC[KB]"], "3072.0")
        self.assert_near(row["MBT[MB/s]"], 100 / seconds, 0.2)
        self.assert_near(row["MBL[MB/s]"], 0.4 * float(row["MBT[MB/s]"]), 0.01)
        self.assert_near(row["MBR[MB/s]"], 0.6 * float(row["MBT[MB/s]"]), 0.01)

    def test_words_and_falling_totals_are_gaps_and_never_huge_rates(self):
        local = [900, 910, "Unavailable", 930, 940, 5, 15]
        self.script("mon_L3_00", [0, 1, "Error", "Unassigned", 1], local, [0])
        recorder = self.start_monitor("--mon", "llc:0;mbl:0", "-i", "10ms")
        (reads,) = [group / "mon_data/mon_L3_00/mbm_local_bytes.reads" for group in self.ours()]
        support.wait_until(lambda: reads.stat().st_size >= len(local), "the script has run")
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder)
        readings = rows(self.trace, "--readings")
        amounts = [row["value"] for row in readings if row["series"] == "mbm_local_bytes"]
        self.assertEqual(amounts[:6], ["10", "", "", "10", "", "10"])
        shown = rows(self.trace, "--mon")[:6]
        self.assertEqual([i for i, row in enumerate(shown) if row["MBL[MB/s]"] == "n/a"], [1, 2, 4])
        self.assertEqual([i for i, row in enumerate(shown) if row["LLC[KB]"] == "n/a"], [1, 2])

    def test_sorting_puts_the_largest_occupancy_first(self):
        self.monitor("--mon", "mbl:0;llc:1")
        self.assertEqual([row["Core"] for row in rows(self.trace, "--mon")], ["0", "1"])
        self.assertEqual([r["Core"] for r in rows(self.trace, "--mon", "--sort=llc")], ["1", "0"])

    def test_a_flight_recording_has_only_whole_intervals(self):
        self.monitor("--mon", "all:0", "-i", "100ms", "--last", "1s", "-d", 3)
        self.assertEqual({row["MBL[MB/s]"] for row in rows(self.trace, "--mon")}, {"0.0"})

    def test_all_means_each_core(self):
        self.monitor("--mon", "all")
        self.assertEqual([row["Core"] for row in rows(self.trace, "--mon")], list("01234567"))

    def test_every_thread_of_a_process_joins_and_its_cores_are_shown(self):
        process = self.start("taskset", "-c", 0, support.workload("shares.c"), 1, "wait")
        tids = {line.split()[1] for line in iter(process.stdout.readline, "ready\n")}
        self.monitor("--mon-pid", f"llc:{process.pid}")
        ((tasks, _),) = self.removed("tasks")
        self.assertEqual(sorted(tasks.split()), sorted({*tids, str(process.pid)}))
        lines = rep(self.trace, "--mon", "--format=csv").stdout.splitlines()
        self.assertEqual(lines[0], "Time,PID,Core,LLC[KB]")
        self.assertTrue(lines[1].endswith(f',"{process.pid}","0",1024.0'), lines)
        self.assertIn("\n     PID     CORE     LLC[KB]\n", rep(self.trace, "--mon").stdout)

    def test_an_allocation_is_left_as_it_is(self):
        gold = write_files(self.root / "gold", control_group("2-3"))
        (gold / "mon_groups").mkdir()
        self.monitor("--mon", "llc:[1-3]")
        self.assertEqual(self.removed("cpus_list"), {("1", "resctrl"), ("2,3", "gold")})
        self.assertEqual((gold / "cpus_list").read_text(), "2-3\n")
        self.assertEqual(rows(self.trace, "--mon")[0]["LLC[KB]"], "2048.0")

    def test_another_tools_group_keeps_its_members(self):
        other = write_files(self.root / "mon_groups/pqos-1-0", control_group("1", os.getpid()))
        for option, spec in ("--mon", "llc:0-1"), ("--mon-pid", f"llc:{os.getpid()}"):
            self.assertIn(str(other), self.monitor(option, spec, status=1).stderr)
        self.assertEqual((self.ours(), other.exists()), ([], True))

    def test_running_out_of_rmids_is_explained_and_leaves_nothing(self):
        write_files(self.root, {"info/L3_MON/num_rmids": 4})
        self.assertIn("all 4 RMIDs", self.monitor("--mon", "all", status=1).stderr)
        self.assertEqual((len(self.removed("cpus_list")), self.ours()), (3, []))

    def test_rmids_that_are_not_yet_free_are_waited_for(self):
        (self.folder / "busy").write_text("...")
        self.monitor("--mon", "llc:0")
        self.assertEqual(rows(self.trace, "--mon")[0]["LLC[KB]"], "1024.0")

    def test_groups_go_at_every_signal_that_can_be_caught(self):
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            recorder = self.start_monitor("--mon", "llc:0")
            self.assertEqual(len(self.ours()), 1)
            recorder.send_signal(number)
            self.finish(recorder)
            self.assertEqual(self.ours(), [])

    def test_the_next_start_removes_stale_groups_and_no_live_one(self):
        killed = self.start_monitor("--mon", "llc:0")
        alive = self.start_monitor("--mon", "llc:1")
        killed.kill()
        killed.wait()
        self.assertIn(f"recrep-{killed.pid}-", self.monitor("--mon", "llc:0").stderr)
        self.assertEqual([group.name for group in self.ours()], [f"recrep-{alive.pid}-0"])

    def test_the_lock_of_other_tools_is_free_while_recording(self):
        self.start_monitor("--mon", "llc:0")
        root = os.open(self.root, os.O_RDONLY)
        self.addCleanup(os.close, root)
        self.assertIsNone(fcntl.flock(root, fcntl.LOCK_EX | fcntl.LOCK_NB))

    def test_what_is_missing_is_explained(self):
        write_files(self.root, {"info/L3_MON/mon_features": "llc_occupancy"})
        self.monitor("--mon", "all:0")
        self.assertEqual(list(rows(self.trace, "--mon")[0].values())[2:], ["1024.0", "n/a", "n/a"])
        (self.root / "info").rename(self.folder / "unmounted")
        self.assertIn("mount -t resctrl", self.monitor("--mon", "all:0").stderr)
        result = rep(self.trace, "--mon")
        self.assertEqual(len(re.findall("n/a", result.stdout)), 3)
        self.assertIn("mount -t resctrl", result.stderr)

    def test_bad_requests_are_refused(self):
        for arguments, status, words in [
            (["--mon", "llc:[0-3];mbl:2"], 2, "overlap"),
            (["--mon", "l2:0"], 2, "none of llc"),
            (["--mon", "0-3"], 2, "EVENT:LIST"),
            (["--mon", "llc:[0-3"], 2, "brackets"),
            (["--mon", "llc:"], 2, "empty"),
            (["--mon", "llc:8"], 1, "not online"),
            (["--mon-pid", f"llc:{2**31 - 1}"], 1, "no such process"),
            (["--mon", "all", "--mon-pid", "top"], 2, "together"),
        ]:
            with self.subTest(arguments):
                self.assertIn(words, self.monitor(*arguments, status=status).stderr)
