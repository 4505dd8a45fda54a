"""Take a bootable kernel and the few modules that guests need from an unpacked Debian package.

usage: extract_kernel.py UNPACKED_PACKAGE OUTPUT_FOLDER
"""

import lzma
import re
import shutil
import sys
from pathlib import Path

# Those that a kernel has built in are passed over.
WANTED_MODULES = (
    "virtio_pci virtio_console virtio_blk ext4 crc32c_generic "
    "cpufreq_userspace cpufreq_powersave cpufreq_ondemand"
).split()
XZ_MAGIC = b"\xfd7zXZ\0"
BZIMAGE_MAGIC = b"HdrS"
BZIMAGE_MAGIC_OFFSET = 0x202


def bootable(image):
    """Unpack an x86 kernel here, as that takes seconds under emulation. QEMU boots the ELF file."""
    if not image.startswith(BZIMAGE_MAGIC, BZIMAGE_MAGIC_OFFSET):
        return image
    payload_start = image.index(XZ_MAGIC)
    return lzma.LZMADecompressor().decompress(image[payload_start:])


def module_name(file_name):
    return file_name.partition(".")[0].replace("-", "_")


def copy_modules(source, target):
    """Copy the wanted modules with their dependencies, and index them for modprobe."""
    paths = {module_name(path.name): path for path in source.rglob("*.ko*")}
    dependencies = {}

    def copy(name):
        if name in dependencies:
            return
        module = paths[name].read_bytes()
        if module.startswith(XZ_MAGIC):
            module = lzma.decompress(module)
        (target / f"{name}.ko").write_bytes(module)
        direct = re.search(rb"\0depends=([^\0]*)", module)[1].decode().split(",")
        dependencies[name] = []
        for needed in map(module_name, filter(None, direct)):
            copy(needed)
            dependencies[name] += [needed, *dependencies[needed]]

    target.mkdir(parents=True)
    shutil.copy(source.with_name("modules.builtin"), target)
    for name in paths.keys() & WANTED_MODULES:
        copy(name)
    with open(target / "modules.dep", "w") as index:
        for name, needed in sorted(dependencies.items()):
            print(f"{name}.ko:", *(f"{other}.ko" for other in needed), file=index)


def main(package, output):
    (image,) = package.glob("boot/vmlinuz-*")
    release = image.name.removeprefix("vmlinuz-")
    (modules,) = package.glob(f"**/lib/modules/{release}/kernel")
    copy_modules(modules, output / "root/lib/modules" / release)
    (output / "vmlinux").write_bytes(bootable(image.read_bytes()))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
