"""rep's views, filters and formats, each checked against the samples that it adds up."""

import csv
import fcntl
import io
import json
import os
import pty
import re
import struct
import subprocess
import tempfile
import termios
import xml.etree.ElementTree
from collections import Counter
from datetime import datetime, timedelta
from pathlib import Path

import support
from scripted_trace import Trace
from support import folded, info, rec, rep, rows, workload

HEADERS = {
    (): "self,total,function,module",
    ("--info",): "key,value",
    ("--threads",): "pid,tid,comm,samples,cpu_ms",
    ("--modules",): "module,path,build_id,samples,names_from",
    ("--top",): "self,total,function,module",
    ("--stacks",): "tid,comm,depth,total,self,function,module",
    ("--stacks", "--callers"): "tid,comm,depth,total,self,function,module",
    ("--stacks", "--raw"): "tid,comm,depth,total,self,function,module,pc,offset,build_id",
    ("--samples",): "time_us,pid,tid,comm,cpu,event,weight,mhz,end,stack",
    ("--hist", "cpufreq"): "group,low,high,count",
    ("--readings",): "time_us,scope,series,value,unit",
}


def on_terminal(*arguments, columns):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    environment = {"TERM": "xterm"}
    command = support.words([support.REP, *arguments])
    with subprocess.Popen(command, stdout=theirs, stderr=subprocess.DEVNULL, env=environment):
        os.close(theirs)
        output = b""
        with open(ours, "rb", buffering=0) as terminal:
            try:
                while chunk := terminal.read(65536):
                    output += chunk
            except OSError:
                pass
    return output.decode().replace("\r\n", "\n")


