"""Runs the fuzzers, one after the other.

Usage: tests/fuzz/run.py [TARGET...] [--seconds N | --check]
--check is a short run from a fixed seed. Every run starts from seeds.py and from the inputs in
findings/TARGET, which once failed. A search keeps its corpus under the build folder.
"""

import argparse
import os
import re
import sys
import tempfile
from pathlib import Path

import seeds
import support

HERE = Path(__file__).resolve().parent
TARGETS = sorted(source.stem.removeprefix("fuzz_") for source in HERE.glob("fuzz_*.c"))
FUZZ_BUILD = support.BUILD / "fuzz"
CHECK_RUNS = 5000


def fuzz(target, arguments, folder):
    corpus = folder / "corpus" if arguments.check else FUZZ_BUILD / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for index, seed in enumerate(getattr(seeds, target)(folder)):
        (corpus / f"seed-{index}").write_bytes(seed)
    if arguments.check:
        limits = ["-seed=1", f"-runs={CHECK_RUNS}"]
    else:
        limits = [f"-max_total_time={arguments.seconds}"]
    result = support.run(
        FUZZ_BUILD / f"fuzz_{target}",
        *limits,
        "-timeout=60",
        "-close_fd_mask=3",
        "-print_final_stats=1",
        f"-artifact_prefix={FUZZ_BUILD}/{target}-",
        corpus,
        *HERE.glob(f"findings/{target}"),
        env={**os.environ, "FUZZ_BINARY": seeds.ring_binary(), "FUZZ_SYSFS": seeds.sysfs(folder)},
        status=None,
        timeout=None,
        errors="replace",
    )
    if result.returncode:
        print(*(line for line in result.stderr.splitlines() if line[:1] != "#"), sep="\n")
    runs, edges = (re.findall(r"^#(\d+).* cov: (\d+)", result.stderr, re.M) or [(0, 0)])[-1]
    print(f"{target}: {'FAILED' if result.returncode else 'ok'}, {runs} inputs, {edges} edges")
    return result.returncode == 0


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("targets", nargs="*", default=TARGETS)
    parser.add_argument("--seconds", type=int, default=600)
    parser.add_argument("--check", action="store_true")
    arguments = parser.parse_args()
    failed = 0
    for target in arguments.targets:
        with tempfile.TemporaryDirectory(prefix="recrep-") as folder:
            failed += not fuzz(target, arguments, Path(folder))
    print(f"{len(arguments.targets) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
