"""Recording at 4 kHz for about 10 s with `--stacks fp`, of programs that keep frame pointers"""

import comparison
import peers
import programs

PROGRAMS = {"Go": programs.go, "Node": programs.node, "JVM": programs.java}


def run(bench):
    recorders = {
        "rec": peers.Rec(bench.folder, "--stacks", "fp"),
        "perf": peers.Perf(bench.folder, "-g", "-z"),
    }
    for name, program in PROGRAMS.items():
        short, long = comparison.short_and_long(bench, recorders, program)
        comparison.add_cpu(bench, name, short, long, 2)
        comparison.add_share(bench, f"{name}: size", long["size"], "B a sample", 3)
