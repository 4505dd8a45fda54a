"""`rec --import`, against perf itself and against other projects' recordings."""

import gzip
import json
import os
import re
import shlex
import shutil
import signal
import struct
import subprocess
from collections import Counter

import programs
import support
from support import folded, info, rec, rep, rows, run, workload

RECORDINGS = support.ROOT.parent / "shared" / "recordings"


def is_subsequence(items, sequence):
    rest = iter(sequence)
    return all(item in rest for item in items)


class PerfCase(support.TestCase):
    def perf_record(self, *arguments, output=None, **options):
        support.require_recording()
        support.require_program("perf")
        self.data = self.folder / "perf.data"
        self.environment = {**os.environ, "HOME": str(self.folder), "DEBUGINFOD_URLS": ""}
        options.setdefault("stdout", subprocess.DEVNULL)
        record = ("perf", "record", "-q", "--no-buildid-cache", "-o", output or self.data)
        return run(*record, *arguments, env=self.environment, **options)

    def perf_script(self, *fields):
        script = ("perf", "script", "--no-inline", "-i", self.data)
        return run(*script, *fields, env=self.environment, errors="replace").stdout

    def convert(self, *options, source=None):
        rec("--import", source or self.data, "-o", self.trace, *options)
        return self.trace


class AgainstPerf(PerfCase):
    def perfs_stacks(self):
        """Counts of user stacks, as (file name, file offset) from the root, as perf has them."""
        stacks = Counter()
        for sample in self.perf_script("-F", "ip,dso", "--max-stack", 2000).split("\n\n"):
            frames = re.findall(r"^\s*([0-9a-f]+) \((.*)\)$", sample, re.M)
            user = [
                (os.path.basename(path), int(at, 16))
                for at, path in frames
                if "kallsyms" not in path
            ]
            stacks[tuple(reversed(user))] += 1
        return stacks

    def our_stacks(self):
        """The same from our tree by address. perf steps return addresses back by one."""
        offsets = {
            row["module"]: self.offset_bias(row["path"]) for row in rows(self.trace, "--modules")
        }
        stacks = Counter()
        path = []
        for row in rows(self.trace, "--stacks", "--raw", "--by", "all"):
            path[int(row["depth"]) :] = [
                (row["module"], int(row["pc"], 16) - offsets.get(row["module"], 0))
            ]
            user = [frame for frame in path if frame[0] != "[kernel]"]
            if row["self"] != "0":
                stacks[(*((name, at - 1) for name, at in user[:-1]), *user[-1:])] += int(
                    row["self"]
                )
        return stacks

    @staticmethod
    def offset_bias(path):
        segments = run("readelf", "-lW", path, status=None).stdout
        code = re.search(r"LOAD +(\w+) +(\w+) .* R E ", segments)
        return int(code[2], 16) - int(code[1], 16) if code else 0

    def assert_same_frames_as_perf(self, command):
        """`command` must start no other program, which perf may misread: see docs/import.md."""
        self.perf_record(
            "-e", "cpu-clock", "-F", 999, "--call-graph", "dwarf,32768", "-m", "8M", "--", *command
        )
        self.convert()
        ours = self.our_stacks()
        roots = {stack[0] for stack in ours if stack and stack[0][0]}
        theirs = self.perfs_stacks()
        self.assertEqual(sum(ours.values()), sum(1 for _ in rows(self.trace, "--samples")))
        rooted = Counter(
            {stack: count for stack, count in theirs.items() if stack and stack[0] in roots}
        )
        self.assertGreater(sum(rooted.values()), 300)
        different = rooted - ours
        self.assertLessEqual(
            sum(different.values()), 0.001 * sum(rooted.values()), list(different)[:3]
        )

    def test_cpython(self):
        self.assert_same_frames_as_perf(programs.python(1.5))

    def test_gcc(self):
        steps = run(*programs.compile_cpp(1), "-###", "-fsyntax-only").stderr
        self.assert_same_frames_as_perf(shlex.split(re.search(r".*/cc1plus .*", steps)[0]))

    def test_sqlite(self):
        self.assert_same_frames_as_perf(programs.sqlite(1.5))

    def test_xz(self):
        self.assert_same_frames_as_perf(programs.xz(1.5))

    def test_perl(self):
        script = 'my %h; $h{$_ % 9973} .= join ",", sort split //, $_ for 1..2000000'
        self.assert_same_frames_as_perf(["perl", "-e", script])


