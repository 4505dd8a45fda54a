"""The host's end of the channel to a guest. image/agent.c is the other end."""

import select
import struct
from typing import NamedTuple

HEADER = struct.Struct("<3I")
CANCEL = HEADER.pack(0, 0, 0)
# How long a guest may stall in mid-message, or take to kill a command, before it counts as dead.
PATIENCE_SECONDS = 60


class Result(NamedTuple):
    status: int  # as a shell gives it: 128 plus the signal for a killed command
    stdout: bytes
    stderr: bytes


class Channel:
    """Methods raise OSError when the guest is gone or does not answer."""

    def __init__(self, connection):
        self._connection = connection
        connection.settimeout(PATIENCE_SECONDS)

    def close(self):
        self._connection.close()

    def send(self, command, uid, input):
        encoded = command.encode() or b":"
        self._connection.sendall(HEADER.pack(uid, len(encoded), len(input)) + encoded + input)

    def cancel(self):
        self._connection.sendall(CANCEL)

    def wait(self, timeout):
        """Return whether a reply began within so many seconds."""
        return bool(select.select([self._connection], [], [], timeout)[0])

    def receive(self):
        status, stdout_size, stderr_size = HEADER.unpack(self._read(HEADER.size))
        return Result(status, self._read(stdout_size), self._read(stderr_size))

    def _read(self, size):
        data = bytearray()
        while len(data) < size:
            chunk = self._connection.recv(min(size - len(data), 1 << 20))
            if not chunk:
                raise ConnectionError("QEMU has exited")
            data += chunk
        return bytes(data)
