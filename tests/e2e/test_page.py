"""`rep -o run.html`, used in headless Chromium as a person would use it."""

import random

import support
from browser import Browser
from scripted_trace import COUNT, RUNNABLE, Trace
from support import rep, rows, workload

HOSTILE = "</script><script>document.title='owned'</script><img src=x onerror=alert(1)>"


def player():
    """A second of video at a high clock, and then a second of audio at a low one."""
    trace = Trace().level("cpu0", "frequency", 3000)
    trace.run("main;decode;copy", 600, "video", mhz=3000).run("main;decode", 400, "video", mhz=3000)
    trace.level("cpu0", "frequency", 1000)
    trace.run("main;mix;mix", 700, "audio", mhz=1000).run("main;mix;copy", 300, "audio", mhz=1000)
    return trace.count("instructions", 4 * 10**9)


class Page(support.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.browser = cls.enterClassContext(Browser())

    def tearDown(self):
        self.assertEqual(self.browser.problems, [])

    def show(self, trace, *options):
        self.page = self.folder / "run.html"
        rep(
            trace.write(self.trace) if isinstance(trace, Trace) else trace,
            "-o",
            self.page,
            *options,
        )
        self.browser.open_report(self.page)
        return self.browser

    def top(self):
        """Self and total, by function."""
        cells = self.browser.texts("#top td")
        return {cells[i + 4]: (cells[i], cells[i + 2]) for i in range(0, len(cells), 6)}

    def share_of_width(self, function):
        return self.browser.box(".frame", function)["width"] / self.browser.box("#flame")["width"]

    def test_shares_are_those_of_top_for_a_real_recording(self):
        browser = self.show(self.record(workload("shares.c"), 400))
        top = rows(self.trace, "--top")
        whole = sum(int(row["self"]) for row in top)
        cells = browser.texts("#top td")
        for index, row in enumerate(top[:3]):
            self.assertEqual(cells[6 * index + 4], row["function"])
            for shown, column in ((cells[6 * index + 1], "self"), (cells[6 * index + 3], "total")):
                self.assertAlmostEqual(
                    float(shown[:-1]), 100 * int(row[column]) / whole, delta=0.06
                )
        self.assertIn("kernel", browser.texts("#facts dt"))

    def test_nothing_is_loaded_but_the_file(self):
        browser = self.show(player())
        self.assertEqual([u for u in browser.requests if u[:5] != "blob:"], [self.page.as_uri()])

    def test_recursive_function_counts_once_in_its_total(self):
        self.show(player())
        self.assertEqual(self.top()["mix"], ("700 ms", "1,000 ms"))

    def test_dragging_over_a_time_refilters_everything(self):
        browser = self.show(player())
        self.assertEqual(len(browser.texts(".histogram .faint")), 2)
        browser.drag("#threads canvas", 0.9, 0.6)
        self.assertAlmostEqual(browser.evaluate("byId('from').valueAsNumber"), 1.2, delta=0.01)
        self.assertEqual(set(self.top()), {"main", "mix", "copy"})
        self.assertAlmostEqual(self.share_of_width("copy"), 1 / 6, delta=0.01)
        self.assertEqual(browser.texts(".histogram .faint"), ["1000 – 1200 MHz"])
        self.assertEqual(browser.texts("#curves small"), ["mean 1,000 MHz", "mean 2B/s"])
        browser.click("#reset")
        self.assertEqual(self.top()["main"], ("0 ms", "2,000 ms"))

    def test_clicking_a_thread_chooses_it(self):
        browser = self.show(player())
        browser.click("#threads button", "video")
        self.assertEqual(browser.text("#selected"), "1,000 ms in 1 thread")
        self.assertEqual(self.top()["copy"], ("600 ms", "600 ms"))

    def test_flame_graph_zooms_inverts_and_searches(self):
        browser = self.show(player())
        self.assertAlmostEqual(self.share_of_width("decode"), 0.5, places=2)
        browser.click(".frame", "decode")
        self.assertAlmostEqual(self.share_of_width("copy"), 0.6, places=2)
        browser.click("#invert")
        self.assertAlmostEqual(self.share_of_width("copy"), 0.45, places=2)
        browser.click(".frame", "copy")
        self.assertAlmostEqual(self.share_of_width("mix"), 1 / 3, places=2)
        browser.click("#search")
        browser.press(*"MIX|zz")
        self.assertEqual(browser.text("#matched"), "50.0% matched")
        self.assertEqual(browser.texts(".frame.match"), ["mix"])
        browser.press("(")
        self.assertEqual(browser.text("#matched"), "0.0% matched")
        browser.click("#top button", "copy")
        self.assertEqual(browser.text("#matched"), "45.0% matched")

    def test_keyboard_alone_chooses_a_time_and_zooms(self):
        browser = self.show(player())
        browser.press("Tab", "Tab", *"0.3", "Tab", "1", "Enter")
        self.assertEqual(browser.text("#selected"), "700 ms in all threads")
        for _ in range(12):
            if browser.evaluate("document.activeElement.id") != "flame":
                browser.press("Tab")
        browser.press("ArrowDown", "ArrowDown", "ArrowDown", "Enter")
        self.assertEqual(browser.text("#detail"), "copy · app · 300 ms (42.9%)")
        self.assertAlmostEqual(self.share_of_width("copy"), 1, places=2)
        browser.press("Backspace", "Escape", "i", "/", *"mix")
        self.assertAlmostEqual(self.share_of_width("copy"), 0.45, places=2)
        self.assertEqual(browser.text("#matched"), "50.0% matched")

    def test_theme_follows_the_system_and_the_button(self):
        def brightness():
            colour = self.browser.evaluate("getComputedStyle(document.body).backgroundColor")
            return int(colour[4:].split(",")[0])

        self.browser.prefer("dark")
        self.addCleanup(self.browser.prefer, "light")
        self.show(player())
        self.assertLess(brightness(), 50)
        self.browser.click("#theme")
        self.assertGreater(brightness(), 200)

    def test_names_like_script_tags_stay_text(self):
        trace = Trace().level(HOSTILE, HOSTILE, 5, HOSTILE)
        trace.fact("target", HOSTILE)
        trace.run(f"main;{HOSTILE}@<b>", 100, HOSTILE).usage(HOSTILE, 100, 900)
        browser = self.show(trace, "--diff", Trace().run("main", 9).write(self.folder / "<i>.trc"))
        for place in ("#title", "#findings", "#threads", "#curves", "#flame", "#top", "#changes"):
            self.assertIn(HOSTILE, browser.text(place))
        self.assertEqual(browser.evaluate("document.title"), HOSTILE)
        self.assertEqual(len(browser.texts("script, img, b, i")), 2)

    def test_diff_colours_frames_by_their_change(self):
        def redness(function):
            style = f"getComputedStyle({browser.find('.frame', function)}).backgroundColor"
            red, _, blue = map(float, browser.evaluate(style)[:-1].split()[1:])
            return red - blue

        old = Trace(period_us=500).run("grew", 1000).run("shrank", 2000).run("kept", 1000)
        new = Trace().run("grew", 1000).run("shrank", 500).run("kept", 500)
        browser = self.show(new, "--diff", old.write(self.folder / "old.trc"))
        self.assertGreater(redness("grew"), 0.3)
        self.assertLess(redness("shrank"), -0.3)
        self.assertAlmostEqual(redness("kept"), 0, delta=0.05)
        browser.click(".frame", "grew")
        self.assertIn("+500 ms from 500 ms", browser.text("#detail"))
        self.assertEqual(sorted(browser.texts("#changes strong")), ["faster", "slower"])

    def test_waits_are_shown_apart_and_clipped_to_the_range(self):
        trace = Trace().run("main;work", 300).wait("main;sleep", 200_000, goes_on=True)
        browser = self.show(trace.wait("main;sleep", 400_000).wait("main", 100_000, kind=RUNNABLE))
        self.assertEqual(set(self.top()), {"main", "work"})
        self.assertEqual(
            browser.texts(".blocked span, .runnable span"),
            ["524 ms – 1,049 ms", "1", "65.5 ms – 131 ms", "1"],
        )
        browser.click("#shows button", "Off")
        self.assertEqual(self.top()["main"], ("0 ms", "700 ms"))
        browser.click("#shows button", "Wall")
        browser.press("Tab", "0", "Tab", *"0.4", "Enter")
        self.assertEqual((self.top()["work"][0], self.top()["sleep"][0]), ("300 ms", "100 ms"))

    def test_a_diff_of_waits_states_no_peak_of_cpus(self):
        trace = Trace().run("main", 9).run("main", 9, "other").wait("main", 5000)
        diff = ("--diff", trace.write(self.folder / "old.trc"))
        self.assertIn("peak ", self.show(trace, *diff).text("body"))
        self.assertNotIn("peak", self.show(trace, *diff, "--show", "off").text("body"))

    def test_page_says_that_it_is_filtered_or_of_a_cut_trace(self):
        self.assertEqual(self.show(Trace().run("main", 9)).texts("#findings li"), [])
        browser = self.show(player(), "--time", "0.5..1.25")
        self.assertIn("matched the filters", browser.text("#findings"))
        self.assertEqual(browser.text("#selected"), "750 ms in all threads")
        waits = Trace().run("main", 9).wait("main", 5000).wait("main", 7000, "other")
        self.assertIn("matched the filters", self.show(waits, "--comm", "main").text("#findings"))
        self.trace.write_bytes(self.trace.read_bytes() + self.trace.read_bytes()[:-5])
        self.assertIn("unfinished", self.show(self.trace).text("#findings"))

    def test_event_that_is_no_clock_is_shown_as_a_count(self):
        browser = self.show(Trace(event="page-faults", kind=COUNT).run("main", 10, weight=7))
        self.assertEqual(browser.text("#selected"), "70 page-faults in all threads")

    def test_trace_without_samples_still_has_its_readings(self):
        browser = self.show(Trace().pass_time(10**6).count("cycles", 5000))
        self.assertEqual(browser.texts("#curves small"), ["mean 5,000/s"])

    def test_a_counter_that_has_ended_is_unknown_from_then_on(self):
        trace = Trace().run("main", 1000).count("cycles", 5000).run("main", 3000)
        browser = self.show(trace)
        browser.drag("#threads canvas", 0.6, 0.9)
        self.assertEqual(browser.texts("#curves small"), ["unknown"])

    def test_an_event_that_is_left_out_is_named(self):
        faults = Trace(event="page-faults", kind=COUNT).run("main", 10)
        browser = self.show(Trace().run("main", 10), faults.write(self.folder / "faults.trc"))
        self.assertIn("leaves out page-faults", browser.text("#findings"))

    def test_too_many_stacks_are_folded_and_self_times_stay_exact(self):
        generator = random.Random(1)
        names = [f"f{i}" for i in range(200)]
        trace = Trace()
        for leaf in ["hot"] * 6000 + ["cold"] * 4000:
            trace.run(";".join(["main", *generator.choices(names, k=50), leaf]), 1)
        browser = self.show(trace)
        self.assertLess(self.page.stat().st_size, 5e6)
        self.assertEqual((self.top()["hot"][0], self.top()["cold"][0]), ("6,000 ms", "4,000 ms"))
        self.assertFalse(browser.evaluate("byId('folded').hidden"))
