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


def java(seconds):
    return ["java", "-XX:+PreserveFramePointer", WORKLOADS / "Words.java", seconds]


def redis(seconds):
    """Under load. The checker is the server by another name, and installs no service."""
    script = """
        cd "$(mktemp -d)"; trap 'rm -r "$PWD"' EXIT
        (exec -a redis-server redis-check-rdb --port 0 --unixsocket socket --save '') &
        until [ -S socket ]; do sleep 0.01; done
        redis-benchmark -s socket -q -P 8 -r 100000 -n "$0" -t set,get,lpush,zadd,hset,lrange_100
        kill $!; wait
    """
    return ["bash", "-c", script, round(100000 * seconds)]


def thousand_threads(seconds):
    return [support.workload("crowd.c"), 1000, max(1, round(2 * seconds))]
