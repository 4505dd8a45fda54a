"""rec --count and rep --counters, on software events and our own processes."""

import json
import os
import pty
import signal
import subprocess
import xml.etree.ElementTree as xml

import counting
import support
from counting import counters, counts
from support import REC, REP, rec, rep, rows, workload

HEADER = "value,unit,event,scope,running_ns,running_pct,metric,metric_unit"
PMUS = "bus/event_source/devices"
PAGES = 5000
# An ordinary user's events are narrowed to user space, and named so.
FAULTS = "page-faults" if support.IS_ROOT or support.paranoid_level() < 2 else "page-faults:u"


class Counting(counting.TestCase):
    def test_a_command_is_counted_with_its_children_and_not_sampled(self):
        work = f"{workload('fixed_work.c')} faults {PAGES}"
        trace = self.record("--count", "--", "sh", "-c", f"{work}; {work}; true")
        self.assertEqual(rep(trace, "--counters", "--format=csv").stdout.splitlines()[0], HEADER)
        self.assertTrue(2 * PAGES <= counts(trace)["sh", FAULTS] < 2 * PAGES + 600)
        self.assertEqual(support.info(trace)["samples"], "0")

    def test_one_event_can_be_picked(self):
        trace = self.record("--count", "--", "true")
        self.assertEqual(list(counters(trace, "--event=page-faults")), [("true", FAULTS)])
        self.assertIn("nothing matches", rep(trace, "--counters", "--event=page").stderr)

    def test_task_clock_is_in_milliseconds_and_gives_the_cpus_used(self):
        trace = self.record("-M", "CPUs_utilized", "--", workload("fixed_work.c"), "ms", 300)
        row = counters(trace)["fixed_work", "task-clock"]
        self.assertEqual((row["unit"], row["metric_unit"]), ("msec", "CPUs_utilized"))
        self.assertTrue(295 < float(row["value"]) < 600, row)
        seconds = int(rows(trace, "--readings")[-1]["time_us"]) / 1e6
        self.assert_near(row["metric"], float(row["value"]) / 1000 / seconds, 0.2)

    def test_each_thread_or_process_has_its_own_scope(self):
        process = self.start(workload("shares.c"), 400, "wait")
        threads = [line.split() for line in iter(process.stdout.readline, "ready\n")]
        by_thread = self.folder / "threads.trc"
        tids = ",".join(tid for _, tid in threads)
        first = self.start_recording("--count=task-clock", "-t", tids)
        self.trace.rename(by_thread)
        second = self.start_recording("--count=task-clock", "-p", process.pid)
        process.communicate("\n")
        self.finish(first)
        self.finish(second)
        each = counts(by_thread)
        self.assertEqual(set(each), {(f"{name}-{tid}", "task-clock") for name, tid in threads})
        whole = counts(self.trace)[f"shares-{process.pid}", "task-clock"]
        self.assert_near(sum(each.values()), whole, 0.05)

    def test_intervals_add_up_to_the_total(self):
        trace = self.record("--count=task-clock", "-i", "20ms", workload("fixed_work.c"), "ms", 400)
        total = counts(trace)["fixed_work", "task-clock"]
        fine = rows(trace, "--counters", "--interval")
        coarse = rows(trace, "--counters", "--interval=200ms")
        self.assertEqual(list(fine[0])[0], "time")
        self.assertTrue(1 < len(coarse) < len(fine))
        for parts in fine, coarse:
            self.assert_near(sum(float(row["value"]) for row in parts), total, 0.01)
        halves = [counts(trace, f"--time={span}") for span in ("..0.3", "0.3..")]
        self.assert_near(sum(sum(half.values()) for half in halves), total, 0.01)

    def test_samples_and_counts_share_a_trace(self):
        trace = self.record("--count=task-clock", "-F", 999, workload("fixed_work.c"), "ms", 100)
        self.assertGreater(int(support.info(trace)["samples"]), 50)
        self.assertGreater(counts(trace)["fixed_work", "task-clock"], 95)

    def test_an_unsupported_event_says_so_in_every_format(self):
        sysfs = counting.write_files(self.folder, {f"{PMUS}/absent/type": 2**30})
        trace = self.record("--sysfs", sysfs, "--count=absent/name=ghost/,task-clock", "true")
        (ghost, _) = json.loads(rep(trace, "--counters", "--format=json").stdout)
        self.assertEqual(ghost["value"], "<not supported>")
        records = xml.fromstring(rep(trace, "--counters", "--format=xml").stdout)
        self.assertEqual(records[0].findtext("value"), "<not supported>")
        self.assertRegex(rep(trace, "--counters").stdout, "Not supported: ghost.*no such counter")

    def test_an_ordinary_user_gets_no_false_zero_for_kernel_events(self):
        options, recorder = self.as_ordinary_user(REC)
        if support.paranoid_level() < 2:
            support.skip_as_expected("ordinary users may see the kernel here")
        result = support.run(recorder, "--count=cs,faults", "sleep", 0.01, **options)
        self.assertIn("perf_event_paranoid", result.stderr)
        found = counters(self.trace)
        self.assertEqual(found["sleep", "cs"]["value"], "<not supported>")
        self.assertGreater(int(found["sleep", "faults:u"]["value"]), 0)

    def test_an_event_that_an_ordinary_user_names_in_two_ways_is_counted_once(self):
        options, recorder, work = self.as_ordinary_user(REC, workload("fixed_work.c"))
        support.run(recorder, "--count=faults,faults:u", work, "faults", PAGES, **options)
        self.assert_near(counts(self.trace)["fixed_work", "faults:u"], PAGES, 0.1)

    def test_a_trace_without_counts_names_the_option(self):
        trace = self.record("true")
        for view, option in ("--counters", "--count"), ("--mon", "--mon"), ("--iostat",) * 2:
            self.assertIn(f"rec {option}", rep(trace, view, status=1).stderr)
        self.assertIn("does not apply", rep(trace, "--top", "--interval", status=2).stderr)


