"""A second reader of traces, written from docs/format.md. It takes whole, undamaged files only."""

import ctypes
import struct
import zlib
from collections import defaultdict, namedtuple
from pathlib import Path

FILE_MAGIC = b"\x89TRC\r\n\x1a\n"
BLOCK_MAGIC = b"\xf1BLK"
BLOCK_HEADER = struct.Struct("<4sHHIIQQII")
STARTS_SEGMENT, ENDS_TRACE = 1, 2
COLUMNS = (
    "records functions names cpu thread time event weight mhz stack node_low anchor edge "
    "call_offset callee leaf leaf_offset reading_series reading_time reading_value"
).split()
ENDS = "root truncated no-unwind-info bad-frame unmapped unsupported-abi chain-end no-stack"
ENDS = [*ENDS.split(), "estimated"]
ROOTS = 16
U64 = 1 << 64

# By kind: its name, and each field's name and encoding.
RECORDS = [
    ("wall_clock", "time_us:number unix_us:number utc_offset_s:delta"),
    ("fact", "key:text value:text"),
    ("event", "name:text kind:number period_ns:number flags:number"),
    ("thread", "serial:number pid:number tid:delta comm:text process_comm:text cgroup:text"),
    ("module", "path:text build_id:text names_from:text flags:number"),
    ("series", "meter:text scope:text name:text unit:text kind:number scale:double"),
    ("gap", "kind:number time_us:number count:number"),
    ("usage", "thread:number cpu_us:number runnable_us:number"),
]

Block = namedtuple("Block", "offset size kind flags sequence start_us end_us columns")
Function = namedtuple("Function", "module start name")
Node = namedtuple("Node", "parent function call_site")
Sample = namedtuple("Sample", "time_us cpu thread event weight mhz end functions offsets")
Reading = namedtuple("Reading", "time_us series state value span_us enabled_ns running_ns")

zstd = ctypes.CDLL("libzstd.so.1")
zstd.ZSTD_decompress.restype = ctypes.c_size_t
zstd.ZSTD_decompress.argtypes = [ctypes.c_char_p, ctypes.c_size_t] * 2


class Cursor:
    def __init__(self, data=b""):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def take(self, size):
        self.at += size
        assert self.at <= len(self.data), "read past the end"
        return self.data[self.at - size : self.at]

    def number(self):
        value = shift = 0
        while (byte := self.take(1)[0]) & 0x80:
            value |= (byte & 0x7F) << shift
            shift += 7
        return value | byte << shift

    def delta(self):
        coded = self.number()
        return coded >> 1 ^ -(coded & 1)

    def double(self):
        return struct.unpack("<d", self.take(8))[0]

    def text(self):
        raw = self.take(self.data.index(0, self.at) + 1 - self.at)
        return raw[:-1].decode(errors="surrogateescape")


def unpack_columns(payload):
    columns = {}
    rest = Cursor(payload)
    while rest:
        tag, size = rest.number(), rest.number()
        columns[tag] = stored = rest.take(rest.number())
        if len(stored) != size:
            output = ctypes.create_string_buffer(size)
            assert zstd.ZSTD_decompress(output, size, stored, len(stored)) == size
            columns[tag] = output.raw
    return columns


def blocks(path):
    """The whole blocks of one recording."""
    data = Path(path).read_bytes()
    assert data[:12] == FILE_MAGIC + struct.pack("<I", 1), "not a trace of version 1"
    assert data[12:16] == struct.pack("<I", zlib.crc32(data[:12]))
    at = 16
    while (start := at + BLOCK_HEADER.size) <= len(data):
        magic, kind, flags, sequence, size, *times, checksum, seal = BLOCK_HEADER.unpack(
            data[at:start]
        )
        assert magic == BLOCK_MAGIC and seal == zlib.crc32(data[at : start - 4])
        payload = data[start : start + size]
        if len(payload) < size:
            return
        assert checksum == zlib.crc32(payload)
        columns = unpack_columns(payload) if kind == 1 else {}
        yield Block(at, start + size - at, kind, flags, sequence, *times, columns)
        at = start + size


def decompressed(path):
    """The file's own bytes, and then every column of every block, unpacked."""
    columns = [column for block in blocks(path) for column in block.columns.values()]
    return b"".join([Path(path).read_bytes(), *columns])


