"""Writes traces byte by byte, as docs/format.md describes them: also ones that rec never would."""

import ctypes
import struct
import zlib

from trace_file import BLOCK_HEADER, BLOCK_MAGIC, COLUMNS, ENDS_TRACE, FILE_MAGIC, RECORDS
from trace_file import STARTS_SEGMENT, zstd

zstd.ZSTD_compress.restype = ctypes.c_size_t
zstd.ZSTD_compress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2 + [ctypes.c_int]


def number(value):
    coded = bytearray()
    while value >= 0x80:
        coded.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes(coded) + bytes([value])


def delta(value):
    return number(value * 2 if value >= 0 else -value * 2 - 1)


def text(value):
    return (value if isinstance(value, bytes) else value.encode()) + b"\0"


ENCODERS = {
    "number": number,
    "delta": delta,
    "text": text,
    "double": lambda value: struct.pack("<d", value),
}


def record(name, *values, extra=b""):
    kind, layout = next((i, layout) for i, (known, layout) in enumerate(RECORDS) if known == name)
    encoders = [ENCODERS[field.split(":")[1]] for field in layout.split()]
    body = b"".join(encode(value) for encode, value in zip(encoders, values, strict=True)) + extra
    return number(kind) + number(len(body)) + body


def sealed(header):
    return header + struct.pack("<I", zlib.crc32(header))


def file_header(version=1):
    return sealed(FILE_MAGIC + struct.pack("<I", version))


def column(tag, content, packs=True):
    output = ctypes.create_string_buffer(len(content))
    size = zstd.ZSTD_compress(output, len(content), content, len(content), 1)
    stored = output.raw[:size] if packs and size < len(content) else content
    return number(tag) + number(len(content)) + number(len(stored)) + stored


def payload(**columns):
    return b"".join(column(COLUMNS.index(name), content) for name, content in columns.items())


def block(body, flags=STARTS_SEGMENT | ENDS_TRACE, sequence=0, times=(0, 0), kind=1, size=None):
    fields = (kind, flags, sequence, len(body) if size is None else size, *times, zlib.crc32(body))
    return sealed(BLOCK_HEADER.pack(BLOCK_MAGIC, *fields, 0)[:-4]) + body


def one_thread(name="worker"):
    """The records that a sample needs."""
    return (
        record("event", name, 0, 1000000, 0)
        + record("thread", 0, 100, 0, name, name, name)
        + record("module", name, name, name, 0)
    )


def same_samples(count):
    """The columns, but for those of the stack, of samples a period apart that each weigh 1."""
    columns = {name: bytes(count) for name in ("thread", "time", "event", "mhz")}
    return {**columns, "cpu": b"\1" * count, "weight": delta(1) + bytes(count - 1)}


def recursion(depth, name="worker"):
    """The columns of one sample in a function that has called itself `depth` - 1 times."""
    new_edges = min(depth, 2)
    return {
        "records": one_thread(name),
        "functions": number(0) + number(0x1000),
        "names": text(name),
        **same_samples(1),
        "stack": b"\1",
        "anchor": b"\0",
        "edge": b"\1" * new_edges + b"\2" * (depth - new_edges) + b"\0",
        "callee": b"\1" * new_edges,
        "call_offset": bytes(new_edges),
        "leaf": b"\0",
        "leaf_offset": b"\0",
    }


def trace(**columns):
    return file_header() + block(payload(**columns))


def readings(series, rounds=1):
    """Columns with a reading a second of each (meter, scope, name, kind)."""
    count = len(series)
    first = delta(5000) + delta(10**6) + delta(10**9) + delta(0)
    return {
        "records": b"".join(
            record("series", *names, names[-1], kind, 1.0) for *names, kind in series
        ),
        "reading_series": b"".join(number(4 * index) for index in range(count)) * rounds,
        "reading_time": (delta(10**6) + bytes(count - 1)) * rounds,
        "reading_value": first * count + (delta(300) + bytes(3)) * count * (rounds - 1),
    }
