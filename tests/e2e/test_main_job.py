"""`rec -t`, then per-thread stacks and the histogram of CPU frequency."""

import shutil
from collections import Counter

import support
from support import folded, info, rep, rows, workload

SHARES = {"video": 60, "audio": 30, "subtitles": 10}
WORK = {"video": "decode_frames", "audio": "mix_audio", "subtitles": "draw_subtitles"}
TOTAL_MS = 2000


class MainJob(support.TestCase):
    def record_three_of_four_threads(self):
        target = self.start(workload("shares.c"), TOTAL_MS, "wait")
        tids = dict(line.split() for line in iter(target.stdout.readline, "ready\n"))
        recorder = self.start_recording("-t", ",".join(tids[name] for name in SHARES), "-F", 2000)
        target.stdin.close()
        self.finish(recorder)
        return tids

    @support.compares_times
    def test_chosen_threads_get_their_shares_and_no_other_is_recorded(self):
        tids = self.record_three_of_four_threads()
        threads = rows(self.trace, "--threads")
        total = sum(int(row["samples"]) for row in threads)
        self.assertEqual(
            [(row["comm"], row["tid"]) for row in threads], [(name, tids[name]) for name in SHARES]
        )
        for row in threads:
            self.assertAlmostEqual(100 * int(row["samples"]) / total, SHARES[row["comm"]], delta=2)
            wanted_ms = TOTAL_MS * SHARES[row["comm"]] / 100
            self.assertAlmostEqual(float(row["cpu_ms"]), wanted_ms, delta=0.1 * wanted_ms)

        trees = rows(self.trace, "--stacks")
        for row in threads:
            tree = [node for node in trees if node["tid"] == row["tid"]]
            hottest = max(tree, key=lambda node: int(node["self"]))
            self.assertEqual(hottest["function"], WORK[row["comm"]])
            self.assertEqual(sum(int(node["self"]) for node in tree), int(row["samples"]))

    @support.compares_times
    def test_histogram_counts_every_sample_at_its_own_clock(self):
        self.record_three_of_four_threads()
        if info(self.trace)["cpufreq_source"] == "unknown":
            support.skip_as_expected("this machine has no source of CPU frequency")
        wanted = Counter()
        for sample in rows(self.trace, "--samples"):
            low = str(int(sample["mhz"]) // 200 * 200) if sample["mhz"] else ""
            wanted[sample["comm"], low] += 1
            wanted["all", low] += 1
        bars = rows(self.trace, "--hist", "cpufreq")
        self.assertEqual({(bar["group"], bar["low"]): int(bar["count"]) for bar in bars}, wanted)
        self.assertEqual(bars[-1]["group"], "all")
        self.assertLess(wanted["all", ""], 0.05 * int(info(self.trace)["samples"]))

    def test_report_is_the_same_after_the_binary_is_deleted(self):
        program = shutil.copy(workload("shares.c"), self.folder / "player")
        self.record(program, 300)
        before = [rep(self.trace, view).stdout for view in ("--stacks", "--top", "--samples")]
        program.unlink()
        moved = self.trace.rename(self.folder / "moved é.trc")
        self.assertEqual([rep(moved, v).stdout for v in ("--stacks", "--top", "--samples")], before)
        self.assertIn(("run_job", "decode_frames"), {stack[-2:] for stack in folded(moved)})
