"""Traces of earlier releases stay readable, and docs/format.md is enough to read a trace.

Beside each fixtures/traces/VERSION/NAME.trc is a folder NAME with its reports. A file's name there
is the view's options, with `_` for a space.
"""

import csv
from collections import Counter

import scale
import support
import trace_file
from support import rows, workload

KEPT = sorted(support.FIXTURES.glob("traces/*/*.trc"))


def frame_name(function):
    return function.name or f"{function.module['path'].split('/')[-1]}+{function.start:#x}"


class KeptTraces(support.TestCase):
    def test_each_gives_the_reports_that_it_always_has(self):
        reports = [(trace, report) for trace in KEPT for report in trace.with_suffix("").iterdir()]
        self.assertTrue(reports)
        for trace, report in reports:
            with self.subTest(report.name), report.open(newline="") as file:
                wanted = list(csv.DictReader(file))
                got = rows(trace, *f"--{report.stem}".split("_"))
                # Later releases may add columns, and rows to --info.
                got = [{column: row[column] for column in wanted[0]} for row in got]
                self.assertEqual(
                    [row for row in got if row in wanted or report.stem != "info"], wanted
                )

    def test_the_first_holds_every_kind_of_record_event_series_and_column(self):
        trace = trace_file.Trace(KEPT[0])
        self.assertEqual(set(trace.records), {name for name, _ in trace_file.RECORDS})
        self.assertEqual({sample.event["kind"] for sample in trace.samples}, {0, 1, 2, 3})
        self.assertEqual({reading.series["kind"] for reading in trace.readings}, {0, 1})
        self.assertEqual(
            len({tag for block in trace.blocks for tag in block.columns}), len(trace_file.COLUMNS)
        )
        self.assertGreater(
            sum(block.flags & trace_file.STARTS_SEGMENT for block in trace.blocks), 1
        )


class SecondReader(support.TestCase):
    def assert_readers_agree(self, path):
        trace = trace_file.Trace(path)
        samples = [sample for sample in trace.samples if sample.event["kind"] < 2]
        events = {sample.event["name"] for sample in samples}
        ours = Counter(
            (
                *map(
                    str, (max(sample.time_us - trace.start_us, 0), sample.thread["tid"], sample.cpu)
                ),
                *map(str, (sample.event["name"], sample.weight, sample.mhz or "", sample.end)),
                ";".join(map(frame_name, sample.functions)),
            )
            for sample in samples
        )
        columns = ("time_us", "tid", "cpu", "event", "weight", "mhz", "end")
        theirs = Counter(
            (*(row[column] for column in columns), row["stack"].removeprefix("[incomplete];"))
            for row in rows(path, "--samples")
            if row["event"] in events
        )
        self.assertGreater(ours.total(), 20)
        self.assertEqual((ours - theirs, theirs - ours), (Counter(), Counter()))
        self.assert_in_stated_order(trace)
        return trace

    def assert_in_stated_order(self, trace):
        latest = 0
        for sample in trace.samples:
            self.assertGreater(sample.time_us, latest - 1_000_000)
            latest = max(latest, sample.time_us)

    def test_on_the_kept_traces(self):
        for path in KEPT:
            self.assert_readers_agree(path)

    def test_on_a_fresh_recording_with_waits(self):
        self.assert_readers_agree(self.record("--off-cpu", "-F", 4000, workload("shares.c"), 500))

    def test_on_thousands_of_stacks(self):
        with scale.source(6000, 50, 3000) as source:
            support.run(*scale.import_command(self.trace), stdin=source.stdout)
        self.assert_readers_agree(self.trace)

    def test_on_readings(self):
        trace = trace_file.Trace(KEPT[0])
        ours = {
            (str(reading.time_us - trace.start_us), reading.series["scope"], reading.value)
            for reading in trace.readings
            if reading.series["name"] == "page-faults"
        }
        theirs = {
            (row["time_us"], row["scope"], int(row["value"]))
            for row in rows(KEPT[0], "--readings")
            if row["series"] == "page-faults"
        }
        self.assertTrue(ours)
        self.assertEqual(ours, theirs)

    def test_on_addresses(self):
        trace = trace_file.Trace(self.record(workload("shares.c"), 200))
        ours = Counter()
        for sample in trace.samples:
            ours[frame_name(sample.functions[-1]), sample.offsets[-1]] += 1
        theirs = Counter()
        for row in rows(self.trace, "--stacks", "--raw"):
            theirs[row["function"], int(row["offset"] or "0", 0)] += int(row["self"])
        self.assertEqual(ours, +theirs)
