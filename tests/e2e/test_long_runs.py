"""Memory and descriptors level off. tests/bench/bench_scale.py has the same at full size."""

import obedient
import scale
import support
from support import REP, folded, info, rows, wait_until

MIB = 1 << 20


def skip_if_sanitized():
    if support.IS_SANITIZED:
        support.skip_as_expected("AddressSanitizer holds on to freed memory")


class MoreSamples(support.TestCase):
    def peaks(self, samples):
        with scale.source(samples, 1000, 20000) as source:
            peaks = {"rec": scale.timed(*scale.import_command(self.trace), stdin=source.stdout)[1]}
        for view in ("--top", "--stacks", "--hist=cpufreq", "--threads"):
            peaks[view] = scale.timed(REP, self.trace, view)[1]
        return peaks

    def test_memory_does_not_grow_with_samples_and_none_is_miscounted(self):
        skip_if_sanitized()
        few, many = self.peaks(500_000), self.peaks(2_000_000)
        for job in few:
            self.assertLess(many[job], few[job] + 4, job)
        self.assertEqual({row["samples"] for row in rows(self.trace, "--threads")}, {"2000"})
        self.assertEqual(list(folded(self.trace).values()), [100] * 20000)


class Churn(obedient.TestCase):
    def usage_after(self, recorder, processes):
        self.order(f"churn {processes}")
        # By then, rec has forgotten the tasks that have exited.
        blocks = obedient.block_count(self.trace) + 3
        wait_until(lambda: obedient.block_count(self.trace) >= blocks, "rec has caught up")
        return scale.own_memory(recorder.pid), scale.descriptor_count(recorder.pid)

    def test_processes_and_jit_code_that_come_and_go_leave_nothing_behind(self):
        skip_if_sanitized()
        recorder = self.start_recording("-p", self.start_target(), "--stacks", "fp")
        memory, descriptors = self.usage_after(recorder, 150)
        later_memory, later_descriptors = self.usage_after(recorder, 450)
        self.stop(recorder)
        self.assertLessEqual(later_descriptors, descriptors + 4)
        self.assertLess(later_memory, memory + 3 * MIB)
        self.assertTrue(any("compiled_1584" in stack for stack in folded(self.trace)))
        self.assertEqual(info(self.trace)["finished"], "yes")
