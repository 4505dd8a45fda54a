"""Real programs, and the runtimes of other languages."""

import os
import re
import subprocess
from collections import Counter
from pathlib import Path

import programs
import support
from support import WORKLOADS, folded, rows, run


class RealPrograms(support.TestCase):
    def assert_nearly_all_reach_a_true_root(self, command, roots):
        """`roots` matches the entry points that the program really has."""
        self.record("-F", 4000, "--", *command, stdout=subprocess.DEVNULL)
        samples = rows(self.trace, "--samples")
        ends = Counter(row["end"] for row in samples)
        fitting = len(samples) - ends["truncated"]
        self.assertGreater(fitting, 1000)
        self.assertGreaterEqual(ends["root"], 0.999 * fitting, ends)
        for row in rows(self.trace, "--stacks", "--by", "all"):
            is_entry = re.fullmatch(roots, row["function"]) or self.is_entry_of_module(row)
            if row["depth"] == "0" and row["function"] != "[incomplete]" and not is_entry:
                self.assertEqual(row["module"], "[kernel]", row)

    def is_entry_of_module(self, row):
        """A stripped entry point is where the ELF header says; the loader's is short."""
        if row["depth"] != "0" or "+0x" not in row["function"]:
            return False
        paths = {module["module"]: module["path"] for module in rows(self.trace, "--modules")}
        header = run("readelf", "-h", paths[row["module"]]).stdout
        entry = int(re.search(r"Entry point address:\s+(\S+)", header)[1], 16)
        start = int(row["function"].rsplit("+", 1)[1], 16)
        return 0 <= start - entry < 128 or row["module"] == "libc.so.6"

    C_ROOTS = r"_start|_dl_start_user|(__)?clone3?"

    def test_cpython(self):
        self.assert_nearly_all_reach_a_true_root(programs.python(1.5), self.C_ROOTS)

    def test_gcc(self):
        self.assert_nearly_all_reach_a_true_root(programs.compile_cpp(2), self.C_ROOTS)

    def test_clang(self):
        self.assert_nearly_all_reach_a_true_root(programs.clang(2), self.C_ROOTS)

    def test_rustc(self):
        support.require_program("rustc")
        self.assert_nearly_all_reach_a_true_root(programs.rustc(5), self.C_ROOTS)

    def test_sqlite(self):
        self.assert_nearly_all_reach_a_true_root(programs.sqlite(1.5), self.C_ROOTS)

    def test_xz(self):
        self.assert_nearly_all_reach_a_true_root(programs.xz(1.5), self.C_ROOTS)

    def test_node(self):
        """A few stacks in V8's stubs always end early, which in a short run can be 0.1%."""
        support.require_program("node")
        self.assert_nearly_all_reach_a_true_root(programs.node(10), self.C_ROOTS)

    def test_go(self):
        self.assert_nearly_all_reach_a_true_root(
            programs.go(2), r"runtime\.(goexit|mstart|rt0_go)(\.abi0)?"
        )


class Runtimes(support.TestCase):
    def remove_perf_map_later(self, pid):
        self.addCleanup(Path(f"/tmp/perf-{pid}.map").unlink, missing_ok=True)

    def test_go_is_named_with_and_without_its_symbols(self):
        for flags in ((), ("-ldflags=-s -w",)):
            self.record(programs.go_binary(*flags), 20)
            stacks = folded(self.trace, "--focus", r"^sort\.")
            self.assertGreater(sum(stacks.values()), 50)
            for stack in stacks:
                if stack[1] != "[incomplete]":
                    self.assertRegex(stack[1], r"runtime\.goexit")
                    self.assertEqual(stack[3:5], ("main.work", "main.shuffleAndSort"), stack)

    def test_node_names_compiled_code_above_native_frames(self):
        support.require_program("node")
        command = programs.node(3)
        self.record(command[0], "--perf-basic-prof", *command[1:], cwd=self.folder)
        self.remove_perf_map_later(rows(self.trace, "--threads")[0]["pid"])
        stacks = folded(self.trace, "--focus", "longestChain")
        self.assertGreater(sum(stacks.values()), 200)
        whole = sum(
            n for stack, n in stacks.items() if "node::Start" in stack and stack[1] == "_start"
        )
        self.assertGreater(whole, 0.99 * sum(stacks.values()))

    def start_java(self, *options):
        support.require_program("java")
        run("javac", "-d", self.folder, WORKLOADS / "Warm.java")
        java = self.start(
            "java", "-XX:+PreserveFramePointer", *options, "-cp", self.folder, "Warm", 5000
        )
        self.remove_perf_map_later(java.pid)
        self.assertEqual(java.stdout.readline(), "ready\n")
        return java

    def assert_java_is_named(self):
        stacks = folded(self.trace, "--focus", r"Warm\.(churn|main)")
        self.assertGreater(sum(stacks.values()), 50)
        whole = sum(n for stack, n in stacks.items() if "JavaCalls::call_helper" in stack)
        self.assertGreater(whole, 0.95 * sum(stacks.values()))

    def test_java_with_a_perf_map_made_before_attaching(self):
        java = self.start_java()
        run("jcmd", java.pid, "Compiler.perfmap")
        self.record("-p", java.pid, "-d", 1)
        self.assert_java_is_named()

    def test_rust_is_demangled_in_both_schemes_with_inlined_frames(self):
        support.require_program("rustc")
        stable = {**os.environ, "RUSTC_BOOTSTRAP": "1"}
        for scheme in ("legacy", "v0"):
            program = self.folder / scheme
            flags = ("-O", "-g", "-Zunstable-options", f"-Csymbol-mangling-version={scheme}")
            run("rustc", *flags, WORKLOADS / "counting.rs", "-o", program, env=stable)
            self.record(program)
            hottest = rows(self.trace, "--top")[0]["function"]
            self.assertRegex(hottest, r"^counting::ledger::balance(::<u32>)?$")
            lines = ";".join(folded(self.trace, "--lines").most_common(1)[0][0])
            self.assertRegex(lines, r";counting::ledger::add_up \(counting\.rs:\d+\) \[inlined\]")
