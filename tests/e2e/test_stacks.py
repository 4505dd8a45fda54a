"""Stacks of awkward shapes, from every linker. Expected stacks follow from the source."""

import platform
import subprocess
from collections import Counter

import support
from support import rows, workload

LINKERS = ("bfd", "gold", "lld", "mold")
LAYOUTS = {"pie": ["-pie", "-fPIE"], "fixed": ["-no-pie"], "static": ["-static"]}


def from_main(stack):
    return stack[stack.index("main") :] if "main" in stack else stack


class StackCase(support.TestCase):
    def sample(self, *command):
        """Counts by (end, frames), with the frames root first."""
        self.record("-F", 2000, "--", *command)
        samples = rows(self.trace, "--samples")
        return Counter((row["end"], tuple(row["stack"].split(";"))) for row in samples)

    def shape(self, name, *flags):
        return self.sample(workload("stack_shapes.c", *flags), name)

    def through(self, stacks, function, at_least=50):
        """The stacks that hold a function, cut off above it."""
        found = Counter()
        for (end, stack), count in stacks.items():
            if function in stack:
                found[end, stack[: stack.index(function) + 1]] += count
        self.assertGreaterEqual(sum(found.values()), at_least, stacks)
        return found

    def assert_complete(self, stacks, *wanted):
        """Every stack with the last wanted function reaches _start, and from main is as wanted."""
        for end, stack in self.through(stacks, wanted[-1]):
            self.assertEqual((end, stack[0], from_main(stack)), ("root", "_start", wanted))


class Shapes(StackCase):
    def test_fifty_frames_of_a_kilobyte_reach_the_start(self):
        self.assert_complete(self.shape("nested"), "main", "nested", *["nest"] * 50, "hot")

    def test_a_frame_of_32_kilobytes_reaches_the_start(self):
        self.assert_complete(self.shape("big_frame"), "main", "big_frame", "hot")

    def test_deep_recursion_is_truncated_and_not_joined_to_an_earlier_root(self):
        stacks = self.through(self.shape("too_deep"), "hot")
        self.assertEqual({end for end, _ in stacks}, {"root", "truncated"})
        for end, stack in stacks:
            if end == "truncated":
                self.assertEqual(set(stack[1:-1]), {"nest"})
                self.assertEqual(stack[0], "[incomplete]")
            else:
                self.assertEqual(from_main(stack), ("main", "too_deep", "hot"))
        self.assertIn("truncated", support.rep(self.trace).stdout)

    def test_a_missing_page_truncates_a_stack_whose_callers_were_seen_just_before(self):
        self.assertEqual(
            {
                (end, from_main(stack))
                for end, stack in self.through(self.shape("loses_a_page"), "hot")
            },
            {
                ("root", ("main", "loses_a_page", "hot")),
                ("truncated", ("[incomplete]", "loses_a_page", "behind_hole", "hot")),
            },
        )

    def test_a_handler_goes_on_through_the_interrupted_code(self):
        for end, stack in self.through(self.shape("in_handler"), "hot"):
            callers = from_main(stack)
            self.assertEqual((end, callers[:3]), ("root", ("main", "in_handler", "interrupted")))
            self.assertEqual(callers[-2:], ("on_signal", "hot"))

    def test_a_handler_on_another_stack_ends_honestly(self):
        for end, stack in self.through(self.shape("on_other_stack"), "hot"):
            self.assertEqual((end, stack[0]), ("truncated", "[incomplete]"))
            self.assertEqual(stack[-2:], ("on_signal", "hot"))
            self.assertNotIn("main", stack)

    def test_a_last_call_is_named_for_its_caller_and_not_the_next_function(self):
        stacks = self.shape("ends_with_call", "-falign-functions=1")
        self.assert_complete(stacks, "main", "ends_with_call", "never_returns", "hot")

    def test_vdso_frames_are_named_and_unwound(self):
        self.assert_complete(self.shape("reads_clock"), "main", "reads_clock")
        vdso = [row for row in rows(self.trace, "--top") if row["module"] == "[vdso]"]
        self.assertIn("clock_gettime", max(vdso, key=lambda row: int(row["total"]))["function"])

    def test_alloca_and_over_aligned_locals(self):
        for name in ("with_alloca", "over_aligned"):
            self.assert_complete(self.shape(name), "main", name, "hot")

    def test_a_callback_from_the_c_library(self):
        for end, stack in self.through(self.shape("sorts"), "hot"):
            self.assertEqual((end, from_main(stack)[:2]), ("root", ("main", "sorts")))
            self.assertEqual(stack[-2:], ("compare", "hot"))

    def test_an_exception_in_flight(self):
        stacks = self.sample(workload("throwing.cpp"))
        self.assert_complete(stacks, "main", "shop::keep_trying", "shop::refuse", "__cxa_throw")
        complete = sum(count for (end, _), count in stacks.items() if end == "root")
        self.assertGreater(complete, 0.99 * sum(stacks.values()))

    def test_kernel_frames_sit_on_the_whole_user_stack(self):
        support.require_root("sample the kernel")
        for name in ("calls_kernel", "faults_pages"):
            self.assert_complete(self.shape(name), "main", name)
            tree = rows(self.trace, "--stacks", "--focus", name)
            in_kernel = sum(int(row["self"]) for row in tree if row["module"] == "[kernel]")
            self.assertGreater(in_kernel, 30)
            self.assertNotIn("[unknown]", [row["function"] for row in tree])
            self.assertNotIn("[kernel]", [row["module"] for row in tree if row["depth"] == "0"])

    def test_the_loader_before_main_is_complete_from_its_entry(self):
        self.record("-F", 10000, "--", "sh", "-c", "for i in 1 2 3 4 5; do clang --version; done")
        tree = rows(self.trace, "--stacks", "--by", "all", "--comm", "clang")
        roots = Counter()
        for row in tree:
            roots[row["module"][:3] or row["function"]] += int(row["total"]) * (row["depth"] == "0")
        self.assertGreater(roots["ld-"], 100)
        self.assertLess(roots["[incomplete]"], 0.02 * roots["ld-"])

    def test_a_context_of_its_own_ends_cleanly(self):
        for end, stack in self.through(self.shape("switches_context"), "hot"):
            self.assertEqual((end, stack[1:]), ("root", ("coroutine", "hot")))

    def test_code_without_tables_or_frame_pointers_gets_no_invented_callers(self):
        stacks = self.shape("nested", "-fno-asynchronous-unwind-tables")
        self.assertEqual(
            set(self.through(stacks, "hot")), {("no-unwind-info", ("[incomplete]", "hot"))}
        )

    def test_without_tables_a_leaf_that_keeps_no_frame_does_not_skip_its_caller(self):
        flags = ("-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer")
        flags += ("-momit-leaf-frame-pointer",)
        stacks = self.sample(workload("frameless_leaf.c", *flags, compiler="clang"))
        self.assert_complete(stacks, "main", "outer", "middle")
        self.assert_complete(stacks, "main", "outer", "middle", "leaf")

    def test_without_tables_a_return_address_in_a_frames_locals_is_no_caller(self):
        if platform.machine() != "x86_64":
            support.skip_as_expected("the workload is in x86-64 assembly")
        flags = ("-fno-asynchronous-unwind-tables", "-fno-omit-frame-pointer")
        stacks = self.through(self.sample(workload("stale_return.c", *flags)), "count_down")
        self.assertEqual(stacks.most_common(1)[0][0][1][-2:], ("main", "count_down"))
        self.assertFalse(any("other" in stack for _, stack in stacks))

    def test_debug_frame_alone_is_enough(self):
        stacks = self.shape("big_frame", "-fno-asynchronous-unwind-tables", "-g")
        self.assert_complete(stacks, "main", "big_frame", "hot")

    def test_frame_pointer_chains_and_no_stacks(self):
        program = workload("stack_shapes.c", "-fno-omit-frame-pointer")
        self.record("--call-graph", "fp", program, "big_frame")
        hottest = support.folded(self.trace).most_common(1)[0][0]
        self.assertEqual(hottest[-3:], ("main", "big_frame", "hot"))
        self.record("--stacks", "none", program, "big_frame")
        self.assertEqual(support.folded(self.trace).most_common(1)[0][0], ("stack_shapes", "hot"))

    def test_a_smaller_copy_truncates_what_does_not_fit(self):
        self.record("--stack-size", "8K", workload("stack_shapes.c"), "big_frame")
        ends = {row["end"] for row in rows(self.trace, "--samples", "--focus", "^hot$")}
        self.assertEqual(ends, {"truncated"})


