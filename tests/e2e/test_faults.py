"""What is left of the trace, and of the target, when rec is killed, stopped or out of room."""

import fcntl
import os
import pty
import random
import re
import resource
import signal
import subprocess
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import obedient
import support
import trace_file
from support import REC, folded, info, rec, rep, wait_until, workload

EVERY_FAULT = ("-e", "page-faults", "--period", 1, "--cpufreq", "off")
VIEWS = ["", "--info", "--threads", "--modules", "--top", "--stacks", "--folded", "--samples"]
VIEWS += ["--hist=cpufreq", "--readings"]


class Killed(obedient.TestCase):
    def kill_after(self, index, seconds):
        """Returns how many seconds are gone, or None if rec had not begun."""
        path = self.folder / f"{index}.trc"
        recorder = self.start(
            REC, "-q", "-o", path, "-p", self.target.pid, "--stacks", "fp", "-F", 50
        )
        time.sleep(seconds)
        recorder.kill()
        killed_at = time.monotonic()
        recorder.wait()
        if not path.exists():
            return None
        blocks = list(trace_file.blocks(path))
        facts = info(path)
        self.assertEqual((facts["finished"], facts["damaged"]), ("no", "no"))
        self.assertIn("is unfinished", rep(path).stderr)
        self.assertEqual(
            int(facts["samples"]), len(trace_file.Trace(path).samples) if blocks else 0
        )
        return killed_at - blocks[-1].end_us / 1e6 if blocks else seconds

    def test_killed_at_100_moments_it_loses_about_a_second_and_harms_no_target(self):
        self.start_busy_target()
        moments = [random.Random(index).uniform(0, 3) for index in range(100)]
        with ThreadPoolExecutor(20) as pool:
            gone = sorted(filter(None, pool.map(self.kill_after, range(100), moments)))
        self.assertGreater(len(gone), 50)
        # A busy machine may keep a few of them from their CPU.
        self.assertLess(gone[len(gone) * 8 // 10], 1.3)
        self.assertEqual(obedient.stat_fields(self.target.pid)[0], "R")

    def test_a_command_outlives_a_killed_rec(self):
        recorder = self.start_recording("--", "sh", "-c", "read line; echo got $line")
        recorder.kill()
        recorder.wait()
        self.assertEqual(recorder.communicate("this\n")[0], "got this\n")


class Signals(obedient.TestCase):
    def test_each_request_to_stop_finishes_the_trace(self):
        pid = self.start_target()
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            with self.subTest(number):
                recorder = self.start_recording(
                    "-p",
                    pid,
                    *EVERY_FAULT,
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),
                )
                self.order("fault 50")
                recorder.send_signal(number)
                self.finish(recorder)
                self.assertEqual(info(self.trace)["finished"], "yes")
                self.assertEqual(sum(n for s, n in folded(self.trace).items() if "fault" in s), 50)

    def test_under_nohup_a_hangup_and_sigusr1_change_nothing(self):
        recorder = self.start_recording(
            "-p",
            self.start_target(),
            preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN),
        )
        recorder.send_signal(signal.SIGHUP)
        recorder.send_signal(signal.SIGUSR1)
        wait_until(lambda: obedient.block_count(self.trace) >= 2, "rec has gone on")
        self.assertIn("only with --last", self.stop(recorder))

    def test_a_command_has_the_signals_limits_and_descriptors_that_it_would_have_had(self):
        script = "grep -E '^Sig(Blk|Ign)' /proc/self/status; ulimit -n; nice; ls /proc/self/fd"
        support.require_recording()

        def prepare():
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_NOFILE, (200, 1000))

        alone = support.run("sh", "-c", script, preexec_fn=prepare).stdout
        self.assertEqual(
            rec("-o", self.trace, "sh", "-c", script, preexec_fn=prepare).stdout, alone
        )

    def test_rec_exits_with_the_status_of_its_command(self):
        for script, status in (("exit 7", 7), ("kill -TERM $$", 143)):
            self.record("sh", "-c", script, status=status)
            self.assertEqual(info(self.trace)["finished"], "yes")
        self.record("no-such-command", status=127)
        self.record(self.folder, status=126)
        self.assertEqual(sorted(os.listdir(self.folder)), ["run.trc", "run.trc.old"])

    def test_a_command_keeps_its_terminal_through_any_number_of_interrupts(self):
        master, terminal = pty.openpty()
        self.addCleanup(os.close, master)
        script = "trap 'echo caught' INT QUIT; echo ready; until read line; do :; done; exit $line"

        def prepare():
            fcntl.ioctl(0, termios.TIOCSCTTY, 0)
            for number in (signal.SIGINT, signal.SIGQUIT):
                signal.signal(number, signal.SIG_DFL)

        options = {"stdin": terminal, "start_new_session": True, "preexec_fn": prepare}
        recorder = self.start_recording("sh", "-c", script, **options)
        os.close(terminal)
        self.assertEqual(recorder.stdout.readline(), "ready\n")
        for key in (b"\x1c", b"\x03", b"\x03", b"\x1c", b"\x03"):
            wait_until(lambda: self.child_rests(recorder), "the command reads")
            os.write(master, key)
            self.assertEqual(recorder.stdout.readline(), "caught\n")
            if key == b"\x03":
                wait_until(lambda: info(self.trace)["finished"] == "yes", "the trace is finished")
        os.write(master, b"9\n")
        self.finish(recorder, 9)

    @staticmethod
    def child_rests(recorder):
        child = support.run("pgrep", "-P", recorder.pid).stdout.strip()
        return obedient.stat_fields(child)[0] == "S"


