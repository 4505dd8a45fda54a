"""Pack a guest's root file system as a cpio archive, uncompressed for the sake of boot time."""

import argparse
import os
import re
import stat
import subprocess
from pathlib import Path, PurePosixPath

FOLDERS = "dev proc sys tmp scratch usr/local/bin".split()
PROGRAMS = {
    "bin/busybox": "bin/busybox",
    "usr/bin/perf": "usr/bin/perf",
    "usr/sbin/cpufreq": "usr/bin/cpufreq",
}
# Besides what PROGRAMS need: the shared libraries of `rec`, `rep` and the workloads.
LIBRARIES = (
    "libc.so.6 libm.so.6 libgcc_s.so.1 libstdc++.so.6 libbpf.so.1 libdw.so.1 libzstd.so.1 "
    "libprotobuf-c.so.1"
).split()
ACCOUNTS = {
    "etc/passwd": b"root:x:0:0::/tmp:/bin/sh\nuser:x:1000:1000::/tmp:/bin/sh\n",
    "etc/group": b"root:x:0:\nuser:x:1000:\n",
}


class Archive:
    """A cpio archive in the "newc" format: see the kernel's early-userspace/buffer-format.rst."""

    def __init__(self, file):
        self._file = file
        self._names = {"."}

    def __contains__(self, name):
        return str(name) in self._names

    def add_folder(self, name):
        self._add(name, stat.S_IFDIR | 0o755, b"")

    def add_file(self, name, content, mode=0o755):
        self._add(name, stat.S_IFREG | mode, content)

    def finish(self):
        self._add("TRAILER!!!", 0, b"")

    def _add(self, name, mode, content):
        if name in self:
            return
        self.add_folder(PurePosixPath(name).parent)
        self._names.add(str(name))
        encoded = os.fsencode(name) + b"\0"
        fields = (len(self._names), mode, 0, 0, 1, 0, len(content), 0, 0, 0, 0, len(encoded), 0)
        header = b"070701" + b"".join(b"%08x" % field for field in fields)
        for part in (header + encoded, content):
            self._file.write(part + bytes(-len(part) % 4))


def find_library(packages, soname):
    return next(packages.glob(f"**/lib/*-linux-*/{soname}"), None)


def add_with_libraries(archive, packages, source, name):
    if name in archive:
        return
    archive.add_file(name, source.read_bytes())
    headers = subprocess.check_output(
        ["readelf", "--dynamic", "--segments", source], text=True, env={**os.environ, "LC_ALL": "C"}
    )
    for loader in re.findall(r"program interpreter: /(.*)\]", headers):
        archive.add_file(loader, find_library(packages, Path(loader).name).read_bytes())
    for soname in re.findall(r"Shared library: \[(.*)\]", headers):
        library = find_library(packages, soname)
        add_with_libraries(archive, packages, library, library.relative_to(packages))


def add_userland(archive, packages):
    """Add those of the programs and libraries that this folder of unpacked packages has."""
    for source, name in PROGRAMS.items():
        if (packages / source).exists():
            add_with_libraries(archive, packages, packages / source, name)
    for soname in LIBRARIES:
        if library := find_library(packages, soname):
            add_with_libraries(archive, packages, library, library.relative_to(packages))


def add_tree(archive, root):
    for path in sorted(root.rglob("*")):
        if path.is_file():
            archive.add_file(path.relative_to(root), path.read_bytes())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--userland", type=Path, nargs="+", help="folders of unpacked packages")
    parser.add_argument("--tree", type=Path, nargs="+", help="folders to copy whole into the root")
    arguments = parser.parse_args()

    with open(arguments.output, "wb") as file:
        archive = Archive(file)
        for folder in FOLDERS:
            archive.add_folder(folder)
        for name, content in ACCOUNTS.items():
            archive.add_file(name, content, 0o644)
        archive.add_file("init", Path(__file__).with_name("init").read_bytes())
        for packages in arguments.userland:
            add_userland(archive, packages)
        for root in arguments.tree:
            add_tree(archive, root)
        archive.finish()


if __name__ == "__main__":
    main()
