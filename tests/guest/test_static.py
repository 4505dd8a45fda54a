"""The static recorders are small, and need nothing of the system but its kernel."""

import guests
import machines
import support

LARGEST_SIZE = 3.5 * 2**20
# Each recorder's guest, and the compiler of its programs.
BUILDS = {
    "static": (guests.x86_64, "gcc"),
    "arm64": (guests.arm64, "aarch64-linux-gnu-gcc"),
    "arm": (guests.arm64, "arm-linux-gnueabihf-gcc"),
}

# A new sysfs has no tracefs below it, and the kernel's BTF is covered.
IN_EMPTY_ROOT = """
cd /tmp/static; mkdir -p root/proc root/sys; cp rec root
unshare -m sh -ec '
    mount -t proc proc root/proc
    mount -t sysfs sysfs root/sys
    mount -t tmpfs none root/sys/kernel/btf
    ./shares 100000 >/dev/null &
    trap "kill $!" EXIT
    until grep -qs video /proc/$!/task/*/comm; do sleep 0.01; done
    chroot root /rec -p $! -d 0.5 -o -
'
"""


class StaticTest(support.TestCase):
    def install(self, build):
        boot, compiler = BUILDS[build]
        guest = boot()
        guest.put(machines.BUILD / build / "rec", "/tmp/static/rec")
        guest.put(support.workload("shares.c", compiler=compiler), "/tmp/static/shares")
        return guest

    def run_recorder(self, guest, command, **options):
        status, trace, errors = guest.run(command, timeout=600, **options)
        self.assertEqual(status, 0, errors)
        return trace

    def assert_work_is_unwound(self, trace):
        lines = support.rep("-", "--folded", input=trace, text=False).stdout.decode()
        self.assertRegex(lines, r"(?m)^video;[^[]+;run_job;decode_frames \d+$")

    def test_each_is_one_small_stripped_file(self):
        for build in BUILDS:
            with self.subTest(build):
                recorder = machines.BUILD / build / "rec"
                self.assertLessEqual(recorder.stat().st_size, LARGEST_SIZE)
                layout = support.run("readelf", "--segments", "--sections", recorder).stdout
                self.assertNotRegex(layout, r"INTERP|DYNAMIC|\.symtab|\.debug")

    def test_each_records_into_a_pipe_from_an_empty_root_without_btf_or_tracefs(self):
        for build in BUILDS:
            with self.subTest(build):
                self.assert_work_is_unwound(self.run_recorder(self.install(build), IN_EMPTY_ROOT))

    def test_each_goes_on_for_a_user_who_may_not_use_bpf(self):
        for build in BUILDS:
            guest = self.install(build)
            with self.subTest(build), guest.setting("/proc/sys/kernel/perf_event_paranoid", 2):
                command = "cd static; ./rec -o - -- ./shares 100"
                self.assert_work_is_unwound(self.run_recorder(guest, command, uid=guests.USER))

    def test_a_32_bit_x86_program_is_named_and_said_to_be_unsupported(self):
        guest = self.install("static")
        flags = ("-m32", "-nostdlib", "-static", "-Wl,--entry=spin")
        guest.put(support.workload("spin_without_libc.c", *flags), "/tmp/static/spin")
        command = """
            cd static; ./spin & trap "kill $!" EXIT
            until grep -q spin /proc/$!/comm; do sleep 0.01; done
            ./rec -p $! -d 0.5 -o -
        """
        self.trace.write_bytes(self.run_recorder(guest, command))
        samples = support.rows(self.trace, "--samples")
        self.assertEqual({row["end"] for row in samples}, {"unsupported-abi"})
        self.assertIn("[incomplete];spin", {row["stack"] for row in samples})
        self.assertIn("ABI", support.rep(self.trace).stdout)
