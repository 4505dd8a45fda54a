"""Processes and threads that come, go and change, and the limits that a machine sets."""

import json
import os
import resource
import shutil
import subprocess
import xml.etree.ElementTree
from pathlib import Path

import own_cgroups
import support
import trace_file
from support import folded, info, limits, rec, rep, rows, run, workload


class ProcessCase(support.TestCase):
    def start_case(self, *arguments):
        return self.start(workload("lifecycles.c"), *arguments)

    def attach_and_release(self, target, *options, **start_options):
        self.assertEqual(target.stdout.readline(), "ready\n")
        recorder = self.start_recording(*(options or ("-p", target.pid)), **start_options)
        target.stdin.close()
        return self.finish(recorder)

    def assert_hottest(self, *frames):
        stack = folded(self.trace).most_common(1)[0][0]
        self.assertEqual(stack[-len(frames) :], frames)
        self.assertNotIn("[incomplete]", stack)


class Lifecycles(ProcessCase):
    @support.compares_times
    def test_threads_that_start_during_attach_are_each_sampled_once(self):
        for count, interval_us in ((30, 10000), (120, 200)):
            target = self.start_case("starts_threads", count, interval_us)
            target.stdout.readline()
            recorder = self.start_recording("-p", target.pid, "-F", 2000)
            self.assertEqual(target.stdout.readline(), "ready\n")
            target.stdin.close()
            self.finish(recorder)
            workers = [row for row in rows(self.trace, "--threads") if row["tid"] != row["pid"]]
            self.assertEqual(len({row["tid"] for row in workers}), count)
            self.assertEqual(len(workers), count)
            for row in workers:
                # Two samples a millisecond; twice over would be four.
                self.assertAlmostEqual(int(row["samples"]) / float(row["cpu_ms"]), 2, delta=0.9)

    def test_code_that_another_thread_loads_is_unwound_and_named(self):
        library = workload("plugin.c", "-shared", "-fPIC")
        target = self.start_case("loaded_by_other_thread", library)
        tid = target.stdout.readline().strip()
        self.attach_and_release(target, "-t", tid)
        self.assert_hottest("await_plugin", "plugin_run", "work")
        self.assertEqual([row["tid"] for row in rows(self.trace, "--threads")], [tid])

    def test_a_forked_child_keeps_its_maps_after_its_parent_exits(self):
        target = self.start_case("orphans_child")
        self.attach_and_release(target)
        self.assert_hottest("main", "orphans_child", "hot")
        self.assertNotEqual(rows(self.trace, "--threads")[0]["pid"], str(target.pid))

    @support.compares_times
    def test_exec_from_a_second_thread_changes_maps_and_name(self):
        self.record(
            workload("lifecycles.c"), "execs_from_thread", workload("stack_shapes.c"), "big_frame"
        )
        self.assertEqual(
            {(stack[0], *stack[-2:]) for stack, _ in folded(self.trace).most_common(2)},
            {("lifecycles", "work_then_exec", "hot"), ("stack_shapes", "big_frame", "hot")},
        )
        cpu_ms = sum(float(row["cpu_ms"]) for row in rows(self.trace, "--threads"))
        self.assertAlmostEqual(cpu_ms, 200 + 150, delta=70)

    def test_a_thread_that_execs_after_the_main_one_has_gone_uses_no_more_time(self):
        target = self.start_case("execs_without_main_thread", "sleep", 1)
        support.wait_until(lambda: not open(f"/proc/{target.pid}/maps").read(), "main has exited")
        self.attach_and_release(target)
        threads = rows(self.trace, "--threads")
        self.assertIn("sleep", [row["comm"] for row in threads])
        self.assertLess(sum(float(row["cpu_ms"] or 0) for row in threads), 500)

    @support.compares_times
    def test_a_time_namespace_changes_nothing(self):
        support.require_root("make namespaces")
        if not os.path.exists("/proc/self/ns/time"):
            support.skip_as_expected("this kernel has no time namespaces")
        for seconds in (1000, -5):
            namespace = ("unshare", "--time", f"--monotonic={seconds}", "--fork")
            run(*namespace, support.REC, "-o", self.trace, workload("fixed_work.c"), "ms", 1000)
            facts = info(self.trace)
            self.assertAlmostEqual(int(facts["samples"]), 1000, delta=250)
            self.assertLess(float(facts["duration_s"]), 100)
            cpu_ms = float(rows(self.trace, "--threads")[0]["cpu_ms"])
            self.assertAlmostEqual(cpu_ms, 1000, delta=250)

    def test_a_pid_used_again_is_another_process(self):
        support.require_root("choose pids in a namespace")
        again = "echo 499 >/proc/sys/kernel/ns_last_pid"
        script = f'{again}; "$0" 200; {again}; "$1" big_frame; true'
        programs = (workload("shares.c"), workload("stack_shapes.c"))
        namespace = ("unshare", "--pid", "--fork", "--mount-proc")
        run(*namespace, support.REC, "-o", self.trace, "sh", "-c", script, *programs)
        same_pid = rows(self.trace, "--threads", "--tid", 500)
        self.assertEqual({row["comm"] for row in same_pid}, {"shares", "stack_shapes"})
        self.assert_hottest("main", "big_frame", "hot")
        groups = {
            row["group"] for row in rows(self.trace, "--top", "--by", "process", "--pid", 500)
        }
        self.assertEqual(groups, {"shares-500", "stack_shapes-500"})

    def test_attach_works_after_the_main_thread_has_exited(self):
        target = self.start_case("without_main_thread")
        support.wait_until(lambda: not open(f"/proc/{target.pid}/maps").read(), "main has exited")
        self.attach_and_release(target)
        self.assert_hottest("work_after_test", "hot")

    def test_a_thread_that_has_only_just_been_cloned_has_no_caller(self):
        support.require_root("sample the kernel")
        options = ("-F", 10000, "--stack-size", "16K", "--ring-size", "32M")
        samples = rows(self.record(*options, workload("crowd.c"), 8000, 0), "--samples")
        newborn = [row for row in samples if "ret_from_fork" in row["stack"]]
        self.assertTrue(newborn)
        self.assertEqual({row["end"] for row in newborn}, {"root"})

    @support.compares_times
    def test_500_short_runs_are_complete_and_read_the_binary_once(self):
        script = "i=0; while [ $i -lt 500 ]; do sqlite3 :memory: 'select 1'; i=$((i + 1)); done"
        log = rec("-v", "-F", 2000, "-o", self.trace, "sh", "-c", script).stderr
        self.assertEqual(log.count("reading /usr/bin/sqlite3"), 1)
        facts = info(self.trace)
        self.assertEqual(facts["lost"], "0")
        fitting = int(facts["samples"]) - int(facts["truncated"])
        self.assertGreater(int(facts["complete"]), 0.995 * fitting)
        self.assertEqual(len(rows(self.trace, "--threads", "--comm", "sqlite3")), 500)

    def test_a_process_is_found_by_name(self):
        name = f"named{self.folder.name[-8:]}"
        self.attach_and_release(self.start_case("renames_itself", name), "-p", name)
        self.assertEqual(rows(self.trace, "--threads")[0]["comm"], name)

    def test_a_long_name_does_not_find_programs_that_only_start_alike(self):
        start = f"service{self.folder.name[-8:]}"
        targets = {}
        for name in f"{start}-api", f"{start}-worker":
            program = shutil.copy(workload("lifecycles.c"), self.folder / f"{name}-1.2")
            (self.folder / name).symlink_to(program)
            targets[name] = self.start(self.folder / name, "waits_then_works")
            targets[name].stdout.readline()
            os.unlink(program)
        api = targets[f"{start}-api"]
        for name, found in (
            (f"{start}-api", [api]),
            (f"{start}-api-1.2", [api]),
            (start, targets.values()),
        ):
            self.record("-p", name, "-d", "10ms")
            recorded = {int(row["pid"]) for row in rows(self.trace, "--threads")}
            self.assertEqual(recorded, {target.pid for target in found})

    def test_awkward_thread_names_stay_text_in_every_format(self):
        names = (b"a) R (b", b'=,";<&', b"two\nlines", b"\x1b[31mred", "cut é".encode()[:-1])
        shown = ["a) R (b", '=,";<&', r"two\x0alines", r"\x1b[31mred", r"cut \xc3"]
        self.attach_and_release(self.start_case("renames_itself", *names))

        def report(format):
            return rep(self.trace, "--samples", "--format", format).stdout

        from_json = [row["comm"] for row in json.loads(report("json"))]
        from_xml = [row.findtext("comm") for row in xml.etree.ElementTree.fromstring(report("xml"))]
        from_csv = [row["comm"] for row in rows(self.trace, "--samples")]
        self.assertEqual(list(dict.fromkeys(from_json)), shown)
        self.assertEqual(from_xml, from_json)
        self.assertEqual(from_csv, ["'" * name.startswith("=") + name for name in from_json])
        self.assertNotIn("\x1b", report("text") + rep(self.trace, "--hist", "cpufreq").stdout)
        self.assertEqual(
            {stack[0] for stack in folded(self.trace)}, {n.replace(";", ":") for n in shown}
        )


