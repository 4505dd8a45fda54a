"""rec's command line, its output file, and what it says when it cannot start."""

import os
import stat

import support
from support import folded, info, rec, rows, workload


class Usage(support.TestCase):
    def test_a_wrong_command_line_gets_one_line_that_names_the_cause(self):
        for options, cause in (
            ((), "try rec -- COMMAND"),
            (("--frequncy", 99, "true"), "did you mean --frequency"),
            (("-F", "fast", "true"), "not a whole number of samples"),
            (("-F", 99, "--period", 5, "true"), "cannot be used together"),
            (("-d", "5 parsecs", "true"), "not a time"),
            (("-d", "-1", "true"), "not a time"),
            (("-t", "12x"), "not a whole number"),
            (("-t", 1, "-p", 1), "together"),
            (("--stacks", "lbr", "true"), "dwarf, fp, none"),
            (("--stack-size", "1M", "true"), "at most 64K"),
            (("-e", "cpu-clok", "true"), "cpu-clock"),
            (("-i", 100, "true"), "needs a unit"),
            (("-o",), "needs a value"),
        ):
            message = rec(*options, status=2, cwd=self.folder).stderr
            self.assertRegex(message, f"^rec: .*{cause}.*\n$")
        self.assertEqual(os.listdir(self.folder), [])

    def test_values_as_people_type_them_mean_the_same(self):
        for rate in ("2000", "2k", "2 kHz", " 2000Hz "):
            self.assertEqual(info(self.record("-f", rate, "true"))["rate_hz"], "2000")
        for options in (
            ("--stack-size", "16K"),
            ("--stack-size=16kib",),
            ("--call-graph", "dwarf,16384"),
        ):
            self.assertEqual(info(self.record(*options, "-g", "true"))["stack_size"], "16384")

    def test_a_list_that_was_pasted_from_a_page_or_a_file_means_the_same(self):
        pids = [self.start("sleep", 60).pid for _ in range(2)]
        for form in ("{},\u00a0{}\u200b", "\ufeff{}\r\n{}\r"):
            self.record("-p", form.format(*pids), "-d", "10ms")
            self.assertEqual({int(row["pid"]) for row in rows(self.trace, "--threads")}, set(pids))

    def test_a_duration_ends_the_recording_and_rec_still_waits_for_the_command(self):
        self.record("-d", "200ms", "sh", "-c", "sleep 1; exit 7", status=7)
        self.assertTrue(0.2 <= float(info(self.trace)["duration_s"]) < 1)

    def test_after_a_target_a_command_only_sets_the_duration(self):
        target = self.start(workload("shares.c"), 60000)
        self.record("-p", target.pid, "--", workload("stack_shapes.c"), "nested")
        self.assertEqual({row["pid"] for row in rows(self.trace, "--threads")}, {str(target.pid)})
        self.assertIsNone(target.poll())

    def test_a_period_makes_weights_the_events_that_they_stand_for(self):
        self.record("-e", "page-faults", "--period", 10, workload("stack_shapes.c"), "faults_pages")
        samples = int(info(self.trace)["samples"])
        self.assertEqual(sum(folded(self.trace).values()), 10 * samples)
        self.assertEqual(sum(folded(self.trace, "--unweighted").values()), samples)
        self.assertEqual(rows(self.trace, "--top")[0]["function"], "faults_pages")

    def test_an_earlier_trace_survives_a_failed_start_and_is_kept_after_a_good_one(self):
        support.require_recording()
        self.trace.write_text("earlier")
        (self.folder / "text").write_text("no program")
        for options, status, cause in (
            (("no-such-command",), 127, "command not found"),
            ((self.folder / "text",), 126, "Permission denied"),
            (("-t", 2**22 + 1), 1, "there is no such thread"),
            (("-p", "no such name"), 1, "no process is named"),
            (("-F", 10**7, "true"), 125, "cannot sample"),
        ):
            self.assertIn(cause, rec("-o", self.trace, *options, status=status).stderr)
            self.assertEqual(sorted(os.listdir(self.folder)), ["run.trc", "text"])
            self.assertEqual(self.trace.read_text(), "earlier")
        self.assertRegex(
            rec("-o", self.trace, "true").stderr, r"\d+ samples?, 0 lost, .*next: rep "
        )
        self.assertEqual((self.folder / "run.trc.old").read_text(), "earlier")
        self.assertEqual(stat.S_IMODE(self.trace.stat().st_mode), 0o600)

    def test_the_command_does_not_run_if_the_trace_cannot_be_written(self):
        result = rec(
            "-o", self.folder / "missing/run.trc", "touch", self.folder / "ran", status=125
        )
        self.assertIn("No such file or directory", result.stderr)
        self.assertEqual(os.listdir(self.folder), [])

    def test_the_trace_belongs_to_the_caller_of_sudo(self):
        support.require_root("give a file away")
        self.record("true", env={**os.environ, "SUDO_UID": "1234", "SUDO_GID": "4321"})
        self.assertEqual((self.trace.stat().st_uid, self.trace.stat().st_gid), (1234, 4321))

    def test_on_standard_output_the_trace_is_kept_apart_from_the_commands_output(self):
        support.require_recording()
        result = rec("-q", "-o", "-", "echo", "words", text=False)
        self.assertEqual(result.stderr, b"words\n")
        self.trace.write_bytes(result.stdout)
        self.assertEqual(info(self.trace)["finished"], "yes")