class Forms(PerfCase):
    DWARF = ("-e", "cpu-clock", "--call-graph", "dwarf,65528", "-F", 499)

    def assert_nested_stack(self, *options):
        stack = folded(self.trace, *options).most_common(1)[0][0]
        self.assertEqual((stack[1], stack[-3:]), ("_start", ("main", "big_frame", "hot")))

    def test_file_pipe_and_compressed_forms_have_perfs_samples(self):
        command = ("--", workload("stack_shapes.c"), "big_frame")
        for is_piped in (False, True):
            for compression in ((), ("-z",)):
                with self.subTest(is_piped=is_piped, compression=compression):
                    with open(self.folder / "perf.data", "wb") as data:
                        self.perf_record(
                            *self.DWARF,
                            *compression,
                            *command,
                            output="-" if is_piped else None,
                            stdout=data,
                        )
                    self.convert()
                    self.assert_nested_stack()
                    expected = rep(self.trace, "--samples").stdout
                    rec("--import", "-", "-o", self.trace, input=self.data.read_bytes(), text=False)
                    self.assertEqual(rep(self.trace, "--samples").stdout, expected)
                    if not (is_piped and compression):
                        count = len(self.perf_script("-F", "tid", "-G").split())
                        self.assertEqual(int(info(self.trace)["samples"]), count)

    def test_several_events_keep_their_own_sums(self):
        command = (workload("stack_shapes.c"), "faults_pages")
        self.perf_record(
            "-e", "page-faults/period=7/,cpu-clock/freq=999,call-graph=fp/", "--", *command
        )
        self.convert()
        lines = [
            line.split()
            for line in self.perf_script("-F", "event,period", "-G").splitlines()
            if line
        ]
        faults = [int(period) for period, event in lines if event.startswith("page-faults")]
        name = info(self.trace)["event"].split(",cpu-clock")[0]
        self.assertEqual(sum(folded(self.trace, "--event", name).values()), sum(faults))
        self.assertEqual(sum(folded(self.trace, "--unweighted").values()), len(faults))
        self.assertEqual(len(rows(self.trace, "--samples")), len(lines))

    def test_kernel_names_come_from_the_running_kernel_only_if_it_is_the_same(self):
        support.require_root("sample the kernel")
        self.perf_record("-e", "cpu-clock", "-g", "--", workload("stack_shapes.c"), "calls_kernel")
        self.convert()
        self.assertIn("do_syscall_64", rep(self.trace, "--folded").stdout)
        identity = next(
            row["build_id"] for row in rows(self.trace, "--modules") if row["module"] == "[kernel]"
        )
        self.data.write_bytes(
            self.data.read_bytes().replace(bytes.fromhex(identity), b"other kernel's build")
        )
        self.convert()
        functions = [
            row["function"] for row in rows(self.trace, "--top") if row["module"] == "[kernel]"
        ]
        self.assertTrue(functions)
        self.assertEqual(
            [name for name in functions if not re.fullmatch(r"\[kernel\]\+0x\w{1,7}", name)], []
        )

    def test_a_vmlinux_names_the_kernel_of_another_machine(self):
        support.require_root("sample the kernel")
        self.perf_record("-e", "cpu-clock", "-g", "--", workload("stack_shapes.c"), "calls_kernel")
        self.convert()
        wanted = next(
            row for row in rows(self.trace, "--top") if row["function"] == "do_syscall_64"
        )
        identity = next(
            row["build_id"] for row in rows(self.trace, "--modules") if row["module"] == "[kernel]"
        )
        self.data.write_bytes(self.data.read_bytes().replace(bytes.fromhex(identity), b"\x77" * 20))
        vmlinux = self.build_vmlinux("do_syscall_64", "77" * 20)
        self.convert()
        self.assertIn(wanted, rows(self.trace, "--top", "--symbols", vmlinux))
        self.convert("--symbols", vmlinux)
        self.assertIn(wanted, rows(self.trace, "--top"))

    def build_vmlinux(self, function, identity):
        """One function of the running kernel, at its offset in the text, linked elsewhere."""
        symbols = [line.split() for line in open("/proc/kallsyms")]
        addresses = {fields[2]: int(fields[0], 16) for fields in symbols}
        start = addresses[function]
        size = min(address for address in addresses.values() if address > start) - start
        source = f".text\n.skip {start - addresses['_text']}\n.type {function},@function\n"
        source += f"{function}: .skip {size}\n.size {function},{size}\n"
        link = ("-nostdlib", "-static", f"-Wl,--build-id=0x{identity},-Ttext=0x40000000,-e0")
        run("gcc", "-x", "assembler", "-", *link, "-o", self.folder / "vmlinux", input=source)
        return self.folder / "vmlinux"

    def test_a_rebuilt_binary_lends_nothing_and_symbols_supply_the_right_one(self):
        program = shutil.copy(workload("stack_shapes.c"), self.folder / "program")
        self.perf_record(*self.DWARF, "--", program, "big_frame")
        shutil.copy(workload("stack_shapes.c", "-O1"), program)
        self.convert()
        hottest = folded(self.trace).most_common(1)[0][0]
        self.assertRegex(";".join(hottest), r"^program;\[incomplete\];program\+0x\w+$")
        self.assertEqual(
            rows(self.trace, "--top", "--symbols", workload("stack_shapes.c"))[0]["function"], "hot"
        )
        self.convert("--symbols", workload("stack_shapes.c"))
        self.assert_nested_stack()

    def test_without_build_ids_a_binary_that_was_overwritten_since_lends_nothing(self):
        program = shutil.copy(workload("stack_shapes.c"), self.folder / "program")
        with open(self.folder / "perf.data", "wb") as data:
            self.perf_record(*self.DWARF, "--", program, "big_frame", output="-", stdout=data)
        piped = {"input": self.data.read_bytes(), "text": False}
        rec("--import", "-", "-o", self.trace, **piped)
        self.assert_nested_stack()
        shutil.copy(workload("stack_shapes.c", "-O1"), program)
        rec("--import", "-", "-o", self.trace, **piped)
        self.assertRegex(rows(self.trace, "--top")[0]["function"], r"^program\+0x")

    def test_a_binary_that_was_rebuilt_while_perf_ran_lends_the_earlier_one_no_names(self):
        program = shutil.copy(workload("stack_shapes.c"), self.folder / "program")
        script = '"$0" big_frame; sleep 0.1; rm "$0"; cp "$1" "$0"; "$0" 0 0 100'
        self.perf_record(*self.DWARF, "--", "sh", "-c", script, program, workload("phases.c"))
        top = [row for row in rows(self.convert(), "--top") if row["module"] == "program"]
        busy = {row["function"].partition("+")[0] for row in top if int(row["self"]) > 5}
        self.assertEqual(busy, {"program", "paint"})

    def test_a_debug_file_alone_adds_names_and_takes_no_stacks_away(self):
        program, debug = self.folder / "program", self.folder / "program.debug"
        run("objcopy", "--only-keep-debug", workload("stack_shapes.c"), debug)
        run("strip", "-o", program, workload("stack_shapes.c"))
        self.perf_record(*self.DWARF, "--", program, "big_frame")
        self.convert("--symbols", debug)
        self.assert_nested_stack()
        moved = program.rename(self.folder / "moved")
        self.assertIn("give the binary", rep(self.convert(), "--symbols", debug).stderr)
        top = rows(self.trace, "--top", "--symbols", debug, "--symbols", moved)
        self.assertEqual(top[0]["function"], "hot")

    def test_a_file_of_perf_inject_is_used_though_it_is_newer_than_its_samples(self):
        program = shutil.copy(workload("stack_shapes.c"), self.folder / "jitted-100-1.so")
        self.perf_record(*self.DWARF, "--", program, "big_frame")
        os.utime(program)
        os.utime(self.data)
        self.convert()
        self.assert_nested_stack()

    def test_the_advice_for_a_recording_in_several_files_works(self):
        self.perf_record("--threads", *self.DWARF, "--", workload("stack_shapes.c"), "big_frame")
        advice = rec("--import", self.data, "-o", self.trace, status=1).stderr
        self.assertIn("perf inject -i FOLDER -o - | rec --import -", advice)
        joined = run("perf", "inject", "-i", self.data, "-o", "-", env=self.environment, text=False)
        rec("--import", "-", "-o", self.trace, input=joined.stdout, text=False)
        self.assert_nested_stack()

    def start_import(self):
        """From a pipe, which has been given a recording and stays open."""
        data = run(workload("many_samples.c"), 100000, 1, 1000, text=False).stdout
        command = (support.REC, "--import", "-", "-o", self.trace)
        importer = self.start(*command, text=False, bufsize=0, stderr=subprocess.PIPE)
        importer.stdin.write(data)
        return importer

    def test_ctrl_c_on_a_pipeline_ends_the_recorder_and_not_the_import(self):
        importer = self.start_import()
        importer.send_signal(signal.SIGINT)
        importer.stdin.close()
        self.finish(importer)
        self.assertEqual(info(self.trace)["samples"], "100000")

    def test_an_import_that_is_ended_leaves_nothing(self):
        importer = self.start_import()
        importer.terminate()
        self.finish(importer, -signal.SIGTERM)
        self.assertEqual(os.listdir(self.folder), [])

    def test_max_size_ends_the_import_of_an_endless_pipe(self):
        source = self.start(workload("many_samples.c"), 10**12, 10, 100000, text=False)
        result = rec("--import", "-", "-o", self.trace, "--max-size", "64K", stdin=source.stdout)
        self.assertIn("--max-size", result.stderr)
        self.assertEqual(info(self.trace)["finished"], "yes")

    def test_inherited_counters_in_samples_are_each_threads_own(self):
        """As perf writes them from Linux 6.12: one id, and a running total for each thread."""
        tid_time_read, with_id, inherit, page_faults = 0x16, 4, 2, 2
        attr = struct.pack("IIQQQQQ16x", 1, 64, page_faults, 10, tid_time_read, with_id, inherit)
        records = [(64, attr + struct.pack("Q", 7))]
        for time, (tid, total) in enumerate([(1, 500), (2, 10), (1, 510), (2, 30)], 1):
            records.append((9, struct.pack("IIQQQ", 1, tid, 1000 * time, total, 7)))
        data = b"".join(struct.pack("IHH", kind, 2, 8 + len(body)) + body for kind, body in records)
        rec("--import", "-", "-o", self.trace, input=b"PERFILE2\x10" + bytes(7) + data, text=False)
        weights = [(row["tid"], row["weight"]) for row in rows(self.trace, "--samples")]
        self.assertEqual(weights, [("1", "500"), ("2", "10"), ("1", "10"), ("2", "20")])

    def test_a_commands_own_option_does_not_make_a_recording_system_wide(self):
        self.perf_record("-e", "cpu-clock", "ls", "-a")
        self.assertNotIn("system_wide", info(self.convert()))

    def test_arguments_and_the_host_are_kept_only_on_request(self):
        self.perf_record(*self.DWARF, "--", "sh", "-c", "true", "a-secret")
        self.assertFalse({"command", "host"} & set(info(self.convert())))
        self.assertIn("a-secret", info(self.convert("--with-args"))["command"])

    def test_what_cannot_be_imported_is_refused_with_the_reason_and_nothing_is_lost(self):
        with open(self.folder / "piped", "wb") as data:
            self.perf_record(
                *self.DWARF, "--", workload("stack_shapes.c"), "nested", output="-", stdout=data
            )
        self.perf_record(*self.DWARF, "--", workload("stack_shapes.c"), "nested")
        whole = self.data.read_bytes()
        earlier = self.convert().read_bytes()
        for content, reason in (
            (b"", "empty"),
            (b"some words, and then some more", "not a perf.data"),
            (whole[: len(whole) // 2], "cut short"),
            ((self.folder / "piped").read_bytes()[:-70001], "cut short"),
            (whole[:48] + bytes(8) + whole[56:], "killed"),
            (gzip.compress(whole[:1000]), "gzip"),
            (b"2ELIFREP" + whole[8:], "big-endian"),
            (earlier, "a trace already"),
        ):
            (self.folder / "bad").write_bytes(content)
            message = rec("--import", self.folder / "bad", "-o", self.trace, status=1).stderr
            self.assertRegex(message, f"^rec: cannot import .*{reason}.*\n$")
            self.assertEqual(self.trace.read_bytes(), earlier)
        self.assertIn("rec --import", rep(self.data, status=1).stderr)
        self.assertEqual(list(self.folder.glob(".rec-*")), [])


class ManyBinaries(PerfCase):
    COUNT = 60

    def setUp(self):
        super().setUp()
        plugin = workload("plugin.c", "-shared", "-fPIC", "-g", "-DSPIN_MS=20")
        copies = [shutil.copy(plugin, self.folder / f"{n}.so") for n in range(self.COUNT)]
        self.perf_record("-e", "cpu-clock", workload("lifecycles.c"), "plugins", *copies)
        self.importing = ("--import", self.data, "-o", self.trace)

    def test_names_and_lines_need_more_than_the_soft_limit_on_descriptors(self):
        soft = {"preexec_fn": support.limits(nofile=(32, 1024))}
        rec(*self.importing, **soft)
        top = rows(self.trace, "--top", "--lines", **soft)
        placed = {row["module"] for row in top if row["function"].startswith("work (plugin.c:")}
        self.assertEqual(len(placed), self.COUNT)

    def test_past_the_hard_limit_both_tools_name_the_cause_once(self):
        hard = {"preexec_fn": support.limits(nofile=(32, 32))}
        self.assertEqual(rec(*self.importing, **hard).stderr.count("ulimit -Hn"), 1)
        self.assertEqual(rep(self.convert(), "--lines", **hard).stderr.count("ulimit -Hn"), 1)


class OtherProjects(PerfCase):
    def setUp(self):
        super().setUp()
        if not RECORDINGS.is_dir():
            support.skip_as_expected(f"other projects' recordings are not in {RECORDINGS}")

    def test_each_recording_has_its_listed_number_of_samples(self):
        listed = re.findall(
            r"^\| `(.*?)` \|.*?\| (\d+) \|", (RECORDINGS / "README.md").read_text(), re.M
        )
        self.assertGreater(len(listed), 10)
        for name, count in listed:
            with self.subTest(name=name):
                self.convert(source=RECORDINGS / name)
                self.assertEqual(info(self.trace)["samples"], count)
                times = [
                    row["time_us"]
                    for row in json.loads(rep(self.trace, "--samples", "--format", "json").stdout)
                ]
                self.assertEqual(times, sorted(times))

    def test_hiperfs_own_report_has_our_counts(self):
        self.convert(source=RECORDINGS / "hiperf/report_test.data")
        report = (RECORDINGS / "hiperf/report_test_i.txt").read_text()
        lines = re.findall(r"% +(\d+) hiperf \d+ (\d+) \S+ +(?:/\S*/)?(.*?) *$", report, re.M)
        ours = rows(self.trace, "--top", "--by", "thread")
        self.assertEqual(
            {(row["self"], row["group"].split("-")[1], row["function"]) for row in ours}, set(lines)
        )

    def test_two_events_are_told_apart_by_id(self):
        self.convert(source=RECORDINGS / "simpleperf/perf_with_two_event_types.data")
        sums = Counter()
        for stack, weight in folded(self.trace).items():
            sums[stack[0]] += weight
        expected = (RECORDINGS / "simpleperf/perf_with_two_event_types.foldedstack").read_text()
        self.assertEqual(
            sums, {line.split()[0]: int(line.split()[1]) for line in expected.splitlines()}
        )

    def test_a_group_read_gives_each_counter_its_own_weights(self):
        self.convert(source=RECORDINGS / "simpleperf/perf_with_add_counter.data")
        for event, weight in (("cpu-cycles", "175099"), ("instructions", "140443")):
            top = {
                row["function"]: row["self"] for row in rows(self.trace, "--top", "--event", event)
            }
            self.assertEqual(top["_dl_addr"], weight)

    def test_jit_frames_match_simpleperfs_folded_stacks(self):
        """simpleperf's script leaves out the leaf and the interpreter, so ours have more."""
        self.convert(source=RECORDINGS / "simpleperf/perf_with_jit_symbol.data")
        expected = Counter()
        listed = (RECORDINGS / "simpleperf/perf_with_jit_symbol.foldedstack_with_tid").read_text()
        for line in listed.splitlines():
            stack, weight = line.rsplit(" ", 1)
            names = tuple(re.sub(r"\(.*|_\[j\]|-7601/.*", "", name) for name in stack.split(";"))
            expected[names] += int(weight)
        ours = Counter()
        for stack, weight in folded(self.trace, "--tid", 7630).items():
            callers = [name.strip("[]") for name in stack[:-1]]
            fitting = [names for names in expected if is_subsequence(names, callers)]
            ours[max(fitting, key=len)] += weight
        self.assertEqual(ours, expected)
