"""`rep --time`, on traces whose every figure is known."""

import support
from scripted_trace import Trace
from support import folded, rep, rows

HOUR_US = 3600 * 10**6


class TimeRanges(support.TestCase):
    def hourly(self, start, hours):
        """A sample at the start of each hour, in a function that is named after it."""
        trace = Trace(period_us=HOUR_US).start_at(start)
        for hour in range(start, start + hours):
            trace.run(f"h{hour}", 1)
        return trace.write(self.folder / f"{start}.trc")

    def hours(self, *arguments):
        return sorted(int(stack[-1][1:]) for stack in folded(*arguments))

    def test_times_of_day_before_the_start_are_not_taken_as_tomorrow(self):
        trace = self.hourly(14, 3)
        for times, expected in (
            ("7:00..15:30", [14, 15]),
            ("0:30..23:00", [14, 15, 16]),
            ("7:00..", [14, 15, 16]),
            ("..7:00", []),
            ("7:00..8:00", []),
        ):
            self.assertEqual(self.hours(trace, "--time", times), expected, times)

    def test_a_time_of_day_chooses_among_merged_traces(self):
        traces = self.hourly(9, 2), self.hourly(16, 2)
        self.assertEqual(self.hours(*traces, "--time", "..9:30"), [9])

    def test_a_long_recording_is_reached_to_its_end_and_nothing_is_guessed(self):
        trace = self.hourly(14, 23)
        self.assertEqual(self.hours(trace, "--time", "23:30..1:30"), [24, 25])
        self.assertEqual(self.hours(trace, "--time", "10:30..11:30"), [35])
        self.assertIn("give both ends", rep(trace, "--time", "10:30..", status=1).stderr)

    def test_levels_that_were_set_before_the_range_hold_within_it(self):
        trace = Trace().level("cpu0", "max_frequency", 3000).level("cpu0", "frequency_cap", 300)
        trace.run("main", 500, mhz=300).end_block().run("main", 100, mhz=300)
        trace.level("cpu0", "frequency_cap", 600).run("main", 100, mhz=600).end_block()
        trace.run("main", 1300, mhz=600).level("cpu0", "frequency_cap", 900)
        trace.run("main", 100, mhz=600).write(self.trace)
        readings = rows(self.trace, "--readings", "--time", "1..")
        self.assertEqual(
            [(row["time_us"], row["value"]) for row in readings],
            [("1000000", "3000"), ("1000000", "600"), ("2000000", "900")],
        )
        self.assertIn("as low as 600 MHz", rep(self.trace, "--time", "1..").stdout)
        self.assertEqual(rows(self.trace, "--readings", "--time", "5.."), [])

    def test_a_wait_that_outlasts_the_range_counts_once(self):
        trace = Trace()
        for part in range(5):
            trace.wait("main;hang", 10**6, goes_on=part < 4)
        waits = (trace.write(self.trace), "--show", "off", "--unweighted", "--time")
        for times in ("1..2", "0.5..2.5", "3.5..", "0..5"):
            self.assertEqual(folded(*waits, times), {("main", "main", "hang"): 1}, times)
