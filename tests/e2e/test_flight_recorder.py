"""`rec --last`."""

import os
import re
import signal
import time

import obedient
import support
from support import folded, info, rows

EVERY_FAULT = ("-e", "page-faults", "--period", 1, "--stacks", "fp")


def leaves(path):
    return {stack[-1] for stack in folded(path)}


class FlightRecorder(obedient.TestCase):
    def start_flight(self, *arguments):
        return self.start_unseen("-o", self.trace, "-p", self.start_target(), *arguments)

    def dump(self, recorder):
        recorder.send_signal(signal.SIGUSR1)
        while "wrote" not in (line := recorder.stderr.readline()):
            if not line:
                raise support.WrongExit(f"rec has exited with {recorder.wait()}")
        return line.split()[-1]

    def assert_whole(self, path):
        facts = info(path)
        self.assertEqual((facts["finished"], facts["damaged"]), ("yes", "no"))
        self.assertEqual(facts["backend"], "perf")
        self.assertNotEqual(facts["start_time"], "unknown")
        return facts

    def test_only_the_last_seconds_are_kept_with_all_their_names(self):
        recorder = self.start_flight("--last", "1s")
        self.order("fault 100000")
        rests_until = time.monotonic() + 4
        while time.monotonic() < rests_until:
            self.order("spin 10")
        self.assertEqual(os.listdir(self.folder), [])
        errors = self.stop(recorder)
        facts = self.assert_whole(self.trace)
        self.assertGreaterEqual(float(facts["duration_s"]), 1)
        self.assertIn(f" {facts['samples']} samples", errors)
        stacks = folded(self.trace)
        self.assertIn(("_start", "spin"), {(stack[1], stack[-1]) for stack in stacks})
        self.assertFalse([stack for stack in stacks if "fault" in stack])

    def test_each_dump_is_a_whole_trace_up_to_its_moment_and_overwrites_nothing(self):
        (self.folder / "run.2.trc").write_text("earlier")
        recorder = self.start_flight("--last", "1h", *EVERY_FAULT)
        for name, total in (("run.1.trc", 100), ("run.3.trc", 200), ("run.4.trc", 300)):
            self.order("fault 100")
            self.assertEqual(self.dump(recorder), str(self.folder / name))
            self.assert_whole(self.folder / name)
            top = {row["function"]: row["self"] for row in rows(self.folder / name, "--top")}
            self.assertEqual(int(top["fault"]), total)
        self.assertFalse(self.trace.exists())
        self.stop(recorder)
        self.assertEqual(folded(self.trace), folded(self.folder / "run.4.trc"))
        self.assertEqual((self.folder / "run.2.trc").read_text(), "earlier")

    def test_max_size_bounds_what_is_kept_and_rec_says_that_it_is_less(self):
        recorder = self.start_flight("--last", "1h", "--max-size", "16K", *EVERY_FAULT)
        self.order("fault 200000")
        dumped = self.dump(recorder)
        self.order("fault 1000")
        self.assertIn("a larger --max-size keeps more", self.stop(recorder))
        for path in (dumped, self.trace):
            self.assert_whole(path)
            self.assertLessEqual(os.path.getsize(path), (16 << 10) + 40)
        self.assertIn("fault", leaves(self.trace))

    def test_a_folder_that_was_made_anew_gets_the_dump_and_the_trace(self):
        recorder = self.start_flight("--last", "1m")
        self.order("spin 100")
        self.folder.rmdir()
        self.folder.mkdir()
        self.dump(recorder)
        self.stop(recorder)
        for name in "run.1.trc", "run.trc":
            self.assertIn("spin", leaves(self.folder / name))

    def test_a_dump_has_the_counts_up_to_its_signal(self):
        recorder = self.start_flight("--last", "1m", "--count=page-faults", "-i", "1h")
        self.order("fault 5000")
        (row,) = rows(self.dump(recorder), "--counters")
        self.assertAlmostEqual(int(row["value"]), 5000, delta=50)

    def test_killed_it_leaves_the_folder_as_it_was(self):
        self.trace.write_text("earlier")
        recorder = self.start_flight("--last", "1s")
        recorder.kill()
        recorder.wait()
        self.assertEqual(os.listdir(self.folder), ["run.trc"])
        self.assertEqual(self.trace.read_text(), "earlier")

    def test_a_name_that_is_refused_at_the_end_does_not_lose_the_trace(self):
        self.trace.write_text("earlier")
        (self.folder / "run.trc.old").mkdir()
        recorder = self.start_flight("--last", "1m")
        self.order("spin 100")
        left = re.search(r"left as (\S+),", self.stop(recorder, 1))[1]
        self.assert_whole(self.folder / left)
        self.assertIn("spin", leaves(self.folder / left))
        self.assertEqual(self.trace.read_text(), "earlier")
