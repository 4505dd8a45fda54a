"""Traces that the static Arm recorders make in the arm64 guests are read on the host."""

from collections import Counter

import guests
import machines
import support

COMPILERS = {"arm64": "aarch64-linux-gnu-gcc", "arm": "arm-linux-gnueabihf-gcc"}
SIGNED = "-mbranch-protection=standard"
TABLES = "-funwind-tables"
STATIC = ("-static", "-Wl,-z,max-page-size=16384")

# Who calls each function of arm_frames.c. Frames of the C library between the two are left out.
CALLERS = {
    "main": {None},
    "in_thread": {None},
    "in_leaf": {"main"},
    "in_short_calls": {"main"},
    "in_library": {"main"},
    "in_plt": {"main"},
    "in_vdso": {"main"},
    "in_signals": {"main"},
    "in_noreturn": {"main"},
    "outer": {"in_short_calls"},
    "middle": {"outer"},
    "inner": {"middle"},
    "compare": {"in_library"},
    "plain_handler": {"in_signals"},
    "detailed_handler": {"in_signals"},
    "leaf": {"in_leaf", "inner", "plain_handler", "detailed_handler", "in_thread", "in_noreturn"},
}


def program(arch, *flags):
    return support.workload("arm_frames.c", *flags, compiler=COMPILERS[arch])


