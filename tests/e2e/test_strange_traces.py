"""Traces from strangers: passed around, damaged, too large in what they claim, or oddly named."""

import base64
import csv
import gzip
import io
import json
import lzma
import random
import resource
import tarfile
import unicodedata
import zipfile
from xml.etree import ElementTree

import support
import trace_file
import trace_forge as forge
from support import folded, info, rep, rows
from trace_file import ENDS_TRACE, STARTS_SEGMENT
from trace_forge import number, record

RECORDED = support.FIXTURES / "traces" / "version-1" / "recorded.trc"
MILLION = 1 << 20
MAX_DEPTH = 1 << 14
VIEWS = ["--info", "--threads", "--modules", "--top", "--stacks", "--stacks --raw", "--samples"]
VIEWS += ["--hist cpufreq", "--readings", "--top --by cgroup"]


def capped():
    """Ends rep after 20 s of CPU time, at 1 GiB, or when it needs more than a small stack."""
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))
    if not support.IS_SANITIZED:
        resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
        resource.setrlimit(resource.RLIMIT_STACK, (192 << 10, 192 << 10))


def chain(bodies):
    """A trace of one segment."""
    last = len(bodies) - 1
    return forge.file_header() + b"".join(
        forge.block(body, (i == 0) * STARTS_SEGMENT | (i == last) * ENDS_TRACE, i)
        for i, body in enumerate(bodies)
    )


class TestCase(support.TestCase):
    def holding(self, content):
        self.trace.write_bytes(content)
        return self.trace


class PassedAround(TestCase):
    def test_any_name_and_a_pipe_give_the_same_report(self):
        content = RECORDED.read_bytes()
        wanted = rep(RECORDED, "--samples", text=False).stdout
        for name in ("bug 12 (é) 日本.txt", "no-extension", "run.trc.gz"):
            (self.folder / name).write_bytes(content)
            self.assertEqual(rep(self.folder / name, "--samples", text=False).stdout, wanted)
        for name in ("-", "/dev/stdin"):
            self.assertEqual(rep(name, "--samples", input=content, text=False).stdout, wanted)

    def test_two_joined_with_cat_are_as_two_named(self):
        joined = self.holding(RECORDED.read_bytes() * 2)
        for view in VIEWS:
            self.assertEqual(rows(joined, *view.split()), rows(RECORDED, RECORDED, *view.split()))
        self.assertEqual(folded(joined), folded(RECORDED) + folded(RECORDED))

    def test_what_has_happened_to_a_trace_is_named(self):
        content = RECORDED.read_bytes()
        zipped, tarred = io.BytesIO(), io.BytesIO()
        with zipfile.ZipFile(zipped, "w") as archive:
            archive.write(RECORDED, "run.trc")
        with tarfile.open(fileobj=tarred, mode="w") as archive:
            archive.add(RECORDED, "run.trc")
        for changed, cause in (
            (gzip.compress(content), "gzip"),
            (lzma.compress(content), "xz"),
            (zipped.getvalue(), "zip archive"),
            (tarred.getvalue(), "tar archive"),
            (base64.encodebytes(content), "base64"),
            (content.replace(b"\n", b"\r\n"), "copied as text"),
            (content.replace(b"\n", b"\r\r\n"), "copied as text"),
            (content.replace(b"\r\n", b"\n"), "copied as text"),
            (content.replace(b"\r\n", b"\n").replace(b"\n", b"\r\n"), "copied as text"),
            (content.replace(b"\r", b""), "copied as text"),
            (content.replace(b"\r", b"\n"), "copied as text"),
            (content.replace(b"\n", b"\r"), "copied as text"),
            (content.decode(errors="replace").encode(), "copied as text"),
            (content.decode("latin-1").encode("utf-16"), "PowerShell"),
            (b"rec: recording make\n" + content, "standard error"),
            (forge.file_header(version=2) + content[16:], "use a newer rep"),
            (b"", "empty"),
            (b"hello\n", "not a trace"),
        ):
            with self.subTest(cause, start=changed[:12]):
                result = rep(self.holding(changed), status=1)
                self.assertIn(cause, result.stderr)
                self.assertEqual((result.stdout, result.stderr.count("\n")), ("", 1))

    def test_blocks_columns_records_and_fields_of_a_later_release_are_skipped(self):
        columns = forge.recursion(3)
        plain = rows(self.holding(forge.trace(**columns)), "--samples")
        columns["records"] += number(99) + number(2) + b"??" + record("fact", "a", "b", extra=b"??")
        content = forge.file_header() + forge.block(b"??", 0, kind=9)
        body = forge.column(77, b"?" * 99) + forge.payload(**columns)
        content += forge.block(body, STARTS_SEGMENT, 1) + forge.block(b"??", ENDS_TRACE, 2, kind=9)
        self.assertEqual(rows(self.holding(content), "--samples"), plain)
        self.assertEqual((info(self.trace)["a"], info(self.trace)["finished"]), ("b", "yes"))