class Privileged(support.TestCase):
    def setUp(self):
        super().setUp()
        support.require_root("give a program to another group")
        is_barred = "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()
        if is_barred or os.statvfs(self.folder).f_flag & os.ST_NOSUID:
            support.skip_as_expected("programs cannot gain privileges here")
        self.program = Path(shutil.copy(workload("stack_shapes.c"), self.folder / "setgid"))
        os.chown(self.program, 0, support.NOBODY)
        self.program.chmod(0o2755)

    def test_both_tools_say_that_the_kernel_hides_it_from_a_command(self):
        script = '"$0" nested; "$1" nested'
        command = ("sh", "-c", script, self.program, workload("stack_shapes.c"))
        self.assertIn("setgid is not recorded", rec("-o", self.trace, *command).stderr)
        self.assertRegex(rep(self.trace, "--top").stderr, "missing.*the first was setgid")
        self.assertEqual(
            {stack[0] for stack in folded(self.trace, "--focus", "^hot$")}, {"stack_shapes"}
        )

    def test_in_a_cgroup_it_has_whole_stacks(self):
        group = self.enterContext(own_cgroups.tree())
        script = 'echo $$ >"$0"; exec "$1" big_frame'
        self.record("-c", group, "sh", "-c", script, group / "cgroup.procs", self.program)
        hottest = folded(self.trace).most_common(1)[0][0]
        self.assertEqual(
            hottest[:2] + hottest[-3:], ("setgid", "_start", "main", "big_frame", "hot")
        )
        self.assertNotIn("hidden_program", info(self.trace))