class NoRoom(obedient.TestCase):
    def assert_readable_but_unfinished(self, path):
        facts = info(path)
        self.assertEqual((facts["finished"], facts["damaged"]), ("no", "no"))
        self.assertGreater(int(facts["samples"]), 0)

    def test_a_full_disk_stops_rec_with_the_cause_and_a_readable_file(self):
        support.require_root("mount a small disk")
        (self.folder / "disk").mkdir()
        script = f"""mount -t tmpfs -o size=1m none disk
            "$0" -o disk/run.trc -p {self.start_busy_target()} &
            until "$1" disk/run.trc --folded 2>&1 | grep -q spin; do sleep 0.1; done
            cat /dev/zero >disk/filler
            wait $!; status=$?; cp disk/run.trc .; exit $status"""
        command = ("unshare", "-m", "sh", "-c", script, REC, support.REP)
        errors = support.run(*command, cwd=self.folder, status=1).stderr
        self.assertIn("rec: cannot write disk/run.trc: No space left on device", errors)
        self.assert_readable_but_unfinished(self.trace)

    def test_a_limit_on_file_size_stops_rec_and_not_its_command(self):
        recorder = self.start_recording("sh", "-c", "read line; echo got $line")
        resource.prlimit(recorder.pid, resource.RLIMIT_FSIZE, (100, 100))
        wait_until(lambda: "File too large" in recorder.stderr.readline(), "rec has failed")
        self.assertEqual(recorder.communicate("this\n")[0], "got this\n")
        self.assertEqual(recorder.returncode, 125)
        self.assertEqual(info(self.trace)["finished"], "no")

    def test_a_closed_pipe_stops_rec_with_the_cause(self):
        recorder = self.start_unseen("-o", "-", "-p", self.start_busy_target())
        with open(self.trace, "wb", buffering=0) as copy:
            while copy.write(os.read(recorder.stdout.fileno(), 1 << 16)):
                if int(info(self.trace)["samples"]):
                    break
        recorder.stdout.close()
        self.assertIn("cannot write standard output: Broken pipe", self.finish(recorder, 1))
        self.assert_readable_but_unfinished(self.trace)

    def test_max_size_gives_a_finished_trace_that_nearly_fills_it(self):
        pid = self.start_target()
        self.order("fault 1000000000", waits=False)
        errors = rec(
            "-o", self.trace, "-p", pid, *EVERY_FAULT, "--stacks", "fp", "--max-size", "32K"
        ).stderr
        facts = info(self.trace)
        self.assertIn("reached --max-size", errors)
        self.assertIn(f" {facts['samples']} samples", errors)
        self.assertEqual(facts["finished"], "yes")
        self.assertIn(self.trace.stat().st_size >> 10, range(24, 32))

    def test_max_size_holds_when_one_sample_brings_more_names_than_fit(self):
        names = [f"f{random.Random(index).randbytes(2000).hex()}" for index in range(20)]
        source = self.folder / "long_names.c"
        calls = zip(names, ["spin_ms(300)"] + [f"{name}()" for name in names])
        source.write_text(
            f'#include "{support.WORKLOADS}/workload.h"\n'
            + "".join(
                f"FRAME void {name}(void) {{ {call}; AFTER_CALL(); }}\n" for name, call in calls
            )
            + f"int main(void) {{ {names[-1]}(); }}\n"
        )
        support.run("gcc", source, "-o", self.folder / "long_names")
        self.record("--max-size", "16K", self.folder / "long_names")
        self.assertLessEqual(self.trace.stat().st_size, 16 << 10)
        self.assertEqual((info(self.trace)["finished"], info(self.trace)["damaged"]), ("yes", "no"))

    def test_without_standard_streams_no_message_ends_up_in_the_trace(self):
        support.run(
            "sh",
            "-c",
            '"$@" <&- >&- 2>&-',
            "-",
            REC,
            "-o",
            self.trace,
            "-d",
            0.1,
            "-p",
            self.start_target(),
        )
        self.assertEqual(info(self.trace)["finished"], "yes")

    def test_without_standard_streams_a_failed_start_does_not_run_the_command(self):
        command = (REC, "-o", "absent/run.trc", "touch", "ran")
        support.run("sh", "-c", '"$@" <&- 2>&-', "-", *command, cwd=self.folder, status=125)
        self.assertEqual(os.listdir(self.folder), [])