class Events(counting.TestCase):
    def test_a_tracepoint_is_counted_and_no_mount_is_left(self):
        support.require_root("read tracepoints")
        script = "echo a; echo b; echo c"
        trace = self.record("--count=syscalls:sys_enter_writ[e]", "sh", "-c", script)
        self.assertEqual(counts(trace), {("sh", "syscalls:sys_enter_write"): 3})
        mounts = "grep -c tracefs /proc/self/mounts; true"
        during = rec("-o", trace, "--count=sched:sched_switch", "sh", "-c", mounts).stdout
        self.assertEqual(during, support.run("sh", "-c", mounts).stdout)

    def test_a_sysfs_event_has_its_scale_and_unit(self):
        """The PMU is the kernel's software one under another name; event 2 is a page fault."""
        files = {"type": 1, "format/event": "config:0-7", "events/touch": "event=0x2"}
        files |= {"events/touch.scale": "3.90625e-3", "events/touch.unit": "MiB"}
        counting.write_files(self.folder / PMUS / "pages", files)
        events = "--count=pages/touch/u,pages/event=2,name=plain/u"
        work = workload("fixed_work.c"), "faults", PAGES
        found = counters(self.record("--sysfs", self.folder, events, *work))
        scaled, plain = found["fixed_work", "pages/touch/u"], found["fixed_work", "plain"]
        self.assertEqual(scaled["unit"], "MiB")
        self.assert_near(scaled["value"], int(plain["value"]) / 256, 0.001)

    def test_mistakes_get_the_nearest_name(self):
        for arguments, hint in [
            (["--count=cylces", "true"], "did you mean cycles"),
            (["-e", "page-fault", "true"], "page-faults"),
            (["-M", "insn_per_cylce", "true"], "did you mean insn_per_cycle"),
            (["--count", "cycles", "true"], "--count=cycles"),
            (["--count=", "true"], "empty"),
            (["--count=software/config=2,name=x/,software/config=3,name=x/", "true"], "named x"),
            (["--bpf-counters", "true"], "--for-each-cgroup"),
        ]:
            with self.subTest(arguments):
                self.assertIn(hint, rec("-o", self.trace, *arguments, status=2).stderr)
                self.assertFalse(self.trace.exists())

    def test_the_list_has_every_kind_of_event(self):
        files = {f"{PMUS}/imc/type": 20, f"{PMUS}/imc/events/reads": "config=1"}
        files |= {f"{PMUS}/imc/events/reads.unit": "B", "kernel/tracing/events/a/b/id": 7}
        sysfs = counting.write_files(self.folder, files)
        listing = rec("--list-events", "--sysfs", sysfs, cwd=self.folder).stdout
        names = {line.split()[0] for line in listing.splitlines()}
        self.assertLess({"cycles", "LLC-loads", "insn_per_cycle", "imc/reads/", "a:b"}, names)
        self.assertNotIn("reads.unit", listing)
        self.assertEqual(rec("--list-events=task-").stdout.split(), ["task-clock", "software"])
        self.assertFalse(self.trace.exists())


