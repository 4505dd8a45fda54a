"""Recording a parallel build of hundreds of short processes, at 4 kHz"""

import comparison
import peers
import support


def compare(bench, count):
    source = support.WORKLOADS / "seccomp_jail.c"
    rule = f"all: $(shell seq {count})\n%:: ; @gcc -O2 -c {source} -o /dev/null\n"
    (bench.folder / "Makefile").write_text(rule + "Makefile: ;\n")
    target = ["env", "-u", "MAKEFLAGS", "make", "-j8", "-C", bench.folder]
    recorders = peers.with_unwind_tables(bench.folder)
    cpu = comparison.medians(bench, recorders, target)["cpu"]
    comparison.add_share(bench, f"{3 * count} processes: CPU", cpu, "µs a sample", 3)
    support.run(*recorders["rec"].command(target))
    facts = support.info(recorders["rec"].files[0])
    bench.add(f"lost, beside {int(facts['samples']):,} samples", int(facts["lost"]), "", at_most=0)


def run(bench):
    for count in (10,) if bench.is_quick else (150, 330):
        compare(bench, count)
