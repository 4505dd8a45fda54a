"""Runs the benchmarks, each beside its peers, and prints a table for each.

Usage: tests/bench/run.py [--quick] [--repeats N] [--only PROGRAM] [NAME...]
NAME picks tests/bench/bench_NAME.py. --quick only shows that the benchmarks work. --only
picks among the programs of `record`. The missed bars come last, the widest gap first.
"""

import argparse
import dataclasses
import importlib
import math
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path += [str(HERE.parent), str(HERE.parent / "guest")]


@dataclasses.dataclass
class Bench:
    """What a benchmark's `run` is given."""

    folder: Path
    is_quick: bool
    repeats: int
    only: str
    gaps: list

    @property
    def lengths(self):
        """The seconds of a short run and of a long one."""
        return (0.5, 1.5) if self.is_quick else (2, 10)

    def once(self):
        return dataclasses.replace(self, repeats=1)

    def wants(self, name):
        return self.only in name

    def add(self, job, ours, unit, peers=None, at_most=None, at_least=None):
        """One row: our figure, the peers' by name, and any bar in the same unit."""
        is_met = (at_most is None or ours <= at_most) and (at_least is None or ours >= at_least)
        bar = verdict = ""
        if at_most is not None or at_least is not None:
            bar = f"≤ {figure(at_most)}" if at_least is None else f"≥ {figure(at_least)}"
            verdict = "met" if is_met else "**missed**"
        others = ", ".join(f"{name} {figure(value)}" for name, value in (peers or {}).items())
        print(f"| {job} | {figure(ours)} {unit} | {others} | {bar} | {verdict} |", flush=True)
        if not is_met:
            larger, smaller = (ours, at_most) if at_least is None else (at_least, ours)
            self.gaps.append((larger / smaller if smaller else math.inf, job))


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--only", default="")
    arguments = parser.parse_args()
    names = arguments.names or sorted(path.stem[6:] for path in HERE.glob("bench_*.py"))
    gaps = []
    for name in names:
        module = importlib.import_module(f"bench_{name}")
        print(f"\n{module.__doc__.splitlines()[0]}\n")
        print("| Job | recrep | Peers | Bar | |\n|---|---|---|---|---|", flush=True)
        with tempfile.TemporaryDirectory(prefix="recrep-bench-") as folder:
            repeats = 1 if arguments.quick else arguments.repeats
            bench = Bench(Path(folder), arguments.quick, repeats, arguments.only, [])
            module.run(bench)
        gaps += [(gap, f"{name}: {job}") for gap, job in bench.gaps]
    print(f"\n{len(gaps)} bars missed")
    for gap, job in sorted(gaps, reverse=True):
        print(f"{gap:6.2f} times: {job}")
    return int(bool(gaps) and not arguments.quick)


if __name__ == "__main__":
    sys.exit(main())