class Damage(TestCase):
    def test_a_cut_trace_is_reported_up_to_its_last_whole_block(self):
        content, trace = RECORDED.read_bytes(), trace_file.Trace(RECORDED)
        for size in [1, 16] + [block.offset + into for block in trace.blocks for into in (3, 41)]:
            whole = [block for block in trace.blocks if block.offset + block.size <= size]
            if size < len(content):
                facts = info(self.holding(content[:size]))
                samples = trace_file.Trace(self.trace).samples if whole else []
                wanted = sum(sample.event["kind"] < 2 for sample in samples)
                self.assertEqual((facts["finished"], int(facts["samples"])), ("no", wanted))
                self.assertIn("unfinished", rep(self.trace, "--top").stderr)

    def test_the_zeros_that_a_power_cut_leaves_are_a_cut_and_others_are_damage(self):
        content, blocks = RECORDED.read_bytes(), trace_file.Trace(RECORDED).blocks
        block = max(blocks[:-1], key=lambda block: block.size)
        end = block.offset + block.size
        samples = info(self.holding(content[: block.offset]))["samples"]
        for written in (block.offset, (end - 8) // 512 * 512):
            self.assertGreaterEqual(written, block.offset)
            facts = info(self.holding(content[:written].ljust(end + 100, b"\0")))
            found = facts["finished"], facts["damaged"], facts["samples"]
            self.assertEqual(found, ("no", "no", samples))
        for damaged in (content[: block.offset].ljust(end, b"\0") + content[end:], content + b"\0"):
            self.assertEqual(info(self.holding(damaged), status=1)["damaged"], "yes")

    def test_a_flipped_bit_fails_every_view(self):
        content = RECORDED.read_bytes()
        for index, view in enumerate(VIEWS * 4):
            changed = bytearray(content)
            changed[random.Random(index).randrange(len(content))] ^= 1 << index % 8
            self.assertIn("damaged", rep(self.holding(changed), *view.split(), status=1).stderr)

    def test_rep_goes_on_from_the_next_segment(self):
        blocks = [
            forge.block(
                forge.payload(**{**forge.recursion(1), "names": name + b"\0"}), flags, sequence
            )
            for sequence, (name, flags) in enumerate(((b"a", 1), (b"b", 1), (b"c", 1 | ENDS_TRACE)))
        ]
        blocks[1] = blocks[1][:-1] + b"\xff"
        self.holding(forge.file_header() + b"".join(blocks))
        self.assertEqual(folded(self.trace, status=1), {("worker", "a"): 1, ("worker", "c"): 1})
        self.assertEqual(info(self.trace, status=1)["damaged"], "yes")


class Limits(TestCase):
    def test_a_claim_past_any_limit_is_refused_quickly(self):
        deepest = forge.recursion(MAX_DEPTH)
        many_nodes = {**forge.same_samples(300), "stack": b"\2" * 300, "anchor": bytes(300)}
        many_nodes |= {"node_low": bytes(300), "edge": (b"\2" * MAX_DEPTH + b"\0") * 300}
        long_climb = {
            **forge.same_samples(1),
            "stack": b"\1",
            "anchor": number(256),
            "edge": b"\2\0",
        }
        text = forge.payload(records=record("fact", "key", "v" * 4000) * 15000)
        functions = {"functions": bytes(2 * MILLION + 2), "names": bytes(MILLION + 1)}
        cases = {
            "stored size": forge.file_header() + forge.block(b"", size=2**32 - 1),
            "unpacked size": chain([number(0) + number(1 << 60) + number(1) + b"x"]),
            "name": forge.trace(**forge.recursion(1, "n" * 4097)),
            "depth": forge.trace(**forge.recursion(MAX_DEPTH + 1)),
            "cpu": forge.trace(**{**forge.recursion(1), "cpu": number(1 << 40)}),
            "events": forge.trace(records=record("event", "e", 0, 0, 0) * 257),
            "threads": forge.trace(records=record("thread", 0, 0, 0, "", "", "") * (MILLION + 1)),
            "functions": forge.trace(records=forge.one_thread(), **functions),
            "samples": forge.trace(records=forge.one_thread(), cpu=bytes(60 * MILLION)),
            "nodes": chain([forge.payload(**deepest), forge.payload(**many_nodes)]),
            "climb": chain([forge.payload(**deepest), forge.payload(**long_climb)]),
            "text": chain([text] * 40),
        }
        for name, content in cases.items():
            with self.subTest(name):
                self.assertIn(
                    "limit", rep(self.holding(content), status=1, preexec_fn=capped).stderr
                )

    def test_overlapping_blocks_are_not_checked_over_and_over(self):
        content = forge.file_header() + forge.block(b"", size=4 * MILLION) * 200000
        self.assertIn("overlap", rep(self.holding(content), status=1, preexec_fn=capped).stderr)

    def test_the_deepest_stack_and_longest_name_work_in_every_view_on_a_small_stack(self):
        self.holding(forge.trace(**forge.recursion(MAX_DEPTH, "f")))
        self.assertEqual(folded(self.trace, preexec_fn=capped), {("f",) * (MAX_DEPTH + 1): 1})
        for view in [*VIEWS, "--stacks --callers", "--top --focus f"]:
            for format in ("text", "csv", "xml", "json"):
                rep(
                    self.trace,
                    *view.split(),
                    "--format",
                    format,
                    "-o",
                    "/dev/null",
                    preexec_fn=capped
                )
        for export in ("html", "pprof", "speedscope"):
            rep(self.trace, "--format", export, "-o", self.folder / "export", preexec_fn=capped)
        rep(self.trace, "--diff", self.trace, preexec_fn=capped)
        self.holding(forge.trace(**forge.recursion(1, "n" * 4096)))
        self.assertEqual(rows(self.trace, "--top")[0]["function"], "n" * 4096)


class Names(TestCase):
    NAMES = [
        bytes(range(1, 256)),
        b"\x1b]0;title\x07\x1b[2J\xc2\x9b31m\r\n",
        "\u202eevil\u2028\ufffe\uffff\x85".encode() + b"\xed\xa0\x80\xf4\x90\x80\x80\xe6\x97",
        b'a,"b";<c>&amp;]]>\\',
        *(start + b"SUM(1)" for start in (b"=", b"+", b"-", b"@", b"\t=", b"\r=", b" =")),
    ]

    def reports(self, format, views=VIEWS):
        """Every view of traces in which every text is one of the names."""
        traces = []
        for name in self.NAMES:
            columns = forge.recursion(2, name)
            columns["records"] += record("fact", name, name) + record("fact", "kernel", name)
            series = [(meter, name, name, 1) for meter in (name, "count", "iostat")]
            readings = forge.readings([*series, ("mon-core", name, "llc_occupancy", 0)])
            readings["records"] += columns["records"]
            traces.append(forge.trace(**columns | readings))
        for content in traces:
            for view in [*views, "--counters", "--mon", "--iostat"]:
                result = rep(self.holding(content), *view.split(), "--format", format, text=False)
                self.assert_plain(result.stderr.decode())
                yield result.stdout.decode()

    def assert_plain(self, text):
        for character in set(text) - {"\n"}:
            self.assertNotIn(unicodedata.category(character), ("Cc", "Cf", "Zl"), text)

    def test_text_has_no_control_characters(self):
        for report in self.reports("text", ["", "--folded", *VIEWS]):
            self.assert_plain(report)

    def test_csv_is_well_formed_and_has_no_formulas(self):
        for report in self.reports("csv"):
            table = list(csv.reader(io.StringIO(report), strict=True))
            self.assertEqual({len(row) for row in table}, {len(table[0])})
            for cell in (cell for row in table for cell in row):
                self.assertFalse(cell.lstrip().startswith(tuple("=+-@")), cell)

    def test_xml_is_well_formed(self):
        for report in self.reports("xml"):
            self.assertIsNotNone(ElementTree.fromstring(report))

    def test_json_is_well_formed(self):
        for report in self.reports("json"):
            self.assertIsNotNone(json.loads(report))

    def test_an_ordinary_name_comes_back_as_it_is(self):
        name = 'std::map<é, 日本>::operator""&, \\'
        self.holding(forge.trace(**forge.recursion(1, name)))
        self.assertEqual(rows(self.trace, "--top")[0]["function"], name)
        self.assertIn(
            json.dumps(name),
            json.dumps(json.loads(rep(self.trace, "--top", "--format", "json").stdout)),
        )
