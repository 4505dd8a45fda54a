"""Counting three events for 250 cgroups"""

import statistics

import guests
import machines
import measure
import own_cgroups
import support

CGROUPS = 250
SOFTWARE_EVENTS = "task-clock,context-switches,page-faults"
HARDWARE_EVENTS = "cycles,instructions,task-clock"
GUEST_CGROUPS = "/sys/fs/cgroup"


def recorder_time(bench):
    """Both read every second, while two of the cgroups switch all the time."""
    rounds = 2000 if bench.is_quick else 500_000
    with own_cgroups.tree() as top:
        for i in range(CGROUPS):
            (top / f"g{i}").mkdir()
        selection = "--for-each-cgroup", f"^{top.name}/g"
        work = "--", support.workload("ping_pong.c"), top / "g0", top / "g1", rounds
        output = "-o", bench.folder / "counts"
        commands = [
            [support.REC, f"--count={SOFTWARE_EVENTS}", "--bpf-counters"],
            ["perf", "stat", "-a", "-I", 1000, "-e", SOFTWARE_EVENTS],
        ]
        ours, perf = (
            statistics.median(
                1000 * measure.run([*command, *selection, *output, *work]).cpu
                for _ in range(bench.repeats)
            )
            for command in commands
        )
    bench.add("recorder's CPU time", ours, "ms", {"perf stat": perf}, at_most=perf / 2)


def switch_time(bench):
    """The arm64 guest's clock counts instructions. On a real machine this drowns in noise."""
    support.run("make", "-C", support.ROOT, "guests", "static", "ARCH=arm64", timeout=None)
    program = support.workload("ping_pong.c", "-static", compiler="aarch64-linux-gnu-gcc")
    rounds = 300 if bench.is_quick else 3000
    work = f"ping_pong {GUEST_CGROUPS}/g0 {GUEST_CGROUPS}/g1 {rounds}"
    with guests.Guest("arm64") as guest:
        guest.install(machines.BUILD / "arm64/rec", program)
        guest.output(f"cd {GUEST_CGROUPS}; mkdir $(seq 0 {CGROUPS - 1} | sed s/^/g/)")
        alone, ours, perf = (
            float(guest.output(f"ulimit -n 4096; {tool} {work}", timeout=600)) / 1000
            for tool in (
                "",
                f"rec --count={HARDWARE_EVENTS} --bpf-counters --for-each-cgroup ^g --",
                f"perf stat -a -e {HARDWARE_EVENTS} --for-each-cgroup ^g --",
            )
        )
    job = "time added to a switch between cgroups, arm64 guest"
    bench.add(job, ours - alone, "µs", {"perf stat": perf - alone}, at_most=(perf - alone) / 2)


def run(bench):
    recorder_time(bench)
    switch_time(bench)
