"""QEMU guests for tests that need a kernel of their own. README.md describes their use."""

import atexit
import contextlib
import socket
import subprocess
import tempfile
from pathlib import Path
from shlex import quote

import machines
import support
from channel import Channel
from scratch_disk import ScratchDisk

ROOT = 0
USER = 1000
BOOT_SECONDS = 300
COMMAND_SECONDS = 120
SCRATCH_MEGABYTES = 128
CONSOLE_LINES_SHOWN = 40


class GuestError(Exception):
    """The guest has died, or a command that had to succeed has failed."""


class CommandTimeout(GuestError):
    """A command was killed for taking too long. The guest is still usable."""


class Guest:
    """A booted guest. Use it in a `with` statement, or call `close`."""

    def __init__(
        self, machine, *, cpus=None, megabytes=1024, cgroup_version=2, scratch=False, append=""
    ):
        self.machine = machine
        self._installed = set()
        with contextlib.ExitStack() as resources:
            folder = Path(resources.enter_context(tempfile.TemporaryDirectory(prefix="guest-")))
            self._console = folder / "console"
            self.scratch = ScratchDisk(folder / "disk", SCRATCH_MEGABYTES) if scratch else None
            host_end, guest_end = socket.socketpair()
            self._channel = Channel(host_end)
            resources.callback(self._channel.close)
            append += f" cgroup_version={cgroup_version}" + (" scratch=1" if scratch else "")
            with guest_end:
                self._start(guest_end, cpus=cpus, megabytes=megabytes, kernel_arguments=append)
            resources.callback(self.cut_power)
            with self._watching("booting"):
                if not self._channel.wait(BOOT_SECONDS):
                    raise TimeoutError(f"no answer in {BOOT_SECONDS} s")
                self._channel.receive()
            self._resources = resources.pop_all()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    @property
    def alive(self):
        return self._qemu.poll() is None

    def cut_power(self):
        """Stop at once, losing all that the guest has not written to its disk."""
        self._qemu.kill()
        self._qemu.wait()

    def close(self):
        self._resources.close()

    def console(self):
        return self._console.read_text(errors="replace")

    def run(self, command, *, timeout=COMMAND_SECONDS, uid=ROOT, input=b""):
        """Run a shell command in /tmp, and return its status, stdout and stderr."""
        with self._watching(f"running `{command}`"):
            self._channel.send(command, uid, input)
            in_time = self._channel.wait(timeout)
            if not in_time:
                self._channel.cancel()
            result = self._channel.receive()
        if not in_time:
            raise CommandTimeout(f"`{command}` took over {timeout} s\n{_printed(result)}")
        return result

    def output(self, command, **options):
        """Run commands that must all succeed (`set -e`), and return their stdout as text."""
        return self._check(command, **options).decode()

    def put(self, host_path, guest_path):
        """Copy a file in, with its permissions, creating folders as needed."""
        source = Path(host_path)
        target = quote(str(guest_path))
        self._check(
            f'mkdir -p "$(dirname {target})"; rm -f {target}; cat >{target}; '
            f"chmod {source.stat().st_mode & 0o777:o} {target}",
            input=source.read_bytes(),
        )

    def install(self, *programs):
        """Put programs on the PATH, each only once. By default, the host's rec and rep."""
        for program in set(map(Path, programs or (support.REC, support.REP))) - self._installed:
            self.put(program, f"/usr/local/bin/{program.name}")
            self._installed.add(program)
        return self

    def get(self, guest_path):
        return self._check(f"cat {quote(str(guest_path))}")

    def fetch(self, guest_path, host_path):
        """Copy a file out, such as a trace for the host's rep, and return its new path."""
        Path(host_path).write_bytes(self.get(guest_path))
        return host_path

    def write(self, guest_path, value):
        """Write a line to a file, as to one in /sys."""
        self._check(f"echo {quote(str(value))} >{quote(str(guest_path))}")

    @contextlib.contextmanager
    def setting(self, guest_path, value):
        """Change a file in /proc/sys or /sys, and change it back afterwards."""
        previous = self.get(guest_path).decode().strip()
        self.write(guest_path, value)
        try:
            yield
        finally:
            self.write(guest_path, previous)

    @contextlib.contextmanager
    def module(self, name, **parameters):
        """Load a test module from modules/, whose parameters are all numbers, and unload it."""
        arguments = " ".join(f"{key}={value:d}" for key, value in parameters.items())
        self._check(f"insmod /modules/{name}.ko {arguments}")
        try:
            yield
        finally:
            self._check(f"rmmod {name}")

    def _start(self, channel_end, **options):
        fd = channel_end.fileno()
        command = machines.command_line(self.machine, channel_fd=fd, disk=self.scratch, **options)
        with open(self._console, "wb") as console:
            self._qemu = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=console, stderr=console, pass_fds=[fd]
            )

    def _check(self, command, **options):
        result = self.run(f"set -e; {command}", **options)
        if result.status:
            raise GuestError(f"`{command}` ended with status {result.status}\n{_printed(result)}")
        return result.stdout

    @contextlib.contextmanager
    def _watching(self, activity):
        """Turn a broken channel into an error that shows the kernel's last words."""
        try:
            yield
        except OSError as error:
            self.cut_power()
            last_words = "\n".join(self.console().splitlines()[-CONSOLE_LINES_SHOWN:])
            raise GuestError(
                f"the {self.machine} guest died while {activity}: {error}\n{last_words}"
            ) from None


def _printed(result):
    return (result.stdout + result.stderr).decode(errors="replace")


_shared_guests = {}


def _shared(machine):
    """Boot on first use, and again after a crash so that one test does not fail all later ones."""
    if machine not in _shared_guests or not _shared_guests[machine].alive:
        _shared_guests[machine] = Guest(machine)
        atexit.register(_shared_guests[machine].close)
    return _shared_guests[machine]


def x86_64():
    return _shared("x86_64")


def x86_64_steady():
    return _shared("x86_64-steady")


def arm64():
    return _shared("arm64")


def arm64_16k():
    return _shared("arm64-16k")
