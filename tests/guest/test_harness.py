"""The harness does what README.md says."""

import os
import tempfile
import unittest
from pathlib import Path

import guests


class SharedGuestTest(unittest.TestCase):
    def setUp(self):
        self.guest = guests.x86_64()

    def test_status_and_streams_come_back_apart(self):
        result = self.guest.run("cat; echo bad >&2; exit 3", input=b"\0\xff")
        self.assertEqual(result, (3, b"\0\xff", b"bad\n"))

    def test_megabytes_survive_a_round_trip(self):
        content = os.urandom(5 << 20)
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "file").write_bytes(content)
            self.guest.put(Path(folder, "file"), "/tmp/round trip/file")
        self.assertTrue(self.guest.get("/tmp/round trip/file") == content)

    def test_a_missing_file_is_an_error(self):
        with self.assertRaisesRegex(guests.GuestError, "No such file"):
            self.guest.get("/missing")

    def test_a_timeout_kills_the_command_and_spares_the_guest(self):
        with self.assertRaises(guests.CommandTimeout):
            self.guest.run("sleep 4321 | sleep 4321", timeout=0.5)
        self.assertNotIn("4321", self.guest.output("sleep 0.2; ps"))

    def test_a_background_process_outlives_its_command(self):
        pid = int(self.guest.output("sleep 1000 & echo $!"))
        self.assertEqual(self.guest.run(f"kill {pid}").status, 0)

    def test_an_ordinary_user_needs_a_lower_paranoid_level(self):
        count = "perf stat -e task-clock true"
        self.assertNotEqual(self.guest.run(count, uid=guests.USER).status, 0)
        with self.guest.setting("/proc/sys/kernel/perf_event_paranoid", 2):
            self.assertEqual(self.guest.run(count, uid=guests.USER).status, 0)


class OwnGuestTest(unittest.TestCase):
    def test_options_apply_and_a_power_cut_keeps_only_what_was_synced(self):
        with guests.Guest("x86_64", cpus=3, cgroup_version=1, scratch=True) as guest:
            self.assertEqual(guest.output("nproc"), "3\n")
            self.assertIn(":perf_event:", guest.output("cat /proc/self/cgroup"))
            guest.output("echo kept >/scratch/log; sync; echo lost >>/scratch/log")
            guest.cut_power()
            self.assertEqual(guest.scratch.read("log"), b"kept\n")

    def test_a_crash_shows_the_console(self):
        with guests.Guest("arm64") as guest:
            with self.assertRaisesRegex(guests.GuestError, "Kernel panic"):
                guest.run("echo c >/proc/sysrq-trigger")