class Views(support.TestCase):
    @classmethod
    def setUpClass(cls):
        support.require_recording()
        folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for cpu in range(os.cpu_count()):
            path = folder / f"devices/system/cpu/cpu{cpu}/cpufreq"
            path.mkdir(parents=True)
            (path / "scaling_cur_freq").write_text("1450000\n" if cpu else "800000\n")
        for name in ("online", "present", "possible"):
            (folder / "devices/system/cpu" / name).write_text(f"0-{os.cpu_count() - 1}\n")
        cls.recorded = folder / "run.trc"
        script = '"$0" 1200 & "$1" nested; wait'
        programs = (workload("shares.c"), workload("stack_shapes.c"))
        rec(
            "-o",
            cls.recorded,
            "--sysfs",
            folder,
            "--cpufreq",
            "sysfs",
            "sh",
            "-c",
            script,
            *programs,
        )
        cls.samples = rows(cls.recorded, "--samples")
        for sample in cls.samples:
            sample["frames"] = sample["stack"].split(";")

    def count(self, wanted):
        return Counter((row["comm"], *row["frames"]) for row in self.samples if wanted(row))

    def test_every_view_has_the_same_rows_in_every_format(self):
        for view, header in HEADERS.items():
            with self.subTest(view=view):
                text = {
                    form: rep(self.recorded, *view, "--format", form).stdout
                    for form in ("csv", "json", "xml", "text")
                }
                self.assertEqual(text["csv"].split("\n")[0], header)
                table = list(csv.DictReader(io.StringIO(text["csv"])))
                self.assertTrue(table and text["text"].strip())
                records = xml.etree.ElementTree.fromstring(text["xml"])
                self.assertEqual(
                    [{cell.tag: cell.text or "" for cell in row} for row in records], table
                )
                objects = json.loads(text["json"], parse_int=str, parse_float=str)
                self.assertEqual(
                    [{key: value or "" for key, value in row.items()} for row in objects], table
                )

    def test_top_counts_a_recursive_function_once_in_each_stack(self):
        totals = Counter(name for row in self.samples for name in set(row["frames"]))
        selves = Counter(row["frames"][-1] for row in self.samples)
        top = rows(self.recorded, "--top")
        names = Counter(row["function"] for row in top)
        self.assertIn("nest", names)
        for row in top:
            if names[row["function"]] == 1:
                self.assertEqual(
                    (int(row["self"]), int(row["total"])),
                    (selves[row["function"]], totals[row["function"]]),
                )
        self.assertEqual(
            [int(row["self"]) for row in top],
            sorted((int(row["self"]) for row in top), reverse=True),
        )

    def paths(self, *options):
        """Each node of the trees by its path, which starts with the thread's id."""
        path = []
        totals = Counter()
        for row in rows(self.recorded, "--stacks", *options):
            path[int(row["depth"]) :] = [row["function"]]
            totals[(row["tid"], *path)] += int(row["total"])
        return totals

    def test_trees_hold_every_prefix_and_inverted_ones_every_suffix(self):
        for options, direction in (((), 1), (("--callers",), -1), (("--raw",), 1)):
            wanted = Counter()
            for row in self.samples:
                frames = row["frames"][::direction]
                wanted.update((row["tid"], *frames[:end]) for end in range(1, len(frames) + 1))
            self.assertEqual(self.paths(*options), wanted, options)

    def test_each_filter_keeps_exactly_its_samples(self):
        video = next(row for row in self.samples if row["comm"] == "video")
        audio = next(row for row in self.samples if row["comm"] == "audio")
        for options, wanted in (
            ((), lambda row: True),
            (
                ("--tid", f"{video['tid']}, {audio['tid']}"),
                lambda row: row["tid"] in (video["tid"], audio["tid"]),
            ),
            (
                ("--tid", f"{video['tid']},", audio["tid"]),
                lambda row: row["tid"] in (video["tid"], audio["tid"]),
            ),
            (("--pid", video["pid"]), lambda row: row["pid"] == video["pid"]),
            (("--comm", "audio,subtitles"), lambda row: row["comm"] in ("audio", "subtitles")),
            (("--cpu", video["cpu"]), lambda row: row["cpu"] == video["cpu"]),
            (
                ("--focus", "^(nest|mix_)"),
                lambda row: {"nest", "nested", "mix_audio"} & set(row["frames"]),
            ),
            (("--time", "0.1..300ms"), lambda row: 100000 <= int(row["time_us"]) < 300000),
            (("--time", "0.55.."), lambda row: int(row["time_us"]) >= 550000),
            (
                ("--time", "..0.2", "--comm", "video"),
                lambda row: int(row["time_us"]) < 200000 and row["comm"] == "video",
            ),
        ):
            self.assertEqual(folded(self.recorded, *options), self.count(wanted), options)

    def test_times_of_day_are_on_the_devices_clock(self):
        start = datetime.fromisoformat(info(self.recorded)["start_time"])
        first, middle, last = ((start + timedelta(seconds=s)).strftime("%T") for s in (-5, 1, 600))
        elsewhere = {"env": {"TZ": "Asia/Tokyo"}}
        before = folded(self.recorded, "--time", f"{first}..{middle}", **elsewhere)
        after = folded(self.recorded, "--time", f"{middle}..{last}", **elsewhere)
        self.assertEqual(before + after, self.count(lambda row: True))
        self.assertLessEqual(
            sum(before.values()), sum(int(row["time_us"]) < 1e6 for row in self.samples)
        )

    def test_each_grouping_splits_the_histogram_as_the_samples_say(self):
        for by, label in (
            ("comm", lambda row: row["comm"]),
            ("cpu", lambda row: f"cpu{row['cpu']}"),
            ("function", lambda row: row["frames"][-1]),
        ):
            wanted = Counter()
            for row in self.samples:
                for group in (label(row), "all"):
                    wanted[group, *(("800", "900") if row["cpu"] == "0" else ("1400", "1500"))] += 1
            bars = Counter()
            for bar in rows(self.recorded, "--hist", "cpufreq", "--by", by, "--slot", 100):
                bars[bar["group"], bar["low"], bar["high"]] += int(bar["count"])
            self.assertEqual(bars, wanted)

    def test_the_text_histogram_has_the_layout_of_bcc(self):
        count = sum(
            row["comm"] == "video" and row["cpu"] == self.video_cpu() for row in self.samples
        )
        text = rep(
            self.recorded, "--hist", "cpufreq", "--comm", "video", "--cpu", self.video_cpu()
        ).stdout
        bar = f"        {800 if self.video_cpu() == '0' else 1400:<10} : {count:<8} |{'*' * 40}|"
        titles = [f"     {name:<13} : count     distribution" for name in ("video", "all")]
        self.assertEqual(text.split("\n")[1:], ["", titles[0], bar, "", "", titles[1], bar, ""])

    def video_cpu(self):
        return next(row["cpu"] for row in self.samples if row["comm"] == "video")

    def test_only_text_is_trimmed_by_default_and_it_says_so(self):
        everything = len(rows(self.recorded, "--top"))
        text = rep(self.recorded, "--top").stdout.splitlines()
        left_out = int(re.fullmatch(r"\((\d+) more functions under 0.5%.*", text[-1])[1])
        self.assertEqual(len(text) - 2 + left_out, everything)
        self.assertEqual(
            len(rep(self.recorded, "--top", "--min-percent", 0).stdout.splitlines()), everything + 1
        )
        self.assertEqual(
            rows(self.recorded, "--top", "--limit", 3), rows(self.recorded, "--top")[:3]
        )

    def test_text_fits_a_terminal_and_has_colour_only_there(self):
        for view in HEADERS:
            for columns in (44, 80):
                with self.subTest(view=view, columns=columns):
                    shown = on_terminal(self.recorded, *view, columns=columns)
                    self.assertNotIn("\x1b", rep(self.recorded, *view).stdout)
                    # lperf's layout is for programs too, and is never cut.
                    if "--raw" not in view:
                        self.assertIn("\x1b[", shown)
                        plain = re.sub("\x1b\\[[0-9;]*m", "", shown)
                        self.assertLessEqual(max(map(len, plain.splitlines())), columns)

    def test_the_extension_picks_the_format_and_a_trace_is_never_overwritten(self):
        for form in ("csv", "xml", "json"):
            rep(self.recorded, "--top", "-o", self.folder / f"top.{form.upper()}")
            wanted = rep(self.recorded, "--top", "--format", form).stdout
            self.assertEqual((self.folder / f"top.{form.upper()}").read_text(), wanted)
        self.assertIn("so it gets text", rep(self.recorded, "-o", self.folder / "x.svg").stderr)
        self.assertIn("is a trace", rep(self.recorded, "-o", self.recorded, status=2).stderr)
        rep(self.folder / "missing.trc", "-o", self.folder / "top.CSV", status=1)
        self.assertTrue((self.folder / "top.CSV").read_text())

    def test_a_filter_that_matches_nothing_says_so(self):
        for options in (
            ("--tid", 1),
            ("--comm", "nobody"),
            ("--time", "900.."),
            ("--event", "cycles"),
        ):
            self.assertIn("nothing matches", rep(self.recorded, "--top", *options).stderr)

    def test_a_wrong_command_line_gets_one_line_that_names_the_cause(self):
        for options, cause in (
            (("--stack-z",), "did you mean --stacks"),
            (("--top", "--threads"), "one view at a time"),
            (("--hist", "speed"), "cpufreq, offcpu, runqlat"),
            (("--hist",), "needs a value"),
            (("--info", "--tid", 1), "--tid does not apply to --info"),
            (("--readings", "--focus", "x"), "does not apply"),
            (("--top", "--callers"), "only to --stacks"),
            (("--folded", "--format", "csv"), "format of its own"),
            (("--time", "5..2"), "ends before it starts"),
            (("--focus", "("), "not a regular expression"),
            (("—top",), "typographic dash"),
        ):
            self.assertRegex(rep(self.recorded, *options, status=2).stderr, f"^rep: .*{cause}.*\n$")
        self.assertRegex(rep(__file__, status=1).stderr, "^rep: cannot read .*not a trace.*\n$")


