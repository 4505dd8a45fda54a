"""Real programs and their inputs, for tests and benchmarks. Each runs for about `seconds`."""

import functools
import os
import shutil

import support
from support import WORKLOADS

# Debian's own build, and not whichever comes first on the path.
PYTHON = "/usr/bin/python3"


def python(seconds):
    return [PYTHON, WORKLOADS / "parse_and_serialise.py", max(1, round(12 * seconds))]


def compile_cpp(seconds, compiler="g++"):
    """Under 4 s, the optimiser is left out, since the headers alone take a second."""
    size = ["-O2", f"-DKINDS={round(2 * seconds - 12)}"] if seconds >= 7 else ["-O0", "-DKINDS=1"]
    return [compiler, "-std=c++17", *size, "-c", WORKLOADS / "templates.cpp", "-o", os.devnull]


def clang(seconds):
    return compile_cpp(seconds, "clang++")


def sqlite(seconds):
    rows = f".parameter set @rows {round(180000 * seconds)}"
    return ["sqlite3", ":memory:", rows, f".read {WORKLOADS / 'queries.sql'}"]


def xz(seconds):
    """Compresses the start of a large binary that every machine with our tests has."""
    source = support.BUILD / "workloads" / f"xz-input-{seconds}"
    if not source.exists():
        source.parent.mkdir(parents=True, exist_ok=True)
        compiler = support.run("g++", "-print-prog-name=cc1plus").stdout.strip()
        with open(compiler, "rb") as binary:
            source.write_bytes(binary.read(round(2e6 * seconds)))
    return ["xz", "-T1", "-6", "-k", "-c", source]


def rustc(seconds):
    output = support.BUILD / "workloads" / "counting.s"
    output.parent.mkdir(parents=True, exist_ok=True)
    once = f'"{real_rustc()}" -O -g --emit asm -o "{output}" "{WORKLOADS / "counting.rs"}"'
    return ["sh", "-ec", "; ".join([once] * max(1, round(6 * seconds)))]


def real_rustc():
    return support.run("rustc", "--print", "sysroot").stdout.strip() + "/bin/rustc"


def node(seconds):
    return ["node", WORKLOADS / "scripted.js", max(1, round(25 * seconds))]


@functools.cache
def go_binary(*flags):
    support.require_program("go")
    folder = support.BUILD / "workloads" / ("go" + "".join(flags).replace(" ", ""))
    environment = {**os.environ, "GOCACHE": str(support.BUILD / "go-cache"), "GOFLAGS": ""}
    environment.setdefault("HOME", str(support.BUILD))
    source = WORKLOADS / "gopher.go"
    support.run(
        shutil.which("go"), "build", *flags, "-o", folder / "gopher", source, env=environment
    )
    return folder / "gopher"


def go(seconds):
    return [go_binary(), max(1, round(50 * seconds))]
