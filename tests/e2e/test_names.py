"""Where names come from, and where they must not."""

import os
import re
import shutil
import subprocess

import support
from support import WORKLOADS, folded, rep, rows, run, workload


def plugin(name):
    return workload("plugin.c", "-shared", "-fPIC", "-fno-toplevel-reorder", f"-DWORK={name}")


def build_id(path):
    return re.search(r"Build ID: (\w+)", run("readelf", "-n", path).stdout)[1]


def address_of(path, symbol):
    return int(re.search(rf"^(\w+) . {symbol}$", run("nm", path).stdout, re.M)[1], 16)


class NameCase(support.TestCase):
    def copy(self, source, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        return shutil.copy(source, self.folder / name)

    def stripped(self, source, name):
        run("strip", self.copy(source, name))
        return self.folder / name

    def hottest(self, *options, **run_options):
        return rows(self.trace, "--top", *options, **run_options)[0]["function"]

    def names_from(self, module, *options):
        modules = rows(self.trace, "--modules", *options)
        return next(row["names_from"] for row in modules if row["module"] == module)

    def attach_and_release(self, target, *options):
        self.assertEqual(target.stdout.readline(), "ready\n")
        recorder = self.start_recording(*(options or ("-p", target.pid)))
        target.stdin.close()
        self.finish(recorder)


class Recording(NameCase):
    def test_a_replaced_binary_and_library_are_named_from_what_is_mapped(self):
        support.require_root("open a deleted library")
        program = self.copy(workload("lifecycles.c"), "program")
        library = self.copy(plugin("first_work"), "plugin.so")
        target = self.start(program, "waits_then_works", library)
        support.wait_until(
            lambda: "plugin.so" in open(f"/proc/{target.pid}/maps").read(), "it loads"
        )
        os.replace(self.copy(workload("shares.c"), "new"), program)
        os.replace(self.copy(plugin("other_work"), "new"), library)
        self.attach_and_release(target)
        self.assertEqual(
            {row["function"] for row in rows(self.trace, "--top")[:2]}, {"hot", "first_work"}
        )

    def test_an_ordinary_user_gets_no_names_from_a_replaced_library(self):
        user, rec, program = self.as_ordinary_user(support.REC, workload("lifecycles.c"))
        library = self.copy(plugin("first_work"), "plugin.so")
        target = self.start(program, "waits_then_works", library, **user)
        self.assertEqual(target.stdout.readline(), "ready\n")
        os.replace(self.copy(plugin("other_work"), "new"), library)
        program.unlink()
        recorder = self.start(rec, "-p", target.pid, stderr=subprocess.PIPE, **user)
        support.wait_until(self.trace.exists, "rec has started")
        target.stdin.close()
        self.finish(recorder)
        functions = [row["function"] for row in rows(self.trace, "--top")]
        self.assertIn("hot", functions)
        self.assertNotIn("other_work", functions)
        self.assertTrue(any(name.startswith("plugin.so+0x") for name in functions), functions)

    def test_a_binary_rewritten_in_place_between_runs_gets_its_new_names(self):
        script = 'cp "$1" lib.so; "$0" plugins ./lib.so; sleep 1.2; '
        script += 'cp "$2" lib.so; "$0" plugins ./lib.so'
        arguments = (workload("lifecycles.c"), plugin("first_work"), plugin("other_work"))
        self.record("sh", "-c", script, *arguments, cwd=self.folder)
        top = rows(self.trace, "--top")[:2]
        self.assertEqual({row["function"] for row in top}, {"first_work", "other_work"})

    def test_a_container_has_its_own_binaries_and_its_own_perf_map(self):
        support.require_root("make namespaces")
        inside = self.copy(workload("shares.c"), "inside/program")
        script = 'exec 3<"$1"; mount -t tmpfs none /tmp; mkdir -p "${0%/*}"; '
        script += 'cat <&3 >"$0"; chmod +x "$0"'
        script += '; exec "$0" generates_code boxed'
        namespaces = ("unshare", "--mount", "--pid", "--fork", "--kill-child")
        target = self.start(*namespaces, "sh", "-c", script, inside, workload("lifecycles.c"))
        self.assertEqual(target.stdout.readline(), "ready\n")
        child = open(f"/proc/{target.pid}/task/{target.pid}/children").read().strip()
        recorder = self.start_recording("-p", child)
        target.stdin.close()
        self.finish(recorder)
        hottest = folded(self.trace).most_common(1)[0][0]
        self.assertEqual(hottest[-4:], ("main", "generates_code", "boxed", "hot"))

    def test_a_perf_map_that_reuses_an_address_is_followed(self):
        self.attach_and_release(
            self.start(workload("lifecycles.c"), "generates_code", "old", "new")
        )
        for name, other in (("old", "new"), ("new", "old")):
            stacks = folded(self.trace, "--comm", name, "--focus", "^hot$")
            self.assertEqual(stacks.most_common(1)[0][0][-3:], ("generates_code", name, "hot"))
            self.assertFalse([stack for stack in stacks if other in stack])

    def test_a_forked_child_has_its_own_perf_map_and_its_parents_as_it_was(self):
        self.attach_and_release(self.start(workload("lifecycles.c"), "forks_with_code"))
        for comm in ("inherited", "parents", "outdated", "childs"):
            stacks = folded(self.trace, "--comm", comm, "--focus", "^hot$")
            names = {stack[stack.index("hot") - 1] for stack in stacks}
            if comm == "outdated":
                self.assertIn(names, ({"inherited"}, {"[unknown]"}, {"inherited", "[unknown]"}))
            else:
                self.assertEqual(names - {"[unknown]"}, {comm})

    def test_code_in_a_memfd_is_named_by_the_perf_map(self):
        self.attach_and_release(self.start(workload("lifecycles.c"), "generates_code_in_memfd"))
        hottest = folded(self.trace).most_common(1)[0][0]
        self.assertEqual(hottest[-4:], ("main", "generates_code_in_memfd", "shared", "hot"))

    def test_containers_whose_libraries_have_one_path_and_inode_are_kept_apart(self):
        support.require_root("make namespaces")
        (self.folder / "app").mkdir()
        script = (
            'mount -t tmpfs none app; cp "$1" app/lib.so; exec "$0" waits_then_works app/lib.so'
        )
        boxed = ("unshare", "--mount", "sh", "-ec", script, workload("lifecycles.c"))
        targets = {
            name: self.start(*boxed, plugin(name), cwd=self.folder)
            for name in ("first_work", "other_work")
        }
        for target in targets.values():
            self.assertEqual(target.stdout.readline(), "ready\n")
        recorder = self.start_recording("-p", ",".join(str(t.pid) for t in targets.values()))
        for target in targets.values():
            target.stdin.close()
        self.finish(recorder)
        for name, target in targets.items():
            top = rows(self.trace, "--top", "--pid", target.pid)
            self.assertEqual({row["function"] for row in top[:2]}, {"hot", name})

    def test_bpf_programs_are_no_part_of_the_kernel_and_take_no_name_from_one_another(self):
        support.require_root("load BPF programs")
        settings = [f"/proc/sys/net/core/bpf_jit_{name}" for name in ("enable", "kallsyms")]
        if run("cat", *settings, status=None).stdout.split() != ["1", "1"]:
            support.skip_as_expected("this kernel has no names for BPF programs")
        command = (workload("bpf_programs.c"), "first", "second")
        recorder = self.start_recording(*command)
        for name in command[1:]:
            support.wait_until(lambda: f"_{name}" in rep(self.trace, "--top").stdout, "it is named")
            print(file=recorder.stdin, flush=True)
        self.finish(recorder)
        for name in command[1:]:
            tree = rows(self.trace, "--stacks", "--raw", "--comm", name)
            programs = [row for row in tree if re.match("bpf_prog_[0-9a-f]{16}", row["function"])]
            self.assertEqual({row["function"].split("_")[-1] for row in programs}, {name})
            self.assertEqual({row["module"] for row in programs}, {"[bpf]"})
            self.assertLess(max(int(row["pc"], 16) for row in programs), 1 << 16)

    @support.compares_times
    def test_a_library_loaded_where_another_was_has_its_own_names(self):
        command = (workload("lifecycles.c"), "plugins", plugin("first_work"), plugin("other_work"))
        addresses = support.rec("-o", self.trace, *command).stdout.split()
        self.assertEqual(addresses[0], addresses[1])
        leaves = [row["stack"].rsplit(";", 1)[1] for row in rows(self.trace, "--samples")]
        order = [leaf for leaf in leaves if leaf.endswith("_work")]
        self.assertEqual(order, sorted(order))
        self.assertAlmostEqual(order.count("first_work") / len(order), 0.5, delta=0.1)

    def test_unnamed_functions_stay_apart_and_take_no_exported_name(self):
        libraries = [self.stripped(plugin("first_work"), f"{name}.so") for name in ("a", "b")]
        self.record(workload("lifecycles.c"), "plugins", *libraries)
        start = address_of(plugin("first_work"), "first_work")
        self.assertEqual(
            {stack[-2:] for stack, _ in folded(self.trace).most_common(2)},
            {("plugin_run", f"a.so+{start:#x}"), ("plugin_run", f"b.so+{start:#x}")},
        )
        self.assertRegex(rep(self.trace).stdout, r"missing in .*a\.so.*--symbols")

    def split(self, *flags):
        """A stripped program that links to its debug file."""
        original = workload("stack_shapes.c", "-g", *flags)
        program = self.stripped(original, "program")
        run("objcopy", "--only-keep-debug", original, self.folder / "program.debug")
        run("objcopy", "--add-gnu-debuglink=program.debug", program, cwd=self.folder)
        return program

    def test_a_linked_debug_file_is_used_and_a_stale_one_is_not(self):
        for flags in ((), ("-Wl,--build-id=none",)):
            program = self.split(*flags)
            self.record(program, "big_frame")
            self.assertEqual((self.hottest(), self.names_from("program")), ("hot", "debug-file"))
            stale = workload("stack_shapes.c", "-g", "-O1", *flags)
            run("objcopy", "--only-keep-debug", stale, self.folder / "program.debug")
            self.record(program, "big_frame")
            self.assertRegex(self.hottest(), r"^program\+0x")

    def test_the_debug_folder_is_searched_by_build_id_by_both_tools(self):
        support.require_root("mount a debug folder in a namespace")
        original = workload("stack_shapes.c", "-g")
        program = self.stripped(original, "program")
        identity = build_id(original)
        self.copy(original, f"lib/debug/.build-id/{identity[:2]}/{identity[2:]}.debug")
        mount = f"mount -t overlay -o lowerdir={self.folder}/lib:/usr/lib none /usr/lib"
        with_folder = ("unshare", "--mount", "sh", "-ec", mount + '; exec "$@"', "sh")
        run(*with_folder, support.REC, "-o", self.trace, program, "big_frame")
        self.assertEqual(self.hottest(), "hot")
        self.record(program, "big_frame")
        self.assertRegex(self.hottest(), r"^program\+0x")
        self.assertIn(";hot ", run(*with_folder, support.REP, self.trace, "--folded").stdout)

    def test_symbols_packed_into_gnu_debugdata_are_used(self):
        original = workload("stack_shapes.c")
        program = self.stripped(original, "program")
        run("objcopy", "--only-keep-debug", original, self.folder / "mini")
        run("xz", self.folder / "mini")
        run("objcopy", f"--add-section=.gnu_debugdata={self.folder}/mini.xz", program)
        self.record(program, "big_frame")
        self.assertEqual((self.hottest(), self.names_from("program")), ("hot", "gnu_debugdata"))


class Reporting(NameCase):
    def record_stripped(self):
        self.original = workload("stack_shapes.c", "-g")
        self.record(self.stripped(self.original, "device/program"), "big_frame")
        self.assertRegex(self.hottest(), r"^program\+0x")

    def test_a_file_or_a_folder_supplies_names_by_build_id(self):
        self.record_stripped()
        self.copy(self.original, "tree/deep/any name")
        for path in (self.original, self.folder, f"{self.folder}/tree/"):
            stack = folded(self.trace, "--symbols", path).most_common(1)[0][0]
            self.assertEqual(stack[-3:], ("main", "big_frame", "hot"))
        self.assertEqual(self.names_from("program", "--symbols", self.original), "symbols")

    def test_a_file_of_another_build_is_reported_and_not_used(self):
        self.record_stripped()
        other = self.copy(workload("stack_shapes.c", "-g", "-O1"), "other/program")
        result = rep(self.trace, "--folded", "--symbols", other)
        self.assertNotIn(";hot ", result.stdout)
        for part in ("does not match", build_id(other), build_id(self.original)):
            self.assertIn(part, result.stderr)
        self.assertIn("No such file", rep(self.trace, "--symbols", "/missing", status=1).stderr)

    def test_debuginfod_is_asked_only_on_request(self):
        self.record_stripped()
        self.copy(self.original, f"server/buildid/{build_id(self.original)}/debuginfo")
        environment = {
            **os.environ,
            "DEBUGINFOD_URLS": f"file://{self.folder}/server",
            "DEBUGINFOD_CACHE_PATH": str(self.folder / "cache"),
        }
        self.assertRegex(self.hottest(env=environment), r"^program\+0x")
        self.assertFalse((self.folder / "cache").exists())
        self.assertEqual(self.hottest("--debuginfod", env=environment), "hot")

    def test_lines_show_inlined_frames_demangled_at_the_lines_of_the_source(self):
        source = (WORKLOADS / "throwing.cpp").read_text().splitlines()
        line = next(n for n, text in enumerate(source, 1) if "line of the inlined call" in text)
        for compiler, debug in (("g++", "-g"), ("clang++", "-gdwarf-4"), ("clang++", "-gdwarf-5")):
            self.record(workload("throwing.cpp", debug, compiler=compiler))
            stack = folded(self.trace, "--lines", "--focus", "check_out").most_common(1)[0][0]
            self.assertEqual(stack[-3], f"shop::check_out<shop::Basket> (throwing.cpp:{line})")
            self.assertRegex(stack[-2], r"^shop::Basket::total \(throwing.cpp:\d+\) \[inlined\]$")
            self.assertRegex(stack[-1], r"^spin_ms \(workload.h:\d+\) \[inlined\]$")

    def test_focus_matches_a_bare_name_with_lines_too(self):
        self.record(workload("stack_shapes.c", "-g"), "nested")
        plain = folded(self.trace, "--focus", "^hot$").total()
        self.assertGreater(plain, 0)
        self.assertEqual(folded(self.trace, "--focus", "^hot$", "--lines").total(), plain)

    def test_lines_agree_with_addr2line(self):
        program = workload("stack_shapes.c", "-g")
        self.record(program, "nested")
        tree = rows(self.trace, "--stacks", "--raw", "--lines", "--focus", "^hot")
        leaves = [row for row in tree if row["module"] == program.name and row["self"] != "0"]
        self.assertTrue(leaves)
        for row in leaves:
            place = run("addr2line", "-s", "-e", program, row["pc"]).stdout.split()[0]
            self.assertIn(f"({place})", row["function"])