class Privacy(ProcessCase):
    SECRET = "hunter2-c0rrect-h0rse"

    def record_secret(self, *options):
        command = (workload("lifecycles.c"), "holds_secret", self.SECRET)
        support.require_recording()
        output = rec("-o", self.trace, *options, *command, env={"SECRET": self.SECRET}).stdout
        self.assert_hottest("holds_secret", "hot")
        return trace_file.decompressed(self.trace), int(output, 16)

    def test_environment_arguments_stack_and_load_addresses_are_not_stored(self):
        content, address = self.record_secret()
        self.assertIn(b"holds_secret", content)
        self.assertNotIn(self.SECRET[:8].encode(), content)
        self.assertNotIn("host", info(self.trace))
        addresses = [int(row["pc"], 16) for row in rows(self.trace, "--stacks", "--raw")]
        self.assertLess(max(addresses), min(address, 1 << 32))

    def test_arguments_are_stored_on_request(self):
        self.record_secret("--with-args")
        self.assertIn(self.SECRET, info(self.trace)["command"])
        self.assertIn("host", info(self.trace))


class Limits(ProcessCase):
    def test_2000_threads_need_more_than_the_soft_limit_on_descriptors(self):
        hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if hard < 4100 * len(os.sched_getaffinity(0)):
            support.skip_as_expected(f"the hard limit on descriptors is only {hard}")
        target = self.start_case("has_idle_threads", 2000)
        self.attach_and_release(target, preexec_fn=limits(nofile=(1024, hard)))
        self.assert_hottest("work_after_test", "hot")
        self.assertEqual(len(rows(self.trace, "--threads")), 2001)

    def test_past_the_hard_limit_the_message_names_descriptors(self):
        support.require_recording()
        target = self.start_case("has_idle_threads", 300)
        target.stdout.readline()
        few = limits(nofile=(256, 256))
        message = rec("-o", self.trace, "-p", target.pid, preexec_fn=few, status=1).stderr
        self.assertRegex(message, "descriptors.*ulimit -Hn")
        self.assertNotIn("permission", message.lower())

    def record_as_user(self, *options, **run_options):
        user, recorder, program = self.as_ordinary_user(support.REC, workload("stack_shapes.c"))
        return run(recorder, *options, program, "nested", **user, **run_options).stderr

    @support.compares_times
    def test_an_ordinary_user_records_their_own_program(self):
        self.record_as_user()
        self.assert_hottest("nest", "hot")
        self.assertEqual(
            info(self.trace)["kernel_sampled"], "yes" if support.paranoid_level() < 2 else "no"
        )
        self.assertAlmostEqual(float(rows(self.trace, "--threads")[0]["cpu_ms"]), 150, delta=30)

    def test_little_locked_memory_gives_smaller_rings_and_says_so(self):
        message = self.record_as_user(preexec_fn=limits(memlock=(65536, 65536)))
        self.assertRegex(message, r"locked memory.*ulimit -l.*smaller")
        self.assertLess(int(info(self.trace)["ring_size"]), 1 << 20)
        self.assertEqual(folded(self.trace).most_common(1)[0][0][-2:], ("nest", "hot"))

    def test_a_ring_size_that_cannot_be_locked_is_refused(self):
        options = {"preexec_fn": limits(memlock=(65536, 65536)), "status": 125}
        self.assertRegex(
            self.record_as_user("--ring-size", "64M", **options), "locked memory.*ulimit -l"
        )

    def test_another_users_thread_is_refused_with_the_fix(self):
        support.require_root("be two users")
        user, recorder = self.as_ordinary_user(support.REC)
        target = self.start("sleep", 60)
        self.assertEqual(
            run(recorder, "-t", target.pid, status=1, **user).stderr,
            f"rec: cannot sample thread {target.pid}: it belongs to another user; "
            "run as root, or grant CAP_PERFMON\n",
        )

    def test_an_event_of_the_kernel_is_refused_to_an_ordinary_user_with_the_level(self):
        if support.paranoid_level() < 2:
            support.skip_as_expected("this kernel lets anyone sample it")
        message = self.record_as_user("-e", "context-switches", status=125)
        self.assertIn("perf_event_paranoid is 2", message)

    def test_a_seccomp_filter_is_named(self):
        jail = workload("seccomp_jail.c")
        result = run(
            jail, support.REC, "-o", self.trace, "true", status=125, stdout=subprocess.DEVNULL
        )
        self.assertRegex(result.stderr, "seccomp.*--cap-add PERFMON")
