"""Valid inputs for each fuzz target to start from. Each function takes a scratch folder."""

import struct
from pathlib import Path

import support
import trace_file
import trace_forge as forge

RING_BINARY_FLAGS = ("-Wl,-z,noseparate-code",)
COMMAND_LINES = """
rec -t 100,101 -p 7-9,name -F 4k -d 2.5s --last 1m --max-size 8MiB -i 100ms -o - -- true
rec -e cpu-clock:u,page-faults -e sched:sched_switch -e cpu/event=0x3c,umask=1,name=a/k -e r1a8
rec -C 0-3,8 --call-graph dwarf,8192 --period 0x10 --ring-size 64k --cpufreq probe --off-cpu
rec --count=cycles,instructions,L1-dcache-load-misses -M insn_per_cycle -c a,b/c
rec --mon llc:0,2-3;mbl:[4-7];all:[0,1],9 --mon-pid mbt:[1,2];all:3 --iostat=0000:16,80
rec --busiest=3 --mon all --mon-pid top --iostat=list --backend lperf
rep a.trc --stacks --raw --tid 1-5 --comm a,b --time 1.5..2m --by cpu --min-percent 2% -n 3
rep --hist cpufreq --slot 100 --idle --time 12:30:01.5..13:00 --format json -o a.csv --cgroup /a
rep --counters --interval=2s --mon --sort llc --show wall --diff b.trc --event cycles
"""


def ring_binary():
    return support.workload("shares.c", *RING_BINARY_FLAGS)


def unpacked(path):
    """The trace with its columns stored as they are, where mutations can reach them."""
    content = forge.file_header()
    for block in trace_file.blocks(path):
        body = b"".join(forge.column(*column, packs=False) for column in block.columns.items())
        content += forge.block(body, block.flags, block.sequence, (block.start_us, block.end_us))
    return content


def meter_series():
    amounts = {
        ("mon-core", "0-1"): "cycles instructions cache-misses mbm_local_bytes mbm_total_bytes",
        ("count", "/a"): "cycles instructions task-clock branches branch-misses",
        ("iostat", "0000:16"): "Inbound_Read Outbound_Write",
        ("iostat", "0000:16:04.0"): "Inbound_Read",
    }
    levels = [("mon-core", "0-1", "llc_occupancy"), ("mon-pid", "7", "llc_occupancy")]
    levels += [("cpufreq", "cpu0", "frequency"), ("cpufreq", "cpu-thermal", "temperature")]
    series = [(*place, name, 1) for place, names in amounts.items() for name in names.split()]
    return series + [(*level, 0) for level in levels]


def trace(folder):
    traces = [unpacked(path) for path in sorted(support.FIXTURES.glob("traces/*/*.trc"))]
    traces.append(forge.trace(**forge.recursion(40)) * 2)
    traces.append(forge.trace(**forge.readings(meter_series(), rounds=3)))
    choices = [(view, 0, view % 4) for view in range(24)] + [(4, 6, 0), (5, 1, 0)]
    choices += [(0, 0, export) for export in (4, 5, 6)]
    return [bytes(choice) + content for choice in choices for content in traces]


def ring(folder):
    """A process that maps the binary and is sampled all over it, in a layout like rec's."""
    origin = struct.pack("<IIQQ", 7, 7, 1000, 0)
    base, size = 0x400000, ring_binary().stat().st_size

    def record(kind, body, misc=2):
        body += b"" if kind == 9 else origin + struct.pack("<Q", 1)
        return struct.pack("<IHH", kind, misc, 8 + len(body)) + body

    def sample(pc):
        registers = [0x7000] * 8 + [pc] + [0x7000] * 8
        stack = [pc + 8 * i for i in range(8)]
        words = [2, 2**64 - 128, 2**64 - 4096, 2, *registers, 64, *stack, 64]
        return record(
            9, struct.pack("<QQ", 1, pc) + origin + struct.pack(f"<{len(words)}Q", *words)
        )

    layout = struct.pack("<H", 0x40FF)
    start = record(3, struct.pack("<II8s", 7, 7, b"name"), misc=0x2000)
    start += record(10, struct.pack("<IIQQQ32x8s", 7, 7, base, size, 0, b"/binary"))
    start += record(1, struct.pack("<IIQQQ8s", 7, 7, 2 * base, size, 0, b"//anon"))
    end = record(7, struct.pack("<IIIIQ", 8, 7, 8, 7, 0)) + record(14, b"", misc=0x2000)
    end += record(2, struct.pack("<QQ", 1, 3)) + record(4, struct.pack("<IIIIQ", 7, 1, 7, 1, 0))
    offsets = range(0x700, 0x1100, 0x53)
    return [layout + start + sample(base + at) + sample(base + at + 9) + end for at in offsets]


def perf_data(folder):
    made_up = support.run(support.workload("many_samples.c"), 20, 3, 9, text=False).stdout
    inputs = [made_up]
    for options in ("-g", "-z --buildid-mmap", "--call-graph dwarf,256 --switch-events", "-s -d"):
        for output in (folder / "perf.data", "-"):
            command = (
                f"perf record -N -F 200 --no-bpf-event --synth no -o {output} {options}".split()
            )
            piped = support.run(*command, ring_binary(), 30, text=False).stdout
            inputs.append(piped or output.read_bytes())
    kept = support.FIXTURES.glob("**/*.data")
    return inputs + [path.read_bytes() for path in kept if path.stat().st_size < 64 << 10]


def perf_map(folder):
    return [b"\x14" + b"100 20 JS:*first a.js:1\n0x110 0x80 LFoo;::bar\r\n300 4 third\n40 8 cut"]


def proc(folder):
    files = ["/proc/self/stat", "/proc/self/status", "/proc/self/maps"]
    kallsyms = b"ffffffff81000000 T _stext\nffffffffc0001000 t ext4_read\t[ext4]\n"
    return [Path(file).read_bytes()[:2000] for file in files] + [kallsyms, b"0-3,8\n", b"0x2a\n"]


def options(folder):
    return [line.replace(" ", "\n").encode() for line in COMMAND_LINES.strip().splitlines()]


def go_table(start):
    """Go 1.20's table for one function. A real Go program is too large to mutate."""
    header = struct.pack("<IHBB8Q", 0xFFFFFFF1, 0, 1, 8, 1, 0, start, 72, 0, 0, 88, 96)
    names, frame_sizes = b"main.main".ljust(16, b"\0"), bytes([0, 2, 4, 16, 100, 15, 1, 0])
    index = struct.pack("<4I", 0, 16, 0x800, 0)
    return header + names + frame_sizes + index + struct.pack("<11I", 0, 0, 0, 0, 1, *[0] * 6)


def elf(folder):
    variants = [(), ("-s",), ("-g", "-fno-asynchronous-unwind-tables"), ("-Wl,--no-eh-frame-hdr",)]
    programs = [support.workload("shares.c", *RING_BINARY_FLAGS, *flags) for flags in variants]
    (folder / "table").write_bytes(go_table(0x900))
    support.run("objcopy", f"--add-section=.gopclntab={folder}/table", programs[1], folder / "go")
    return [program.read_bytes() for program in [*programs, folder / "go"]]


def sysfs(folder):
    """A tree with one PMU, for the syntax of events."""
    files = {"type": "4", "format/event": "config:0-7", "format/umask": "config:8-15,32-35"}
    for name, content in {**files, "events/cycles": "event=0x3c"}.items():
        path = folder / "sysfs/bus/event_source/devices/cpu" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content + "\n")
    return folder / "sysfs"
