"""The recorder's CPU time for each kind of target and meter, on CPython"""

import subprocess

import measure
import own_cgroups
import programs
import support

EVENTS = "task-clock,context-switches,page-faults"
DWARF = ("record", "--no-buildid-cache", "--call-graph", "dwarf", "-z")
CLOCK = (*DWARF, "-e", "cpu-clock", "-F", 999)


def jobs(pid, cgroup):
    """Our options, and perf's where it does that job."""
    target = ("-p", pid)
    return {
        "`-p`": (target, (*CLOCK, *target)),
        "`-t`": (("-t", pid), (*CLOCK, "-t", pid)),
        "`-c`": (("-c", cgroup), (*CLOCK, "-a", "-G", cgroup)),
        "`-e page-faults`": (
            (*target, "-e", "page-faults"),
            (*DWARF, "-e", "page-faults", "-F", 999, *target),
        ),
        "`--stacks none`": (
            (*target, "--stacks", "none"),
            ("record", "--no-buildid-cache", "-z", "-e", "cpu-clock", "-F", 999, *target),
        ),
        "`--cpufreq off`": ((*target, "--cpufreq", "off"), None),
        "`--last`": ((*target, "--last", "2s"), None),
        "`--count`": ((*target, f"--count={EVENTS}"), ("stat", "-I", 1000, "-e", EVENTS, *target)),
    }


def run(bench):
    output = ("-o", bench.folder / "output")
    with own_cgroups.tree() as cgroup:
        with subprocess.Popen(support.words(programs.python(10000))) as python:
            try:
                (cgroup / "cgroup.procs").write_text(str(python.pid))
                for job, (ours, theirs) in jobs(python.pid, cgroup.name).items():
                    for seconds in (0.1, bench.lengths[1] / 2):
                        rest = (*output, "--", "sleep", seconds)
                        cpu = 1000 * measure.run([support.REC, *ours, *rest]).cpu
                        peer = theirs and {"perf": 1000 * measure.run(["perf", *theirs, *rest]).cpu}
                        bench.add(f"{job}, {seconds:g} s", cpu, "ms", peer)
            finally:
                python.kill()
