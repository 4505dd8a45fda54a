"""The real `go tool pprof` and the real speedscope open our exports, and agree with `--top`."""

import base64
import json
import re
from collections import Counter

import support
from browser import Browser
from scripted_trace import Trace
from support import rep, rows, workload

SPEEDSCOPE = support.BUILD / "npm/node_modules/speedscope/dist/release/index.html"
ODD_NAME = 'std::map<a, b>::operator"x"(é)'


class Exports(support.TestCase):
    def top(self, *options):
        return {
            row["function"]: (int(row["self"]), int(row["total"]))
            for row in rows(self.trace, "--top", *options)
        }

    def pprof(self, *options, export=()):
        support.require_program("go")
        profile = self.folder / "run.pb.gz"
        rep(self.trace, "-o", profile, *export)
        result = support.run("go", "tool", "pprof", "-nodefraction=0", *options, profile)
        self.assertEqual(result.stderr, "")
        return result.stdout

    def pprof_top(self, *options, **export):
        table = self.pprof("-top", "-sample_index=0", *options, **export)
        lines = re.findall(r"^ *(\d+)(?:us)? +\S+% +\S+% +(\d+)(?:us)? +\S+% +(.*)$", table, re.M)
        return {name: (int(own), int(total)) for own, total, name in lines}

    def test_pprof_has_the_totals_of_top_and_thread_labels(self):
        self.record(workload("shares.c"), 300)
        for theirs, ours in [((), ()), (("-tagfocus=thread=audio",), ("--comm", "audio"))]:
            shown, top = self.pprof_top(*theirs), rows(self.trace, "--top", *ours)
            self.assertEqual(
                sum(own for own, _ in shown.values()), sum(int(row["self"]) for row in top)
            )
            # pprof joins the functions that have one name, such as libc's and the vDSO's.
            names = Counter(row["function"] for row in top)
            self.assertEqual(set(shown), set(names))
            for name, weights in self.top(*ours).items():
                if names[name] == 1:
                    self.assertEqual(shown[name], weights, name)

    def test_pprof_gets_time_recursion_and_odd_names_right(self):
        Trace(period_us=2000).run("main;f;f", 30).run(f"main;{ODD_NAME}", 20).write(self.trace)
        self.assertEqual(self.pprof_top(), self.top())
        self.assertIn("Total samples = 100ms", self.pprof("-top"))
        part = self.pprof("-top", export=("--time", "0.02..0.06"))
        self.assertRegex(part, r"Duration: 40ms, Total samples = 40ms \( *100%\)")

    def test_waits_are_exported_in_microseconds(self):
        Trace().run("main", 3).wait("main;sleep", 5000).write(self.trace)
        wall = ("--show", "wall")
        self.assertEqual(self.pprof_top("-unit=us", export=wall), self.top(*wall))
        (profile,) = json.loads(rep(self.trace, "--format", "speedscope", *wall).stdout)["profiles"]
        self.assertEqual((profile["unit"], profile["weights"]), ("microseconds", [3000, 5000]))

    def test_speedscope_has_a_profile_for_each_thread_in_time_order(self):
        trace = Trace().run("a", 2, "one").run("b", 9, "two").run("a;c", 3, "one")
        rep(trace.run("a", 1, "one").write(self.trace), "-o", self.folder / "x.speedscope.json")
        export = json.loads((self.folder / "x.speedscope.json").read_text())
        names = [frame["name"] for frame in export["shared"]["frames"]]
        self.assertEqual(
            [profile["name"] for profile in export["profiles"]], ["two-101", "one-100"]
        )
        one = export["profiles"][1]
        self.assertEqual(
            [[names[i] for i in s] for s in one["samples"]], [["a"], ["a", "c"], ["a"]]
        )
        self.assertEqual(one["weights"], [2, 3, 1])

    def test_speedscope_has_the_totals_of_top(self):
        self.record(workload("shares.c"), 300)
        export = rep(self.trace, "--format", "speedscope", "--by", "all").stdout
        # This is how speedscope's own command hands a file to its page.
        loader = self.folder / "load.js"
        encoded = base64.b64encode(export.encode()).decode()
        loader.write_text(f"speedscope.loadFileFromBase64('run.speedscope.json', '{encoded}')")
        flags = ["--enable-unsafe-swiftshader"]
        browser = self.enterContext(Browser(height=2000, flags=flags))
        url = f"{SPEEDSCOPE.as_uri()}#localProfilePath={loader}"
        browser.open(url, "document.body?.innerText.includes('Sandwich')")
        browser.press("3")
        cells = support.wait_until(lambda: browser.texts("tr td"), "speedscope lists functions")
        shown = Counter(
            (name, int(own.split()[0]), int(total.split()[0]))
            for total, own, name in zip(cells[::3], cells[1::3], cells[2::3])
        )
        wanted = Counter(
            (row["function"], int(row["self"]), int(row["total"]))
            for row in rows(self.trace, "--top")
        )
        self.assertEqual(shown - wanted, Counter())
        self.assertGreaterEqual(shown.total(), min(wanted.total(), 40))

    def test_export_is_a_view_of_its_own(self):
        Trace().run("main", 1).write(self.trace)
        refusal = rep(self.trace, "--threads", "--format", "pprof", status=2).stderr
        self.assertIn("leave out --threads", refusal)
