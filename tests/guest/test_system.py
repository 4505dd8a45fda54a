"""Recording the whole system, CPUs and cgroups."""

import re

import guests
import support
from guest_case import CPUS, GuestCase

CGROUPS = "/sys/fs/cgroup"
RATE = "-F 199"


class SystemCase(GuestCase):
    def thread(self, comm, *filters):
        rows = support.rows(self.trace, "--threads", *filters)
        [row] = [row for row in rows if row["comm"] == comm]
        return row

    def groups(self, comm):
        """Samples by cgroup."""
        stacks = support.folded(self.trace, "--by", "cgroup", "--comm", comm)
        paths = {stack[0] for stack in stacks}
        return {path: sum(n for stack, n in stacks.items() if stack[0] == path) for path in paths}

    def make_cgroups(self, *paths, root=CGROUPS):
        for path in paths:
            self.guest.output(f"mkdir {root}/{path}")
            self.addCleanup(self.guest.run, f"rmdir {root}/{path}")

    def assert_sampled_once(self, row):
        """A stalled emulator misses ticks, but never adds any."""
        ticks = float(row["cpu_ms"]) * 199 / 1000
        self.assertGreater(int(row["samples"]), 0)
        self.assertLess(int(row["samples"]), ticks * 1.25)


class WholeSystemTest(SystemCase):
    def test_a_process_from_before_is_unwound_and_idle_time_is_thread_0(self):
        pid = self.background("taskset 2 steps 1 600000")
        self.guest.output(f"until grep -q steps /proc/{pid}/comm; do sleep 0.01; done; sleep 0.3")
        self.record_in_guest(f"-a {RATE} -d 1")
        busy = self.samples("--pid", pid)
        self.assertEqual({(row["cpu"], row["end"]) for row in busy}, {("1", "root")})
        self.assertIn("main;stay_busy", busy[len(busy) // 2]["stack"])
        duration_ms = float(support.info(self.trace)["duration_s"]) * 1000
        self.assertTrue(duration_ms / 2 < float(self.thread("steps")["cpu_ms"]) <= duration_ms + 1)
        idle = self.thread("swapper")
        self.assertEqual((idle["tid"], idle["cpu_ms"]), ("0", ""))
        self.assertEqual(support.info(self.trace)["system_wide"], "yes")

    def test_kernel_threads_have_names_and_complete_stacks(self):
        switch = f"{CPUS}/cpu1/online"
        self.record_in_guest(f"-a -e sched:sched_switch steps 1 {switch}=0 {switch}=1")
        rows = [row for row in self.samples() if row["comm"].startswith("migration/")]
        self.assertTrue(rows)
        self.assertTrue(all(row["end"] == "root" and ";kthread;" in row["stack"] for row in rows))

    def test_one_cpu_sees_code_that_was_mapped_on_another(self):
        script = "steps 1 1500 & sleep 0.5; taskset -p 2 $!; wait"
        self.record_in_guest(f"-C 1 {RATE} taskset 1 sh -c '{script}'")
        self.assertEqual({row["cpu"] for row in self.samples()}, {"1"})
        self.assertTrue(any("main;stay_busy" in row["stack"] for row in self.samples()))
        self.assertLess(float(self.thread("steps")["cpu_ms"]), 1500)
        self.assertNotIn("system_wide", support.info(self.trace))

    def test_waits_are_recorded_for_all_cpus_but_not_for_some(self):
        self.record_in_guest(f"-a --off-cpu {RATE} sleep 0.5")
        waits = support.folded(self.trace, "--show", "off", "--comm", "sleep")
        self.assertGreater(
            sum(us for stack, us in waits.items() if "do_nanosleep" in stack), 450_000
        )
        self.assertEqual(self.guest.run("rec -C 0 --off-cpu true").status, 2)

    def test_the_busiest_process_is_chosen(self):
        self.background("sleep 1000")
        pid = self.background("steps 1 600000")
        self.record_in_guest(f"--busiest=1 {RATE} -d 0.5")
        self.assertEqual({row["pid"] for row in self.samples()}, {str(pid)})

    def test_a_trace_can_be_piped_into_rep(self):
        report = self.guest.output(f"rec -a {RATE} -o - steps 1 300 | rep - --folded")
        self.assertRegex(report, r"(?m)^steps;.*;main;stay_busy \d+$")

    def test_an_ordinary_user_is_told_what_it_takes(self):
        with self.guest.setting("/proc/sys/kernel/perf_event_paranoid", 2):
            result = self.guest.run("rec -a -d 1 -o /dev/null", uid=guests.USER)
        self.assertEqual(result.status, 1)
        self.assertIn(b"sysctl kernel.perf_event_paranoid=0", result.stderr)

    def test_check_gives_the_fix_for_what_a_user_cannot_record(self):
        for uid, verdict in (guests.ROOT, "yes$"), (guests.USER, "no .*paranoid is 3.*run as root"):
            table = self.guest.output("rec --check", uid=uid)
            for subject in "own processes", "the whole system", "cgroups":
                self.assertRegex(table, f"(?m)^{subject} .* {verdict}")
            self.assertRegex(table, "--cpufreq probe +no .*emulator")


class CgroupTest(SystemCase):
    def test_nested_and_repeated_cgroups_are_sampled_once_and_others_not_at_all(self):
        self.make_cgroups("outer", "outer/inner", "outer2")
        self.background(f"steps 1 {CGROUPS}/outer2/cgroup.procs=0 600000")
        self.record_in_guest(
            f"-a -G 'outer/inner, /outer/' -c {CGROUPS}/outer {RATE} "
            f"steps 1 {CGROUPS}/outer/inner/cgroup.procs=0 800"
        )
        self.assertEqual(list(self.groups("steps")), ["/outer/inner"])
        self.assertEqual(len(support.rows(self.trace, "--threads")), 1)
        self.assert_sampled_once(self.thread("steps"))

    def test_a_cgroup_that_comes_and_goes_while_recording_has_its_name(self):
        folder = f"{CGROUPS}/brief"
        script = f"mkdir {folder}; steps 1 {folder}/cgroup.procs=0 40; rmdir {folder}"
        self.record_in_guest(f"-a --stacks none sh -c '{script}'")
        self.assertLessEqual(set(self.groups("steps")), {"/", "/brief"})
        self.assertTrue(self.samples("--cgroup", "/brief"))

    def test_recording_ends_when_the_cgroup_is_removed(self):
        self.make_cgroups("doomed")
        self.guest.output("rm -f run.trc")
        self.background(f"(until [ -e run.trc ]; do sleep 0.1; done; rmdir {CGROUPS}/doomed)")
        self.assertIn("recording cgroup /doomed", self.record_in_guest("-c doomed"))
        self.assertEqual(support.info(self.trace)["finished"], "yes")


class MovedTaskTest(SystemCase):
    """One thread spends 400 ms in /a, 800 in /b, 200 in /a and 600 in /b, and never sleeps."""

    def boot(self):
        return guests.x86_64_steady()

    def record_moves(self, target):
        self.make_cgroups("a", "b")
        to_a, to_b = (f"{CGROUPS}/{name}/cgroup.procs=0" for name in "ab")
        self.record_in_guest(f"{target} {RATE} steps 1 {to_a} 400 {to_b} 800 {to_a} 200 {to_b} 600")

    def test_a_cgroup_is_charged_only_while_the_task_is_in_it(self):
        self.record_moves("-c a")
        stat = self.guest.output(f"cat {CGROUPS}/a/cpu.stat")
        used_ms = int(re.search(r"usage_usec (\d+)", stat)[1]) / 1000
        self.assertAlmostEqual(float(self.thread("steps")["cpu_ms"]), used_ms, delta=30)

    def test_time_in_another_cgroup_is_not_taken_for_a_wait(self):
        self.record_moves("-c a --off-cpu")
        waits = support.folded(self.trace, "--show", "off")
        self.assertLess(sum(waits.values()), 400_000)

    def test_each_cgroup_gets_its_part_of_a_command(self):
        self.record_moves("")
        for path, milliseconds in ("/a", 600), ("/b", 1400):
            row = self.thread("steps", "--cgroup", path)
            self.assertAlmostEqual(float(row["cpu_ms"]), milliseconds, delta=60)
            self.assertAlmostEqual(int(row["samples"]), milliseconds / 5, delta=20)


class HotplugTest(SystemCase):
    def setUp(self):
        super().setUp()
        self.switch = f"{CPUS}/cpu1/online"
        self.addCleanup(self.guest.write, self.switch, 1)

    def assert_resumes_on_cpu_1(self, target, before=""):
        script = f"{before} echo 1 >{self.switch}; sleep 0.3; taskset 2 steps 1 1000"
        self.record_in_guest(f"{target} {RATE} sh -c '{script}'")
        self.assertEqual({row["cpu"] for row in self.samples("--comm", "steps")}, {"1"})
        self.assert_sampled_once(self.thread("steps"))

    def test_samples_resume_after_a_cpu_was_off_for_a_moment(self):
        for target in "-a", "-C 1", "-c /", "":
            with self.subTest(target=target):
                self.assert_resumes_on_cpu_1(target, before=f"echo 0 >{self.switch};")

    def test_a_cpu_that_was_offline_at_the_start_is_sampled(self):
        for target in "-a", "":
            with self.subTest(target=target):
                self.guest.write(self.switch, 0)
                self.assert_resumes_on_cpu_1(target)


class NoControllerTest(SystemCase):
    def boot(self):
        return self.enterContext(guests.Guest("x86_64", append="no_controllers=1"))

    def test_samples_get_their_cgroup_from_proc_and_c_says_what_to_enable(self):
        self.make_cgroups("job")
        self.record_in_guest(f"{RATE} steps 1 {CGROUPS}/job/cgroup.procs=0 1000")
        self.assertEqual(max(self.groups("steps").items(), key=lambda item: item[1])[0], "/job")
        self.assertIn(b"echo +cpu", self.guest.run("rec -c job true").stderr)


class OtherMachineTest(SystemCase):
    """Cgroup v1, and 3 CPUs of which the middle one is offline."""

    @classmethod
    def setUpClass(cls):
        guest = guests.Guest("x86_64", cpus=3, cgroup_version=1, append="possible_cpus=140")
        cls.own = cls.enterClassContext(guest)
        cls.own.write(f"{CPUS}/cpu1/online", 0)

    def boot(self):
        return self.own

    def test_a_gap_in_the_online_list_is_passed_over(self):
        self.record_in_guest(f"-a {RATE} taskset 4 steps 1 300")
        self.assertEqual({row["cpu"] for row in self.samples()}, {"0", "2"})

    def test_a_machine_may_have_more_than_128_cpus(self):
        """Emulating that many takes too long, so all the others are offline."""
        self.guest.output(f"echo 0-139 >present; mount --bind present {CPUS}/present")
        self.addCleanup(self.guest.output, f"umount {CPUS}/present")
        for target in "-a", "-C 2,139", "":
            self.record_in_guest(
                f"{target} {RATE} --stacks fp --ring-size 64K taskset 4 steps 1 200"
            )
            self.assert_sampled_once(self.thread("steps"))

    def test_an_offline_cpu_alone_is_an_error(self):
        result = self.guest.run("rec -C 1 -d 1")
        self.assertEqual(result.status, 1)
        self.assertIn(b"cannot sample CPU 1: offline", result.stderr)

    def test_a_v1_cgroup_is_found_by_either_path(self):
        root = f"{CGROUPS}/perf_event"
        self.make_cgroups("job", root=root)
        for path in "job", f"{root}/job":
            self.record_in_guest(f"-c {path} {RATE} steps 1 100 {root}/job/tasks=0 300")
            self.assertEqual(list(self.groups("steps")), ["/job"])


class KernelModules(GuestCase):
    def test_a_module_that_takes_anothers_place_has_its_own_name(self):
        steps = [
            f"insmod /modules/{name}.ko; echo -n {name} >/proc/$$/comm; "
            f"for i in 1 2 3 4 5 6 7 8; do echo 400 >/sys/module/{name}/parameters/spin_ms; done; "
            f"sleep 2; rmmod {name}"
            for name in ("spinner_a", "spinner_b")
        ]
        self.record_in_guest(f"-F 200 --stacks fp -- sh -c '{'; '.join(steps)}'")
        for name in ("spinner_a", "spinner_b"):
            top = support.rows(self.trace, "--top", "--comm", name)
            self.assertEqual(
                [row["module"] for row in top if row["function"] == "spin"], [f"[{name}]"]
            )