class NameTaken(support.TestCase):
    def setUp(self):
        super().setUp()
        support.require_recording()

    def record_in_out(self, afterwards, status=0):
        """Returns what rec said."""
        (self.folder / "out").mkdir(exist_ok=True)
        command = ("sh", "-c", f'"$0" nested; {afterwards}', workload("stack_shapes.c"))
        return rec("-o", "out/run.trc", *command, cwd=self.folder, status=status).stderr

    def assert_whole(self, path):
        self.assertEqual(info(self.folder / path)["finished"], "yes")
        self.assertIn("hot", {stack[-1] for stack in folded(self.folder / path)})

    def test_a_trace_that_the_command_deletes_is_written_again(self):
        for cleaning, path in (
            ("rm out/*", "out/run.trc"),
            ("rm -r out", "run.trc"),
            ("rm -r out; mkdir out", "out/run.trc"),
            ("rm out/*; echo other >out/run.trc", "out/run.1.trc"),
        ):
            wait = "until [ -e out/run.trc ]; do sleep 0.01; done"
            self.assertIn(f"next: rep {path}\n", self.record_in_out(f"{wait}; {cleaning}"))
            self.assert_whole(path)
            (self.folder / path).unlink()
        self.assertEqual((self.folder / "out/run.trc").read_text(), "other\n")

    def test_in_place_of_a_removed_folder_the_current_one_keeps_its_files(self):
        (self.folder / "out").mkdir()
        self.trace.write_text("other")
        command = ("sh", "-c", '"$0" nested; rm -r out', workload("stack_shapes.c"))
        rec("--last", "1m", "-o", "out/run.trc", *command, cwd=self.folder)
        self.assert_whole("run.1.trc")
        self.assertEqual(self.trace.read_text(), "other")

    def test_a_name_that_is_refused_once_the_command_runs_does_not_lose_the_trace(self):
        (self.folder / "out/run.trc.old").mkdir(parents=True)
        (self.folder / "out/run.trc").write_text("earlier")
        left = re.search(r"left as (\S+),", self.record_in_out("true", 125))[1]
        self.assert_whole(f"out/{left}")
        self.assertEqual((self.folder / "out/run.trc").read_text(), "earlier")