class Segment:
    """Decodes a segment's blocks, and adds their rows to the trace's."""

    def __init__(self, trace):
        self.trace = trace
        self.tables = defaultdict(list)
        self.nodes = [None] * ROOTS
        self.edges = defaultdict(list)  # by function; the roots share None
        self.leaves = defaultdict(list)
        self.next_callee = self.reading_us = 0
        self.lanes = defaultdict(lambda: defaultdict(int))
        self.last_readings = defaultdict(lambda: [0, 0, 0])

    def decode(self, block):
        self.column = {
            name: Cursor(block.columns.get(tag, b"")) for tag, name in enumerate(COLUMNS)
        }
        while self.column["records"]:
            self.read_record(self.column["records"])
        while column := self.column["functions"]:
            module = self.tables["module"][column.number()]
            function = Function(module, column.number(), self.column["names"].text())
            self.tables["function"].append(function)
        while self.column["cpu"]:
            self.trace.samples.append(self.read_sample(self.column))
        while self.column["reading_series"]:
            self.trace.readings.append(self.read_reading(self.column))
        assert not any(self.column.values()), "bytes are left over"

    def read_record(self, records):
        kind = records.number()
        body = Cursor(records.take(records.number()))
        if kind >= len(RECORDS):
            return
        name, layout = RECORDS[kind]
        fields = (field.split(":") for field in layout.split())
        record = {field: getattr(body, encoding)() for field, encoding in fields}
        if name == "thread":
            record["tid"] += record["pid"]
        if name == "usage":
            record["thread"] = self.tables["thread"][record["thread"]]
        self.tables[name].append(record)
        self.trace.records[name].append(record)

    def read_sample(self, column):
        cpu = column["cpu"].number() - 1
        lane = self.lanes[cpu]
        event = self.tables["event"][column["event"].number()]
        if thread := column["thread"].number():
            lane["thread"] = thread - 1
        lane["time"] = (lane["time"] + event["period_ns"] // 1000 + column["time"].delta()) % U64
        lane["weight"] = (lane["weight"] + column["weight"].delta()) % U64
        lane["mhz"] += column["mhz"].delta()
        lane["node"] = self.read_node(lane["node"], column)
        thread = self.tables["thread"][lane["thread"]]
        stack = self.expand(lane["node"], column)
        return Sample(lane["time"], cpu, thread, event, lane["weight"], lane["mhz"], *stack)

    def read_node(self, node, column):
        code = column["stack"].number()
        if code == 0:
            return node
        if code >= 3:
            return (code - 3) * 256 + column["node_low"].take(1)[0]
        if code == 2:
            node = column["anchor"].number() * 256 + column["node_low"].take(1)[0]
        else:
            for _ in range(column["anchor"].number()):
                node = self.nodes[node].parent
        while code := column["edge"].number():
            edges = self.edges[None if node < ROOTS else self.nodes[node].function]
            if code == 1:
                callee = column["callee"].number()
                callee = callee - 1 if callee else self.next_callee
                self.next_callee = max(self.next_callee, callee + 1)
                edges.append((callee, column["call_offset"].number()))
            self.nodes.append(Node(node, *edges[-1 if code == 1 else code - 2]))
            node = len(self.nodes) - 1
        return node

    def expand(self, node, column):
        """How the stack ends, its functions from the root, and the offset in each."""
        functions, offsets = [], []
        if node >= ROOTS:
            known = self.leaves[self.nodes[node].function]
            if not (code := column["leaf"].number()):
                known.append(column["leaf_offset"].number())
            offset = known[code - 1]
        while node >= ROOTS:
            functions.append(self.tables["function"][self.nodes[node].function])
            offsets.append(offset)
            node, offset = self.nodes[node].parent, self.nodes[node].call_site // 2
        return ENDS[node], functions[::-1], offsets[::-1]

    def read_reading(self, column):
        series, state = divmod(column["reading_series"].number(), 4)
        self.reading_us += column["reading_time"].delta()
        values = column["reading_value"]
        last = self.last_readings[series]
        last[:] = [(number + values.delta()) % U64 for number in last]
        value, span, enabled = last
        value -= U64 if value >= U64 // 2 else 0
        running = (enabled - values.delta()) % U64
        series = self.tables["series"][series]
        return Reading(self.reading_us, series, state, value, span, enabled, running)


class Trace:
    """`samples`, `readings`, and `records` by the name of their kind."""

    def __init__(self, path):
        self.samples, self.readings, self.records = [], [], defaultdict(list)
        self.blocks = [block for block in blocks(path) if block.kind == 1]
        for block in self.blocks:
            if block.flags & STARTS_SEGMENT:
                segment = Segment(self)
            segment.decode(block)
        self.start_us = self.blocks[0].start_us
        self.is_finished = bool(self.blocks[-1].flags & ENDS_TRACE)