class ScriptedViews(support.TestCase):
    def test_a_raw_tree_that_ends_with_a_piece_is_still_set_apart_from_the_next(self):
        trace = Trace().run("main", 1, thread="light")
        for number in range(4095):
            trace.run(f"main;f{number}", 1, thread="heavy")
        trees = rep(trace.write(self.trace), "--stacks", "--raw").stdout.split("\n\n")
        self.assertEqual([len(tree.splitlines()) for tree in trees], [1 + 4096, 1 + 1])

    def test_a_list_that_ends_in_a_comma_does_not_swallow_the_trace(self):
        Trace().run("wrong", 1).write(self.trace)
        Trace().run("right", 1).write(self.folder / "new")
        stacks = folded("--comm", "main,", "new", cwd=self.folder)
        self.assertEqual(stacks, {("main", "right"): 1})

    def test_a_report_that_fails_halfway_leaves_the_earlier_one(self):
        Trace().run("main", 5000).write(self.trace)
        report = self.folder / "out.csv"
        report.write_text("earlier")
        rep(self.trace, self.folder / "absent.trc", "--samples", "-o", report, status=1)
        self.assertEqual(report.read_text(), "earlier")
        rep(self.trace, "--samples", "-o", report)
        self.assertEqual(report.read_text(), rep(self.trace, "--samples", "--format", "csv").stdout)

    def test_a_thread_with_much_time_and_few_samples_is_not_trimmed(self):
        trace = Trace().run("main", 1000, "user").run("main", 1, "system").run("main", 1, "idle")
        trace.usage("user", 1000, 0).usage("system", 5000, 0).usage("idle", 1, 0)
        text = rep(trace.write(self.trace), "--threads").stdout
        self.assertEqual(("system" in text, "idle" in text), (True, False))

    def test_an_empty_result_is_explained(self):
        Trace().run("main", 1).wait("main", 5).write(self.trace)
        self.assertIn("no such waits", rep(self.trace, "--hist", "runqlat").stderr)
        self.assertIn("no readings", rep(self.trace, "--readings").stderr)
