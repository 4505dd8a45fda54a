"""Runs the benchmarks, each beside its peers, and prints a table for each.

Usage: tests/bench/run.py [--quick] [--repeats N] [NAME...]
NAME picks tests/bench/bench_NAME.py. --quick only shows that the benchmarks work.
"""

import argparse
import dataclasses
import importlib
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
    misses: int = 0

    def add(self, job, ours, unit, peers=None, at_most=None, at_least=None):
        """One row: our figure, the peers' by name, and the bar in the same unit, if there is one."""
        is_met = (at_most is None or ours <= at_most) and (at_least is None or ours >= at_least)
        bar = verdict = ""
        if at_most is not None or at_least is not None:
            bar = f"≤ {figure(at_most)}" if at_least is None else f"≥ {figure(at_least)}"
            verdict = "met" if is_met else "**missed**"
        others = ", ".join(f"{name} {figure(value)}" for name, value in (peers or {}).items())
        print(f"| {job} | {figure(ours)} {unit} | {others} | {bar} | {verdict} |", flush=True)
        self.misses += not is_met


def figure(value):
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def main():
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    names = arguments.names or sorted(path.stem[6:] for path in HERE.glob("bench_*.py"))
    misses = 0
    for name in names:
        module = importlib.import_module(f"bench_{name}")
        print(f"\n{module.__doc__.splitlines()[0]}\n")
        print("| Job | recrep | Peers | Bar | |\n|---|---|---|---|---|", flush=True)
        with tempfile.TemporaryDirectory(prefix="recrep-bench-") as folder:
            bench = Bench(
                Path(folder), arguments.quick, 1 if arguments.quick else arguments.repeats
            )
            module.run(bench)
        misses += bench.misses
    print(f"\n{misses} bars missed")
    return int(misses > 0 and not arguments.quick)


if __name__ == "__main__":
    sys.exit(main())
