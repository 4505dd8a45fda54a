"""`rep new.trc --diff old.trc`, and merging traces."""

import support
from scripted_trace import COUNT, Trace
from support import folded, info, rep, rows, workload

COLUMNS = "base_ms new_ms delta_ms base_pct new_pct significant function module".split()
# Time in the kernel really does differ between runs on a busy machine.
USER_TIME = ("-e", "cpu-clock:u")


def marked(changes):
    return {change["function"] for change in changes if change["significant"] == "yes"}


class Diff(support.TestCase):
    def pair(self, old, new):
        return new.write(self.trace), "--diff", old.write(self.folder / "old.trc")

    def random_pair(self, old, new, seed=0):
        return self.pair(Trace().run_randomly(old, seed), Trace().run_randomly(new, seed + 1))

    def record_pair(self, old_ms, new_ms):
        """Of two builds, under two names."""
        old = self.record(*USER_TIME, "-F", 4000, workload("phases.c", "-no-pie"), *old_ms)
        old = old.rename(self.folder / "old.trc")
        return self.record(*USER_TIME, "-F", 3000, workload("phases.c"), *new_ms), "--diff", old

    @support.compares_times
    def test_function_made_a_fifth_slower_heads_the_diff(self):
        pair = self.record_pair((600, 500, 400), (600, 600, 400))
        changes = rows(*pair)
        self.assertEqual(list(changes[0]), COLUMNS)
        self.assertEqual((changes[0]["function"], marked(changes)), ("lay_out", {"lay_out"}))
        self.assertAlmostEqual(float(changes[0]["delta_ms"]), 100, delta=30)

    @support.compares_times
    def test_program_made_a_fifth_slower_throughout_shows_as_that(self):
        pair = self.record_pair((500, 500, 500), (600, 600, 600))
        self.assertEqual(marked(rows(*pair)), {"parse", "lay_out", "paint"})
        self.assertRegex(rep(*pair).stdout, r"\+(1[6-9]|2[0-4])\.\d%, beyond noise.*throughout")

    @support.compares_times
    def test_two_runs_of_one_program_show_nothing_beyond_noise(self):
        pair = self.record_pair((300, 200, 100), (300, 200, 100))
        self.assertEqual(marked(rows(*pair)), set())
        self.assertIn("within noise. No function changed", rep(*pair).stdout)

    def test_chance_marks_none_of_a_thousand_functions(self):
        program = {f"main;f{i}": 10 + i % 40 for i in range(1000)}
        changes = rows(*self.random_pair(program, program))
        self.assertGreater(len(changes), 990)
        self.assertEqual(marked(changes), set())

    def test_a_coarser_rate_that_misses_a_small_function_is_chance(self):
        """30 ms are three samples at 100 Hz, and none in one run of twenty."""
        fine = Trace().run("main", 1000).run("small", 30).run("gone", 300)
        coarse = Trace(period_us=10000).run("main", 100)
        self.assertEqual(marked(rows(*self.pair(fine, coarse))), {"gone"})
        self.assertEqual(marked(rows(*self.pair(coarse, fine))), {"gone"})

    def test_lines_that_an_edit_has_moved_are_no_change(self):
        source = (support.WORKLOADS / "phases.c").read_text()
        for name, moved in ("old", 0), ("new", 50):
            (self.folder / "phases.c").write_text("\n" * moved + source)
            build = ("gcc", "-O2", "-g", f"-I{support.WORKLOADS}", "phases.c", "-o", name)
            support.run(*build, cwd=self.folder)
            self.record(self.folder / name, 50, 50, 50).rename(self.folder / f"{name}.trc")

        def stacks_in_both(base):
            changes = rows("new.trc", "--diff", base, "--lines", "--stacks", cwd=self.folder)
            return "\n".join(
                c["stack"] for c in changes if "0.0" not in (c["base_ms"], c["new_ms"])
            )

        self.assertRegex(stacks_in_both("old.trc"), "(?m)main;paint;spin_ms$")
        self.assertRegex(stacks_in_both("new.trc"), r"paint \(phases.c:66\);spin_ms \(")

    def test_few_percent_between_long_runs_is_noise(self):
        pair = self.pair(Trace().run("main", 40000), Trace().run("main", 41600))
        self.assertEqual(marked(rows(*pair)), set())

    def test_one_dominant_function_is_not_called_throughout(self):
        old = Trace().run("big", 5000).run("small", 100)
        new = Trace().run("big", 6000).run("small", 100)
        self.assertIn("1 of 2 functions changed", rep(*self.pair(old, new)).stdout)

    def test_time_is_compared_whatever_the_rates(self):
        (change,) = rows(*self.pair(Trace(period_us=250).run("f", 400), Trace().run("f", 300)))
        self.assertEqual([change[name] for name in COLUMNS[:3]], ["100.0", "300.0", "200.0"])

    def test_names_match_across_suffixes_and_renamed_modules(self):
        old = Trace(program="app-old", build="aa")
        new = Trace(program="app-new", build="bb")
        for before, after in [
            ("main;f.constprop.0.isra.0", "main;f.lto_priv.3"),
            ("main;g;g.part.0", "main;g"),
            ("main;h.cold", "main;h.llvm.123456"),
            ("main;ns::k [clone .isra.0]", "main;ns::k"),
            ("main;m::n::h0123456789abcdef", "main;m::n::hfedcba9876543210"),
            ("main;inflate@libz.so.1.2", "main;inflate@libz.so.1.3"),
            ("main;4096", "main;8192"),
        ]:
            old.run(before, 10)
            new.run(after, 10)
        changes = rows(*self.pair(old, new), "--stacks")
        self.assertEqual(
            {change["stack"]: change["delta_ms"] for change in changes},
            {f"main;{name}": "0.0" for name in "f g h ns::k m::n inflate [unnamed]".split()},
        )

    def test_equal_names_in_two_modules_and_addresses_in_one_build_stay_apart(self):
        def trace(first):
            return Trace().run("f@a", first).run("f@b", 5).run("16@a", first).run("32@a", 5)

        changes = rows(*self.pair(trace(1), trace(9)))
        self.assertEqual(
            {(change["function"], change["module"]): change["delta_ms"] for change in changes},
            {("f", "a"): "8.0", ("f", "b"): "0.0", ("a+0x10", "a"): "8.0", ("a+0x20", "a"): "0.0"},
        )

    def test_modules_that_are_gone_are_not_blamed_on_one_of_them(self):
        old = Trace().run("16@xz", 5).run("16@gzip", 3).run("f@xz", 1).run("f@gzip", 1)
        changes = rows(*self.pair(old, Trace().run("main", 1)))
        self.assertEqual(
            [(change["function"], change["module"], change["delta_ms"]) for change in changes[:3]],
            [
                ("[unnamed]", "xz", "-5.0"),
                ("[unnamed]", "gzip", "-3.0"),
                ("f", "[several]", "-2.0"),
            ],
        )

    def test_each_of_20000_modules_meets_its_twin(self):
        old, new = Trace(), Trace()
        for number in range(20000):
            old.run(f"16@lib-{number}.so", 1)
            new.run(f"16@lib-{number}.so", 1 + (number == 777))
        changes = rows(*self.pair(old, new))
        self.assertEqual(len(changes), 20000)
        changed = [change["module"] for change in changes if change["delta_ms"] != "0.0"]
        self.assertEqual(changed, ["lib-777.so"])

    def test_stacks_tell_which_caller_got_slower(self):
        old = Trace().run("a;copy", 500).run("b;copy", 500).run("gone", 7)
        pair = self.pair(old, Trace().run("b;copy", 900).run("a;copy", 500))
        first = rows(*pair, "--stacks")[0]
        self.assertEqual((first["stack"], first["significant"]), ("b;copy", "yes"))
        self.assertEqual(
            sorted(rep(*pair, "--folded").stdout.splitlines()),
            ["main;a;copy 500 500", "main;b;copy 500 900", "main;gone 7 0"],
        )

    def test_filters_apply_to_both_traces(self):
        old = Trace().run("x", 5).run("a;f", 10).run("b;g", 20)
        changes = rows(*self.pair(old, Trace().run("b;g", 30).run("a;f", 40)), "--focus", "^b$")
        self.assertEqual([(c["function"], c["delta_ms"]) for c in changes], [("g", "10.0")])

    def test_one_long_wait_that_grew_is_significant(self):
        old = Trace().run("main", 100).wait("main;sleep", 1_000_000)
        new = Trace().run("main", 100).wait("main;sleep", 1_500_000)
        first = rows(*self.pair(old, new), "--show", "wall")[0]
        self.assertEqual((marked([first]), first["delta_ms"]), ({"sleep"}, "500.0"))

    def test_many_short_waits_elsewhere_do_not_hide_a_change(self):
        old = Trace().wait("main;disk", 200_000)
        for _ in range(100_000):
            old.wait("main;lock", 20)
        changes = rows(*self.pair(old, Trace().wait("main;disk", 100_000)), "--show", "off")
        self.assertEqual(marked(changes), {"disk", "lock"})

    def test_counters_are_compared(self):
        old = Trace().pass_time(1000).count("cycles", 10**6).count("instructions", 10**6)
        new = Trace().pass_time(1000).count("instructions", 1010000).count("cycles", 1500000)
        changes = rows(*self.pair(old.count("branches", 5), new), "--counters")
        self.assertEqual(
            [(row["event"], row["delta"], row["significant"]) for row in changes],
            [("cycles", "500000", "yes"), ("instructions", "10000", "no"), ("branches", "", "")],
        )

    def test_counters_of_processes_are_matched_by_name_over_several_runs(self):
        def runs(pids, faults):
            traces = [Trace().pass_time(1000).count("faults", faults, f"app-{pid}") for pid in pids]
            return b"".join(trace.write(self.trace).read_bytes() for trace in traces)

        (self.folder / "old.trc").write_bytes(runs((7, 7), 500))
        self.trace.write_bytes(runs((7, 8), 600))
        (change,) = rows(self.trace, "--diff", self.folder / "old.trc", "--counters")
        self.assertEqual((change["base"], change["new"], change["scope"]), ("1000", "1200", "app"))

    def test_a_stray_sample_in_the_old_binary_does_not_part_it_from_the_new(self):
        new = Trace().run("work@app-2", 1000).run("work@app-1", 1)
        self.assertEqual(marked(rows(*self.pair(Trace().run("work@app-1", 1000), new))), set())

    def test_numbers_of_samples_are_compared_only_if_they_were_taken_alike(self):
        cycles = Trace(event="cycles", kind=COUNT).run("main", 5)
        every_tenth = Trace(event="cycles", kind=COUNT, period_us=0).run("main", 5)
        every_one = Trace(event="cycles", kind=COUNT, period_us=0).run("main", 50)
        every_tenth.fact("period", 10)
        every_one.fact("period", 1)
        for old, new, cause in (
            (every_one, every_tenth, "two rates"),
            (Trace(event="faults", kind=COUNT).run("main", 5), cycles, "faults with cycles"),
            (Trace(period_us=100).run("main", 5), Trace().run("main", 5), "two rates"),
        ):
            self.assertIn(cause, rep(*self.pair(old, new), "--unweighted", status=1).stderr)

    def test_the_verdict_says_what_makes_it_doubtful(self):
        old, new = Trace().run("main", 5).end_block().run("main", 5), Trace().run("main", 10)
        old.fact("kernel_sampled", "no")
        new.fact("kernel_sampled", "yes")
        pair = self.pair(old, new)
        self.assertRegex(rep(*pair).stdout, "only one .* has time in the kernel")
        pair[2].write_bytes(pair[2].read_bytes()[:-5])
        self.assertIn("the base is incomplete", rep(*pair).stdout)

    def test_a_base_with_many_skipped_samples_is_incomplete(self):
        for skipped, is_said in (5, False), (50, True):
            pair = self.pair(Trace().run("main", 1000).skip(skipped), Trace().run("main", 1000))
            self.assertEqual("the base is incomplete" in rep(*pair).stdout, is_said)

    def test_what_cannot_be_compared_is_refused(self):
        faults = Trace(event="page-faults", kind=COUNT).run("main", 5)
        pair = self.pair(faults, Trace().run("main", 5))
        self.assertIn("cannot compare page-faults", rep(*pair, status=1).stderr)
        self.assertIn("applies only to", rep(*pair, "--threads", status=2).stderr)
        self.assertIn("has no samples", rep(*pair, "--comm", "absent", status=1).stderr)
        self.assertIn("absent.trc", rep(self.trace, "--diff", "absent.trc", status=1).stderr)