class Linkers(StackCase):
    def test_every_linker_and_layout_gives_the_same_stacks(self):
        for linker in LINKERS:
            for layout, flags in LAYOUTS.items():
                with self.subTest(linker=linker, layout=layout):
                    stacks = self.shape("over_aligned", f"-fuse-ld={linker}", *flags)
                    self.assert_complete(stacks, "main", "over_aligned", "hot")

    def test_a_shared_library_from_every_linker(self):
        for linker in LINKERS:
            with self.subTest(linker=linker):
                flags = ("-DAS_LIBRARY", "-shared", "-fPIC", f"-fuse-ld={linker}")
                host = workload("library_host.c", str(workload("stack_shapes.c", *flags)))
                stacks = self.sample(host, "big_frame")
                self.assert_complete(stacks, "main", "library_main", "big_frame", "hot")

    def test_plt_stubs_are_named_and_unwound(self):
        bindings = (["-Wl,-z,lazy"], ["-Wl,-z,now"], ["-fcf-protection", "-Wl,-z,ibtplt"])
        for linker in LINKERS:
            for flags in bindings[: 3 if linker == "bfd" else 2]:
                with self.subTest(linker=linker, flags=flags):
                    program = workload("stack_shapes.c", f"-fuse-ld={linker}", *flags)
                    self.record("-F", 4000, program, "calls_library", stdout=subprocess.DEVNULL)
                    stacks = {
                        from_main(stack) for stack in support.folded(self.trace, "--focus", "^abs")
                    }
                    self.assertIn(("main", "calls_library", "abs@plt"), stacks)
                    self.assertEqual({stack[:2] for stack in stacks}, {("main", "calls_library")})