class ArmTest(support.TestCase):
    def record_in(self, guest, recorder, workload, options=""):
        """Brings the trace out through standard output, as over ssh or adb."""
        guest.put(machines.BUILD / recorder / "rec", "/tmp/arm/rec")
        guest.put(workload, "/tmp/arm/arm_frames")
        status, trace, errors = guest.run(
            f"/tmp/arm/rec -F 4000 {options} -o - -- /tmp/arm/arm_frames 120", timeout=600
        )
        self.assertEqual(status, 0, errors)
        self.trace.write_bytes(trace)
        return support.rows(self.trace, "--samples")

    def assert_stacks_are_right(self, samples):
        incomplete = Counter((row["end"], row["stack"]) for row in samples if row["end"] != "root")
        self.assertLessEqual(incomplete.total(), 0.005 * len(samples), incomplete)
        self.assert_callers_are_right(samples)

    def assert_callers_are_right(self, samples):
        seen = set()
        for row in samples:
            ours = [name for name in row["stack"].split(";") if name in CALLERS]
            callers = [None] if row["end"] == "root" else []
            for caller, callee in zip(callers + ours, ours[1 - len(callers) :]):
                self.assertIn(caller, CALLERS[callee], row["stack"])
            seen.update(ours)
        self.assertLessEqual(set(CALLERS) - {"compare", "outer"}, seen)  # those two are brief

    def assert_library_frames_are_named(self, samples):
        stacks = [row["stack"] for row in samples]
        self.assertTrue(any("main;in_plt;pthread_testcancel@plt" in stack for stack in stacks))
        self.assertTrue(any("main;in_library;qsort" in stack for stack in stacks))

    def test_arm64_without_frame_pointers(self):
        samples = self.record_in(guests.arm64(), "arm64", program("arm64"))
        self.assert_stacks_are_right(samples)
        self.assert_library_frames_are_named(samples)
        self.assertTrue(any("__kernel_rt_sigreturn;plain_handler" in r["stack"] for r in samples))
        self.assertTrue(any(row["stack"].endswith(";__kernel_clock_gettime") for row in samples))
        facts = support.info(self.trace)
        self.assertEqual((facts["arch"], facts["cpufreq_source"]), ("aarch64", "unknown"))

    def test_arm64_with_signed_return_addresses(self):
        samples = self.record_in(guests.arm64(), "arm64", program("arm64", SIGNED))
        self.assert_stacks_are_right(samples)
        self.assert_library_frames_are_named(samples)

    def test_arm64_with_16k_pages_and_47_bit_addresses(self):
        self.assertRegex(guests.arm64_16k().output("cat /proc/self/maps"), r"\b7ff\w{9} .*stack")
        samples = self.record_in(guests.arm64_16k(), "arm64", program("arm64", SIGNED))
        self.assert_stacks_are_right(samples)

    def test_arm64_without_tables_or_frame_pointers_is_unwound_from_its_code(self):
        flags = ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables")
        samples = self.record_in(guests.arm64(), "arm64", program("arm64", *flags))
        self.assertTrue(any("in_short_calls;outer;middle;inner" in r["stack"] for r in samples))
        self.assert_callers_are_right(samples)

    def test_arm64_lazy_binding_is_unwound(self):
        guest = guests.arm64()
        guest.put(machines.BUILD / "arm64/rec", "/tmp/arm/rec")
        guest.output("cd arm; ./rec -F 10000 -- sh -c 'for i in 1 2 3 4; do perf --version; done'")
        self.trace.write_bytes(guest.get("/tmp/arm/run.trc"))
        samples = support.rows(self.trace, "--samples", "--comm", "perf")
        self.assertGreater(len(samples), 1000)
        self.assertEqual([row["stack"] for row in samples if row["end"] == "bad-frame"], [])

    def test_arm64_stack_copies_by_perf_are_unwound_on_the_host(self):
        guest, workload = guests.arm64(), program("arm64", *STATIC)
        guest.put(workload, "/tmp/arm/arm_frames")
        record = "perf record -q -e cycles:u -c 1000000 --call-graph dwarf,16384 -m 16M"
        guest.output(f"cd arm; {record} ./arm_frames 100", timeout=280)
        data = self.folder / "perf.data"
        guest.fetch("/tmp/arm/perf.data", data)
        support.rec("--import", data, "--symbols", workload, "-o", self.trace)
        # The vDSO, which signal handlers return through too, is the guest's.
        in_program = ("--focus", "^in_(leaf|short_calls|library|thread|noreturn)$")
        samples = support.rows(self.trace, "--samples", *in_program)
        self.assertGreater(len(samples), 300)
        self.assertEqual({row["end"] for row in samples}, {"root"})
        self.assertTrue(
            any("main;in_short_calls;outer;middle;inner" in r["stack"] for r in samples)
        )

    def test_arm64_thread_that_has_only_just_been_cloned_has_no_caller(self):
        guest = guests.arm64()
        guest.put(machines.BUILD / "arm64/rec", "/tmp/arm/rec")
        guest.put(support.workload("crowd.c", compiler=COMPILERS["arm64"]), "/tmp/arm/crowd")
        guest.output("cd arm; ./rec -F 10000 --stack-size 8K -- ./crowd 500 0")
        guest.fetch("/tmp/arm/run.trc", self.trace)
        samples = support.rows(self.trace, "--samples", "--focus", "^schedule_tail$")
        self.assertEqual({row["end"] for row in samples}, {"root"})

    def test_thumb_with_unwind_tables(self):
        samples = self.record_in(guests.arm64(), "arm", program("arm", TABLES, "-mthumb"))
        self.assert_stacks_are_right(samples)
        self.assert_library_frames_are_named(samples)
        self.assertEqual(support.info(self.trace)["cpufreq_source"], "unknown")

    def test_arm_instructions_with_unwind_tables(self):
        samples = self.record_in(guests.arm64(), "arm", program("arm", TABLES, "-marm"))
        self.assert_stacks_are_right(samples)

    def test_static_32_bit_program_with_16k_pages(self):
        samples = self.record_in(guests.arm64_16k(), "arm", program("arm", TABLES, *STATIC))
        self.assert_stacks_are_right(samples)

    def test_32_bit_program_without_tables_is_unwound_from_its_code(self):
        samples = self.record_in(guests.arm64(), "arm", program("arm"))
        self.assert_stacks_are_right(samples)

    def test_each_build_says_that_it_cannot_unwind_the_other_abi(self):
        for recorder, workload in ("arm64", program("arm", TABLES)), ("arm", program("arm64")):
            with self.subTest(recorder):
                samples = self.record_in(guests.arm64(), recorder, workload)
                in_leaf = {row["end"] for row in samples if row["stack"].endswith("leaf")}
                self.assertEqual(in_leaf, {"unsupported-abi"})
                self.assertRegex(support.rep(self.trace).stdout, "ABI|unsupported-abi")