class Overload(obedient.TestCase):
    def start_into_full_pipe(self, *arguments):
        """Returns rec, the pipe, and how many bytes in it come before the trace."""
        reading, writing = os.pipe()
        size = os.write(writing, bytes(fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)))
        recorder = self.start_unseen("-o", "-", *arguments, stdout=writing)
        os.close(writing)
        return recorder, self.enterContext(open(reading, "rb")), size

    def test_an_output_that_stalls_for_5_seconds_loses_nothing(self):
        recorder, pipe, filler = self.start_into_full_pipe("-p", self.start_target(), *EVERY_FAULT)
        before = self.faults()
        # In all, several times what a ring holds.
        for _ in range(50):
            self.order("fault 10")
            time.sleep(0.1)
        recorder.terminate()
        self.trace.write_bytes(pipe.read()[filler:])
        self.finish(recorder)
        facts = info(self.trace)
        self.assertEqual((int(facts["samples"]), facts["lost"]), (self.faults() - before, "0"))

    def test_what_does_not_fit_in_memory_during_a_stall_is_counted_as_lost(self):
        arguments = ("-p", self.start_target(), *EVERY_FAULT, "--stacks", "none")
        recorder, pipe, filler = self.start_into_full_pipe(*arguments, "--ring-size", "8M")
        before = self.faults()
        # A waiting sample takes at least 40 bytes of the 64 MiB.
        self.order("fault 1900000")
        recorder.terminate()
        self.trace.write_bytes(pipe.read()[filler:])
        self.finish(recorder)
        facts = info(self.trace)
        self.assertGreater(int(facts["lost"]), 0)
        self.assertEqual(int(facts["samples"]) + int(facts["lost"]), self.faults() - before)

    def test_a_second_request_to_stop_gives_up_on_a_stalled_output(self):
        recorder, _, _ = self.start_into_full_pipe("-p", self.start_target())
        wait_until(lambda: recorder.terminate() or recorder.poll(), "rec has given up")
        self.assertIn("takes no more data", self.finish(recorder, 1))

    def test_waiting_for_the_reader_of_a_named_pipe_can_be_interrupted(self):
        os.mkfifo(self.trace)
        recorder = self.start(
            REC, "-o", self.trace, "-p", self.start_target(), stderr=subprocess.PIPE
        )
        status = Path(f"/proc/{recorder.pid}/status")
        wait_until(lambda: "SigBlk:\t0000000000000000" not in status.read_text(), "rec has begun")
        self.assertIn("nothing reads that pipe", self.stop(recorder, 1))

    def pause(self, recorder):
        recorder.send_signal(signal.SIGSTOP)
        wait_until(lambda: obedient.stat_fields(recorder.pid)[0] == "T", "rec has stopped")

    def test_samples_kept_and_lost_add_up_to_those_taken_and_every_view_says_so(self):
        pid = self.start_target()
        for faults_afterwards in (0, 20000):
            recorder = self.start_recording("-p", pid, *EVERY_FAULT, "--ring-size", "128K")
            before = self.faults()
            self.pause(recorder)
            self.order("fault 5000")
            recorder.send_signal(signal.SIGCONT)
            self.order(f"fault {faults_afterwards}")
            errors = self.stop(recorder)
            facts = info(self.trace)
            self.assertGreater(int(facts["lost"]), 4000)
            self.assertEqual(int(facts["samples"]) + int(facts["lost"]), self.faults() - before)
            self.assertIn(f" {facts['lost']} lost", errors)
        for view in VIEWS:
            with self.subTest(view):
                self.assertRegex(
                    rep(self.trace, *view.split()).stderr, f"{facts['lost']} samples.* lost"
                )

    def test_samples_that_a_late_timer_skips_are_not_called_lost(self):
        options = ("-F", 25000, "--stacks", "none", "--ring-size", "4M")
        facts = info(self.record(*options, support.workload("fixed_work.c"), "ms", 300))
        self.assertEqual(facts["lost"], "0")
        self.assertGreater(int(facts["samples"]), 1000)

    def test_a_loss_is_in_the_trace_before_the_recording_ends(self):
        recorder = self.start_recording(
            "-p", self.start_target(), *EVERY_FAULT, "--ring-size", "128K"
        )
        self.pause(recorder)
        self.order("fault 5000")
        recorder.send_signal(signal.SIGCONT)
        wait_until(lambda: int(info(self.trace)["lost"]) > 4000, "the loss has been written")
        self.stop(recorder)

    def test_a_library_whose_record_was_lost_is_still_unwound_and_named(self):
        recorder = self.start_recording("-p", self.start_target(), "--ring-size", "1M")
        self.order("spin 20")
        self.pause(recorder)
        # The full ring gets no further record, and so no word of its loss, while the target works.
        first, *_, last = 2 * sorted(os.sched_getaffinity(0))
        os.sched_setaffinity(self.target.pid, [first])
        self.order("remap 20000")
        self.order("load")
        os.sched_setaffinity(self.target.pid, [last])
        recorder.send_signal(signal.SIGCONT)
        self.order("call 200")
        self.stop(recorder)
        stacks = folded(self.trace)
        right = sum(
            n for stack, n in stacks.items() if ("call_library", "spin_in_library") == stack[-2:]
        )
        wrong = sum(n for stack, n in stacks.items() if "[unknown]" in stack)
        self.assertGreater(right, 10)
        self.assertEqual(wrong, 0)
        self.assertIn("records of mappings", rep(self.trace, "--top").stderr)


class Pipes(support.TestCase):
    def test_the_output_of_a_command_stays_out_of_a_trace_on_standard_output(self):
        support.require_recording()
        for path in ("-", "/dev/stdout"):
            result = rec(
                "-o", path, "sh", "-c", f"echo noise; {workload('shares.c')} 30", text=False
            )
            self.trace.write_bytes(result.stdout)
            self.assertEqual(info(self.trace)["finished"], "yes")
            self.assertIn(b"noise", result.stderr)

    def test_a_pipe_ends_with_the_trace_while_the_command_goes_on(self):
        support.require_recording()
        recorder = self.start(REC, "-q", "-o", "-", "-d", 0.1, "cat")
        self.assertEqual(info("-", stdin=recorder.stdout)["finished"], "yes")
        self.assertIsNone(recorder.poll())