class Live(counting.TestCase):
    """The command ends only when the test lets it, so what is read before that came live."""

    def pipe(self, rec_options, rep_options, command=("cat",), **options):
        support.require_recording()
        recorder = self.start(REC, "-q", "-o", "-", *rec_options, "--", *command)
        return recorder, self.start(REP, "-", *rep_options, stdin=recorder.stdout, **options)

    def test_a_pipe_gets_rows_appended_under_one_header(self):
        recorder, reader = self.pipe(
            ["--count=task-clock", "-i", "100ms"], ["--counters", "--format=csv"]
        )
        self.assertEqual(reader.stdout.readline(), f"time,{HEADER}\n")
        self.assertIn(",task-clock,cat,", reader.stdout.readline())
        recorder.stdin.close()
        self.assertNotIn("value", reader.stdout.read())
        self.finish(reader)

    def test_a_terminal_is_redrawn(self):
        busy = "sh", "-c", f"{workload('fixed_work.c')} ms 100; cat"
        for rec_options, view, word in [
            (["--count=task-clock", "-i", "100ms"], "--counters", b"task-clock"),
            ([], "--top", b"fixed_work"),
        ]:
            with self.subTest(view):
                screen, terminal = pty.openpty()
                self.addCleanup(os.close, screen)
                recorder, reader = self.pipe(rec_options, [view], busy, stdout=terminal)
                os.close(terminal)
                shown = b""
                while shown.count(b"\033[H\033[J") < 2 or word not in shown:
                    shown += os.read(screen, 65536)
                reader.kill()
                recorder.stdin.close()

    def test_a_stored_trace_through_a_pipe_gives_the_totals(self):
        trace = self.record("--count=task-clock", "-i", "10ms", "sleep", 0.1)
        piped = rep("-", "--counters", input=trace.read_bytes(), text=False).stdout.decode()
        self.assertEqual(piped, rep(trace, "--counters").stdout)

    def test_counting_goes_on_while_the_child_of_a_named_process_does(self):
        script = 'read line; (sleep 0.6; exec "$0" 100 100 100) & exit'
        target = self.start("sh", "-c", script, workload("phases.c"))
        recorder = self.start_recording("--count=task-clock", "-p", target.pid)
        target.stdin.close()
        self.finish(recorder)
        self.assertGreater(sum(counts(self.trace).values()), 290)

    def follow(self):
        recorder = self.start_recording("--count=task-clock", "-i", "100ms", "--", "cat")
        options = "--follow", "--counters", "--format=csv"
        reader = self.start(REP, self.trace, *options, stderr=subprocess.PIPE)
        return recorder, reader, reader.stdout.readline() + reader.stdout.readline()

    def test_follow_shows_every_interval_and_ends_with_the_recording(self):
        recorder, reader, start = self.follow()
        recorder.stdin.close()
        shown = start + reader.stdout.read()
        self.assertEqual(self.finish(reader), "")
        self.assertEqual(shown, rep(self.trace, "--counters", "--interval", "--format=csv").stdout)

    def test_follow_says_when_a_trace_has_stopped_growing(self):
        recorder, reader, _ = self.follow()
        recorder.kill()
        self.assertIn("stopped growing", reader.stderr.readline())

    def test_follow_ends_at_ctrl_c(self):
        recorder, reader, _ = self.follow()
        reader.send_signal(signal.SIGINT)
        self.assertIn("unfinished", self.finish(reader))
        self.assertIsNone(recorder.poll())
        recorder.stdin.close()
