"""Choosing CPUs, cgroups and the busiest processes. Recording whole CPUs is tested in guests."""

import os

import support


class ChoiceTest(support.TestCase):
    def refusal(self, *arguments, status):
        errors = support.rec("-o", self.trace, *arguments, status=status).stderr
        self.assertFalse(self.trace.exists())
        return errors

    def test_two_kinds_of_target_are_a_usage_error(self):
        for arguments in "-a -p 1", "-C 0 -c /", "--busiest=2 -t 1":
            self.assertIn("cannot be used together", self.refusal(*arguments.split(), status=2))

    def test_a_cgroup_that_does_not_exist_is_an_error(self):
        for path in "no/such/cgroup", "../..", "cgroup.procs", self.folder:
            self.assertIn(f"there is no cgroup '{path}'", self.refusal("-c", path, status=1))

    def test_perfs_c_for_a_period_is_corrected(self):
        self.assertIn("--period", self.refusal("-c", 100003, status=1))

    def test_a_cpu_that_does_not_exist_is_an_error(self):
        self.assertIn("CPU 4000: there is no such CPU", self.refusal("-C", 4000, status=1))

    def test_a_count_after_a_bare_busiest_is_not_run(self):
        self.assertIn("--busiest=3", self.refusal("--busiest", 3, status=2))


class CoreKindTest(support.TestCase):
    def test_each_kind_of_core_is_sampled_by_its_own_pmu(self):
        """Both PMUs are the kernel's software one in disguise, whose event 0 is a clock."""
        cpus = sorted(os.sched_getaffinity(0))[:2]
        if len(cpus) < 2:
            support.skip_as_expected("it takes two CPUs")
        for name, cpu in zip(["cpu_atom", "cpu_core"], cpus):
            files = {"type": 1, "cpus": cpu, "format/event": "config:0-7", "events/tick": "event=0"}
            for file, text in files.items():
                path = self.folder / "bus/event_source/devices" / name / file
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(f"{text}\n")
        steps = support.workload("steps.c")
        script = "; ".join(f"taskset -c {cpu} {steps} 1 200" for cpu in cpus)
        self.record("--sysfs", self.folder, "-e", "tick", "--stacks", "none", "sh", "-c", script)
        for cpu in cpus:
            count = len(support.rows(self.trace, "--samples", "--comm", "steps", "--cpu", cpu))
            self.assertTrue(0 < count < 300, f"CPU {cpu} has {count} samples of 200 ms")
