"""rec --for-each-cgroup, with and without BPF, on cgroups that the tests make."""

import os
import signal
from pathlib import Path

import counting
import own_cgroups
import support
from counting import counters, counts
from own_cgroups import usage_ms
from support import rec, run, workload

WAYS = "--bpf-counters", "--no-bpf-counters"
# Page faults of a program's start, which is within a timer tick of its move into the cgroup.
STRAY = 100


class Cgroups(counting.TestCase):
    def setUp(self):
        super().setUp()
        self.top = self.enterContext(own_cgroups.tree())
        self.work = workload("fixed_work.c")

    def make(self, *names):
        for name in names:
            (self.top / name).mkdir()
        return [self.top / name for name in names]

    def scope(self, folder):
        return f"/{folder.relative_to(self.top.parent)}"

    def stop(self, recorder):
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder)

    def test_250_nested_cgroups_need_no_more_descriptors_than_one(self):
        """Page faults show who is charged. Clocks are checked in a guest, where none is stolen."""
        parents = self.make(*(f"g{i}" for i in range(25)))
        children = self.make(*(f"g{i}/c{j}" for i in range(25) for j in range(9)))
        descriptors = []
        for pattern in f"{self.top.name}/g0", f"^{self.top.name}/g":
            options = "--bpf-counters", "--count=task-clock,faults,cs", "-i", "100ms"
            recorder = self.start_recording(*options, "--for-each-cgroup", pattern)
            descriptors.append(len(os.listdir(f"/proc/{recorder.pid}/fd")))
            if len(descriptors) == 1:
                self.stop(recorder)
        pages = {child: 1000 + 300 * (i % 7) for i, child in enumerate(children) if i % 3}
        for child, count in pages.items():
            run(self.work, child, "faults", count)
        own_cgroups.remove(children[1])
        self.stop(recorder)

        self.assertLessEqual(descriptors[1], descriptors[0] + 2)
        found, values = counters(self.trace), counts(self.trace)
        self.assertEqual(len({scope for scope, _ in found}), 250)
        for child in children:
            faults = values[self.scope(child), "faults"]
            self.assertAlmostEqual(faults, pages.get(child, 0), delta=STRAY * (child in pages))
        for parent in parents:
            below = [values[self.scope(c), "faults"] for c in children if c.parent == parent]
            self.assertEqual(values[self.scope(parent), "faults"], sum(below))
        self.assertTrue(all(float(row["metric"]) >= 0 for row in found.values()))

    def test_descendants_are_included_and_an_idle_cgroup_is_plainly_idle(self):
        busy, _, deep, idle = self.make("busy", "busy/a", "busy/a/b", "idle")
        for way in WAYS:
            with self.subTest(way):
                names = f"{self.scope(busy)[1:]}, {idle}"
                work = self.work, deep, "faults", 3000
                trace = self.record(way, "--count=faults", "--for-each-cgroup", names, *work)
                self.assertAlmostEqual(counts(trace)[self.scope(busy), "faults"], 3000, delta=STRAY)
                text = support.rep(trace, "--counters", "--cgroup", self.scope(idle)).stdout
                self.assertRegex(text, r"\n *0 +faults +\S+ +idle ")

    def test_the_target_c_counts_each_named_cgroup(self):
        first, second = self.make("first", "second")
        work = self.work, second, "faults", 2000
        values = counts(self.record("--count=faults", "-c", f"{first},{second}", *work))
        self.assertEqual(values[self.scope(first), "faults"], 0)
        self.assertAlmostEqual(values[self.scope(second), "faults"], 2000, delta=STRAY)

    def test_a_cgroup_that_comes_later_or_again_is_counted(self):
        def has_reading(folder):
            return self.scope(folder) in support.rep(self.trace, "--readings", status=None).stdout

        for way in WAYS:
            with self.subTest(way):
                (again,) = self.make(f"again{way}")
                pattern = f"^{self.top.name}/(again|later){way}$"
                options = way, "--count=faults", "-i", "50ms", "--for-each-cgroup", pattern
                recorder = self.start_recording(*options)
                run(self.work, again, "faults", 1000)
                own_cgroups.remove(again)
                again, later = self.make(f"again{way}", f"later{way}")
                support.wait_until(lambda: has_reading(later), "the new cgroup is counted")
                run(self.work, again, "faults", 1000)
                run(self.work, later, "faults", 3000)
                self.stop(recorder)
                values = counts(self.trace)
                self.assertAlmostEqual(values[self.scope(again), "faults"], 2000, delta=2 * STRAY)
                self.assertAlmostEqual(values[self.scope(later), "faults"], 3000, delta=STRAY)

    def test_removed_cgroups_are_no_longer_watched(self):
        def watches():
            files = Path(f"/proc/{recorder.pid}/fdinfo").iterdir()
            return sum(run("cat", file, status=None).stdout.count("inotify wd:") for file in files)

        recorder = self.start_recording("--count=cs", "--for-each-cgroup", f"^{self.top.name}")
        before = watches()
        passing = self.make(*(f"passing{i}" for i in range(60)))
        support.wait_until(lambda: watches() > before + 50, "they are watched")
        for folder in passing:
            own_cgroups.remove(folder)
        support.wait_until(lambda: watches() < before + 10, "they are not")
        self.stop(recorder)

    @support.compares_times
    def test_a_running_task_that_is_moved_charges_each_cgroup_its_part(self):
        for way in WAYS:
            with self.subTest(way):
                first, second = self.make(f"first{way}", f"second{way}")
                options = way, "--count=task-clock", "-i", "1h"
                recorder = self.start_recording(*options, "-c", f"{first},{second}")
                task = self.start(self.work, first, "ms", 900)
                support.wait_until(lambda: usage_ms(first) > 300, "it has run a while")
                (second / "cgroup.procs").write_text(str(task.pid))
                self.finish(task)
                self.stop(recorder)
                for folder in first, second:
                    value = counts(self.trace)[self.scope(folder), "task-clock"]
                    self.assertAlmostEqual(value, usage_ms(folder), delta=90)

    def test_a_cgroup_that_does_not_exist_is_an_error(self):
        for names, status, words in [
            (f"{self.top.name},{self.top.name}/nowhere", 1, "there is no cgroup"),
            (f"^{self.top.name}/nowhere", 1, "no cgroup in"),
            ("web(", 2, "not a regular expression"),
        ]:
            result = rec("-o", self.trace, "--for-each-cgroup", names, "-d", 0.1, status=status)
            self.assertIn(words, result.stderr)
            self.assertFalse(self.trace.exists())
