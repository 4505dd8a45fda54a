"""An ext4 disk image that a guest writes and that the host reads afterwards, without mounting."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

E2FSCK_REPAIRED = 1


def _run(program, *arguments, check=True):
    # An ordinary user's PATH lacks the folders that hold e2fsprogs.
    path = shutil.which(program, path=os.environ["PATH"] + ":/usr/sbin:/sbin") or program
    return subprocess.run([path, *arguments], capture_output=True, check=check)


class ScratchDisk:
    def __init__(self, path, megabytes):
        self.path = path
        _run("mke2fs", "-q", "-t", "ext4", path, f"{megabytes}M")

    def read(self, name):
        """Return a file as the next boot would find it. No guest may be using the disk."""
        replay = _run("e2fsck", "-y", "-E", "journal_only", self.path, check=False)
        if replay.returncode > E2FSCK_REPAIRED:
            raise OSError(f"cannot replay the journal of {self.path}: {replay.stdout.decode()}")
        with tempfile.TemporaryDirectory() as folder:
            copy = Path(folder, "copy")
            # debugfs exits with 0 whatever happens.
            dump = _run("debugfs", "-R", f'dump "{name}" "{copy}"', self.path)
            if not copy.exists():
                raise FileNotFoundError(f"cannot read {name}: {dump.stderr.decode()}")
            return copy.read_bytes()
