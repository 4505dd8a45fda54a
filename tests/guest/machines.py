"""The emulated machines, as QEMU command lines."""

from typing import NamedTuple

from support import BUILD

# Bus and device numbers of the root ports that modules/pcie_pmus/hisilicon.c counts for.
ROOT_PORTS = {0x16: (0x00, 0x04, 0x0A), 0x80: (0x00,)}


class Machine(NamedTuple):
    qemu: list
    kernel_arguments: str
    cpus: int


def _root_ports():
    for bus, devices in ROOT_PORTS.items():
        yield from ("-device", f"pxb-pcie,id=bus{bus},bus_nr={bus},bus=pcie.0")
        for device in devices:
            place = f"bus=bus{bus},addr={device:x},chassis={bus},slot={device}"
            yield from ("-device", f"pcie-root-port,id=port{bus}.{device},{place}")


# Without the TSC each reading of the clock is slow emulated I/O. Port services take 0.2 s a port.
_X86_64 = Machine(
    "qemu-system-x86_64 -M q35,sata=off -accel tcg,thread=multi -cpu max".split()
    + list(_root_ports()),
    "console=ttyS0 tsc=reliable pcie_ports=compat",
    cpus=2,
)
# Counting instructions gives the PMU its `instructions` event: one each 2 ns, at a 1 GHz clock.
# All CPUs share that count and take turns unfairly, so only a single CPU counts truly.
_ARM64 = Machine(
    "qemu-system-aarch64 -M virt,gic-version=3 -cpu max,pauth-impdef=on -icount shift=1".split(),
    "console=ttyAMA0",
    cpus=1,
)
# Its time passes with its instructions, 8 ns each, so a busy host changes nothing in it.
_X86_64_STEADY = Machine(
    "qemu-system-x86_64 -M q35,sata=off -cpu max -icount shift=3,sleep=off".split(),
    _X86_64.kernel_arguments,
    cpus=1,
)
MACHINES = {
    "x86_64": _X86_64,
    "x86_64-steady": _X86_64_STEADY,
    "arm64": _ARM64,
    "arm64-16k": _ARM64,
}

# Any panic ends QEMU. The rest skips work that is slow under emulation and that no test needs.
_KERNEL_ARGUMENTS = "panic=-1 oops=panic quiet cryptomgr.notests mitigations=off init_on_alloc=0"


def command_line(name, *, cpus, megabytes, kernel_arguments, channel_fd, disk):
    """Return a command whose standard output is the guest's console."""
    machine = MACHINES[name]
    folder = BUILD / "guest" / name.removesuffix("-steady")
    if not (folder / "initramfs").exists():
        raise FileNotFoundError(f"{folder} holds no guest: run `make guests`")
    return [
        *machine.qemu,
        *"-nodefaults -no-user-config -no-reboot -nic none -display none -serial stdio".split(),
        *("-smp", str(cpus or machine.cpus), "-m", str(megabytes)),
        *("-kernel", folder / "kernel/vmlinux", "-initrd", folder / "initramfs"),
        *("-append", f"{machine.kernel_arguments} {_KERNEL_ARGUMENTS} {kernel_arguments}"),
        *("-device", "virtio-serial-pci,bus=pcie.0,max_ports=2"),
        *("-chardev", f"socket,id=agent,fd={channel_fd}"),
        *("-device", "virtserialport,chardev=agent,nr=1"),
        *(_disk_options(disk) if disk else ()),
    ]


def _disk_options(disk):
    yield from ("-drive", f"id=scratch,if=none,format=raw,file={disk.path}")
    yield from ("-device", "virtio-blk-pci,bus=pcie.0,drive=scratch")
