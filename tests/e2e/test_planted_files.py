"""Files that a target, or another user, has put where rec will look."""

import os
import shutil
import struct
from pathlib import Path

import obedient
import support
import trace_file
from support import NOBODY, folded, info, rec, workload

SECRET = "what_only_root_may_read"


class PerfMaps(obedient.TestCase):
    def setUp(self):
        super().setUp()
        support.require_root("record another user")
        options, program = self.as_ordinary_user(workload("obedient.c"))
        self.map = Path(f"/tmp/perf-{self.start_target(program, **options)}.map")
        self.map.unlink(missing_ok=True)
        self.addCleanup(self.map.unlink, missing_ok=True)
        self.line = f"{self.code_address:x} 100 {SECRET}\n"
        self.other = self.folder / "other"
        self.other.write_text(self.line)
        self.other.chmod(0o600)

    def has_name(self):
        recorder = self.start_recording("-p", self.target.pid)
        self.order("jit 100")
        self.stop(recorder)
        self.assertGreater(int(info(self.trace)["samples"]), 0)
        return SECRET.encode() in trace_file.decompressed(self.trace)

    def give_to_target(self):
        os.chown(self.map, NOBODY, NOBODY, follow_symlinks=False)

    def test_its_own_map_is_read(self):
        self.map.write_text(self.line)
        self.give_to_target()
        self.assertTrue(self.has_name())

    def test_a_symbolic_link_is_not_followed(self):
        self.map.symlink_to(self.other)
        self.give_to_target()
        self.assertFalse(self.has_name())

    def test_the_file_of_another_user_is_not_read(self):
        self.map.write_text(self.line)
        self.assertFalse(self.has_name())

    def test_a_fifo_does_not_hang_rec(self):
        os.mkfifo(self.map)
        self.give_to_target()
        self.assertFalse(self.has_name())

    def test_of_a_huge_map_the_end_is_read(self):
        with self.map.open("w") as file:
            file.seek(1 << 40)
            file.write("\n" + self.line)
        self.give_to_target()
        self.assertTrue(self.has_name())


class MappedPaths(obedient.TestCase):
    def setUp(self):
        super().setUp()
        self.program = Path(shutil.copy(workload("obedient.c"), self.folder))

    def record_functions(self):
        recorder = self.start_recording("-p", self.target.pid)
        self.order("spin 100")
        self.stop(recorder)
        return {function for stack in folded(self.trace) for function in stack}

    def test_what_takes_the_place_of_a_mapped_file_is_not_read(self):
        other = self.folder / "other"
        support.run("objcopy", f"--redefine-sym=spin={SECRET}", self.program, other)
        self.start_target(self.program)
        plants = (
            os.mkfifo,
            lambda path: path.symlink_to(other),
            lambda path: path.symlink_to("/dev/zero"),
        )
        for plant in plants:
            for path in (self.program, Path(f"{self.program} (deleted)")):
                path.unlink(missing_ok=True)
                plant(path)
            self.assertIn("spin", self.record_functions())
            self.assertNotIn(SECRET.encode(), trace_file.decompressed(self.trace))

    def test_a_debug_link_to_a_fifo_does_not_hang_rec(self):
        debug = self.folder / "names.debug"
        support.run("objcopy", "--only-keep-debug", self.program, debug)
        support.run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", self.program)
        debug.unlink()
        os.mkfifo(debug)
        self.start_target(self.program)
        self.assertIn(
            "obedient", {name.split("+0x")[0] for name in self.record_functions() if "+0x" in name}
        )

    def test_sections_that_claim_a_tebibyte_do_not_hang_rec(self):
        image = bytearray(self.program.read_bytes())
        (table,), (size, count) = struct.unpack_from("<Q", image, 40), struct.unpack_from(
            "<HH", image, 58
        )
        for index in range(1, count):
            struct.pack_into("<Q", image, table + index * size + 32, 24 << 35)
        self.program.write_bytes(image)
        os.truncate(self.program, 1 << 40)
        self.start_target(self.program)
        self.assertIn(
            "obedient", {name.split("+0x")[0] for name in self.record_functions() if "+0x" in name}
        )


class Outputs(support.TestCase):
    def setUp(self):
        super().setUp()
        support.require_root("make files of another user")
        self.victim = self.folder / "private" / "run.trc"
        self.victim.parent.mkdir()
        self.victim.write_text("precious")

    def plant(self, link, target):
        link.symlink_to(target)
        os.chown(link, NOBODY, NOBODY, follow_symlinks=False)

    def assert_untouched(self):
        self.assertEqual(os.listdir(self.victim.parent), ["run.trc"])
        self.assertEqual(self.victim.read_text(), "precious")

    def test_a_link_of_another_user_is_refused_wherever_it_is_in_the_path(self):
        self.plant(self.trace, self.victim)
        self.plant(self.folder / "dangling", self.victim.parent / "new")
        self.plant(self.folder / "folder", self.victim.parent)
        (self.folder / "ours").symlink_to("run.trc")
        for path in ("run.trc", "dangling", "folder/run.trc", "ours"):
            errors = rec("-o", path, "true", cwd=self.folder, status=125).stderr
            self.assertIn("symbolic link that another user made", errors)
            self.assert_untouched()

    def test_planted_names_are_replaced_and_never_written_through(self):
        self.trace.hardlink_to(self.victim)
        self.plant(self.folder / "run.trc.old", self.victim)
        self.record("true")
        self.assert_untouched()
        self.assertEqual(self.trace.stat().st_mode & 0o777, 0o600)

    def test_a_dump_passes_over_a_planted_link(self):
        self.plant(self.folder / "run.1.trc", self.victim.parent / "new")
        script = "kill -USR1 $PPID; until [ -s run.2.trc ]; do sleep 0.05; done"
        self.record("--last", "5s", "sh", "-c", script, cwd=self.folder)
        self.assert_untouched()

    def test_a_fifo_of_another_user_is_refused(self):
        os.mkfifo(self.trace)
        os.chown(self.trace, NOBODY, NOBODY)
        self.assertIn("of another user", rec("-o", self.trace, "true", status=125).stderr)

    def test_ones_own_link_is_followed_and_the_caller_of_sudo_gets_the_trace(self):
        self.plant(self.trace, "real.trc")
        self.record("true", env={**os.environ, "SUDO_UID": str(NOBODY), "SUDO_GID": str(NOBODY)})
        self.assertEqual((self.folder / "real.trc").stat().st_uid, NOBODY)
        self.assertEqual(info(self.trace)["finished"], "yes")