class Merge(support.TestCase):
    def test_traces_are_added_up_and_rep_says_so(self):
        first = Trace().run("main;a", 30).run("main;b", 10).write(self.folder / "1.trc")
        second = Trace(period_us=500).run("main;b", 40).write(self.folder / "2.trc")
        self.assertEqual(
            folded(first, second), {("main", "main", "a"): 30, ("main", "main", "b"): 30}
        )
        self.assertEqual(info(first, second)["duration_s"], "0.060")
        self.assertRegex(rep(first, second).stderr, "merged 2 traces.*rates differ")

    def merged(self, first, second):
        return first.write(self.folder / "1.trc"), second.write(self.folder / "2.trc")

    def test_threads_that_take_turns_keep_their_shares_at_another_rate(self):
        fast = Trace(period_us=500)
        for number in range(1000):
            fast.run("steady", 1, "a").run("steady", 1, "b")
            fast.run(f"f{number}", 1, "c").run(f"f{number}", 1, "d")
        traces = self.merged(Trace().run("main", 10), fast)
        threads = {row["comm"]: int(row["samples"]) for row in rows(*traces, "--threads")}
        self.assertEqual((threads["a"], threads["b"]), (500, 500))
        for comm in "cd":
            self.assertAlmostEqual(threads[comm], 500, delta=10)
        self.assertAlmostEqual(int(rows(*traces, "--modules")[0]["samples"]), 2010, delta=20)

    def test_a_metric_whose_events_cover_different_times_is_unknown(self):
        both = Trace().pass_time(1000).count("instructions", 1000).count("cycles", 1000)
        traces = self.merged(both, Trace().pass_time(1000).count("instructions", 1000))
        self.assertEqual(rows(*traces, "--counters")[0]["metric"], "n/a")

    def test_wall_time_needs_the_waits_of_every_trace(self):
        traces = self.merged(Trace().run("main", 1).wait("main", 9), Trace().run("main", 1))
        self.assertIn("each of the merged", rep(*traces, "--show", "wall", status=1).stderr)
        self.assertIn("only 1 of the merged traces", rep(*traces, "--show", "off").stderr)
