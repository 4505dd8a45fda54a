"""The lperf backend, against tests/stand_ins/lperf.c, which aborts on a broken contract."""

import os
import re
import signal
import sys
import time

import support

STAND_IN = support.ROOT / "tests/stand_ins/lperf.c"
LPERF = ("--backend", "lperf")
WORK = {"video": "decode_frames", "audio": "mix_audio", "subtitles": "draw_subtitles"}

# Starts the given number of idle threads for each line that it reads.
THREAD_STARTER = """
import sys, threading
print("ready", flush=True)
for line in sys.stdin:
    for _ in range(int(line)):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
    print("started", flush=True)
"""


def shares():
    return support.workload("shares.c", "-fno-omit-frame-pointer", "-Wl,--build-id")


class LperfTest(support.TestCase):
    def device(self, quirks=""):
        """Options for running rec on a machine with the stand-in."""
        library = support.workload(STAND_IN, "-shared", "-fPIC")
        sanitizer = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
        variables = {"LD_PRELOAD": library, "LPERF_QUIRKS": quirks, "ASAN_OPTIONS": sanitizer}
        return {"env": {**os.environ, **variables, "LPERF_LOG": self.folder / "sessions"}}

    def sessions(self):
        log = self.folder / "sessions"
        return log.read_text().splitlines() if log.exists() else []

    def gaps_ms(self):
        warning = re.search(r"gaps of ([\d.]+) ms", support.rep(self.trace, "--top").stderr)
        return warning and float(warning[1])

    def record_threads(self, *options, quirks=""):
        """Records the three threads of WORK, but not the fourth. Returns their ids."""
        program = self.start(shares(), 1000, "wait")
        tids = dict(program.stdout.readline().split() for _ in range(4))
        del tids["indexer"]
        recorder = self.start_recording(
            *LPERF, "-t", ",".join(tids.values()), *options, **self.device(quirks)
        )
        print(file=program.stdin, flush=True)
        self.assertNotIn("complete", self.finish(recorder))
        return tids

    def start_threads(self, starter, count):
        print(count, file=starter.stdin, flush=True)
        starter.stdout.readline()

    def thread_starter(self):
        starter = self.start(sys.executable, "-c", THREAD_STARTER)
        starter.stdout.readline()
        return starter

    @support.compares_times
    def test_chosen_threads_have_names_stacks_and_cpu_time(self):
        tids = self.record_threads()
        threads = {row["comm"]: row for row in support.rows(self.trace, "--threads")}
        self.assertEqual({name: row["tid"] for name, row in threads.items()}, tids)
        # /proc counts in ticks, and a thread's last ones are gone with it.
        self.assertAlmostEqual(float(threads["video"]["cpu_ms"]), 600, delta=200)
        self.assertAlmostEqual(int(threads["video"]["samples"]), 60, delta=30)
        stacks = support.folded(self.trace)
        for name, function in WORK.items():
            heaviest = max((stack for stack in stacks if stack[0] == name), key=stacks.get)
            self.assertEqual(heaviest[-2:], ("run_job", function))
        facts = support.info(self.trace)
        self.assertEqual((facts["backend"], facts["rate_hz"], facts["lost"]), ("lperf", "100", "0"))
        self.assertNotIn("sample_times", facts)
        self.assertEqual(self.sessions()[0], "3 threads at 100 Hz")
        self.assertEqual(self.gaps_ms() is None, len(self.sessions()) == 1)

    def test_raw_tree_has_the_layout_of_lperf(self):
        tids = self.record_threads("-F", 200)
        tree = support.rep(self.trace, "--stacks", "--raw", "--comm", "video").stdout.splitlines()
        heading = rf"Tid: {tids['video']}, ThreadName: video, Cputime: \d+ms, Count: \d+"
        self.assertRegex(tree[0], f"^{heading}$")
        frames = [re.fullmatch(r"( *)\d+ #(\d\d) pc ([0-9a-f]{16}) (.+)", x) for x in tree[1:]]
        self.assertEqual([len(x[1]) for x in frames], [2 * int(x[2]) for x in frames])

        symbols = support.run("nm", shares()).stdout
        start = int(re.search(r"(\w+) t decode_frames", symbols)[1], 16)
        build_id = re.search(r"Build ID: (\w+)", support.run("readelf", "-n", shares()).stdout)[1]
        leaf = next(frame for frame in frames if "decode_frames" in frame[4])
        offset = int(leaf[3], 16) - start
        self.assertEqual(leaf[4], f"{shares()}(decode_frames+{offset})({build_id})")

    def test_cpu_comes_from_proc_and_is_called_approximate(self):
        cpu = max(os.sched_getaffinity(0))
        self.record(*LPERF, "--", "taskset", "-c", cpu, shares(), 600, **self.device())
        samples = support.rows(self.trace, "--samples", "--comm", "video")
        self.assertEqual({row["cpu"] for row in samples}, {str(cpu)})
        for view in ["--samples"], ["--hist", "cpufreq"], ["--top", "--by", "cpu"]:
            self.assertIn("approximate", support.rep(self.trace, *view, status=None).stderr)
        self.assertNotIn("approximate", support.rep(self.trace, "--top").stderr)

    def test_a_command_is_followed_into_its_children_and_their_threads(self):
        self.record(*LPERF, "--", "sh", "-c", f"sleep 0.1; {shares()} 1000; true", **self.device())
        self.assertIn(("run_job", "decode_frames"), {s[-2:] for s in support.folded(self.trace)})

    def test_a_recording_past_ten_seconds_is_chained_and_its_gap_is_recorded(self):
        program = self.start("sh", "-c", "read line; while :; do :; done")
        recorder = self.start_recording(*LPERF, "-p", program.pid, **self.device())
        time.sleep(10.1)
        print(file=program.stdin, flush=True)
        support.wait_until(lambda: support.rows(self.trace, "--samples"), "it is sampled")
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder)
        self.assertGreaterEqual(len(self.sessions()), 2)
        self.assertIsNotNone(self.gaps_ms())
        self.assertGreater(int(support.rows(self.trace, "--samples")[-1]["time_us"]), 10e6)

    def test_an_early_hang_up_starts_another_session(self):
        self.record_threads(quirks="impatient")
        self.assertGreaterEqual(len(self.sessions()), 2)
        self.assertGreater(int(support.rows(self.trace, "--samples")[-1]["time_us"]), 300e3)

    def test_a_device_that_stays_shut_leaves_a_gap_and_a_warning(self):
        target = self.thread_starter().pid
        recorder = self.start_recording(*LPERF, "-p", target, **self.device("impatient once"))
        line = next(line for line in recorder.stderr if "warning" in line)
        self.assertIn("Device or resource busy", line)
        time.sleep(0.3)
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder)
        self.assertGreaterEqual(self.gaps_ms(), 300)

    def test_times_of_another_clock_are_replaced(self):
        self.record_threads(quirks="wall-clock")
        times = [int(row["time_us"]) for row in support.rows(self.trace, "--samples")]
        self.assertLessEqual(max(times), 1e6 * float(support.info(self.trace)["duration_s"]) + 1e3)
        self.assertGreater(max(times) - min(times), 300e3)
        self.assertIn("times are approximate", support.rep(self.trace, "--samples").stderr)

    def test_other_records_are_passed_over_and_malformed_ones_are_counted(self):
        # One that exited could lose its last sample too, which the stand-in delivers late.
        target = self.start("sh", "-c", "while :; do :; done")
        self.record(*LPERF, "-p", target.pid, "-d", 1, **self.device("noisy"))
        facts = support.info(self.trace)
        self.assertEqual(int(facts["lost"]), 7 + 3)
        self.assertGreater(int(facts["samples"]), 10)

    def test_eleven_threads_are_refused(self):
        starter = self.thread_starter()
        self.start_threads(starter, 10)
        result = support.rec(*LPERF, "-p", starter.pid, "-o", self.trace, status=1, **self.device())
        self.assertIn("11 threads, and lperf samples at most 10", result.stderr)

    def test_threads_that_start_past_the_limit_are_reported(self):
        starter = self.thread_starter()
        recorder = self.start_recording(*LPERF, "-p", starter.pid, **self.device())
        self.start_threads(starter, 10)
        self.assertIn("at most 10", next(line for line in recorder.stderr if "warning" in line))
        starter.stdin.close()
        self.finish(recorder)
        self.assertIn("lperf takes 10", support.rep(self.trace).stderr)
        self.assertEqual(support.info(self.trace)["threads_left_out"], "1")

    def test_options_that_it_cannot_honour_are_refused(self):
        refused = ["-F 201", "-e page-faults", "--period 5", "--stacks dwarf", "--stacks none"]
        for option in refused + ["--stack-size 8K", "--ring-size 1M", "--off-cpu", "-a"]:
            with self.subTest(option):
                arguments = [*LPERF, *option.split(), "-o", self.trace, "--", "true"]
                errors = support.rec(*arguments, status=2, **self.device()).stderr
                self.assertIn(f"lperf cannot honour {option.split()[0]}", errors)
                self.assertEqual("200 Hz" in errors, option == "-F 201")
        self.record(*LPERF, "-g", "-e", "cpu-clock", "--", "true", **self.device())
        self.record(*LPERF, "--stacks", "fp", "--", "true", **self.device())

    def test_the_lower_rate_of_older_devices_is_suggested(self):
        arguments = [*LPERF, "-F", 200, "-o", self.trace, "--", "true"]
        self.assertIn("-F 100", support.rec(*arguments, status=125, **self.device("old")).stderr)

    def test_auto_prefers_perf_and_announces_a_fall_back(self):
        self.record("--", "true", **self.device())
        self.assertEqual(support.info(self.trace)["backend"], "perf")
        arguments = ["-o", self.trace, "--", "true"]
        errors = support.rec(*arguments, **self.device("no-perf")).stderr
        self.assertIn("falling back to lperf", errors)
        self.assertEqual(support.info(self.trace)["backend"], "lperf")
        support.rec("--backend", "perf", *arguments, status=125, **self.device("no-perf"))

    def test_a_missing_device_is_named(self):
        result = support.rec(*LPERF, "-o", self.trace, "--", "true", status=125)
        self.assertIn("cannot open /dev/lperf: No such file", result.stderr)
