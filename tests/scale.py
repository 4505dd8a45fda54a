"""Large and long recordings, for the tests of memory and for the benchmark."""

import os
import subprocess
from pathlib import Path

import support


def import_command(trace):
    return [support.REC, "-q", "--import", "-", "-o", trace]


def source(samples, threads, stacks):
    """A process whose standard output is a made-up recording of that size."""
    command = [support.workload("many_samples.c"), samples, threads, stacks]
    return subprocess.Popen(support.words(command), stdout=subprocess.PIPE)


def timed(*command, **options):
    """Seconds of wall time, and peak MiB. A child of ours would inherit our own peak."""
    result = support.run("/usr/bin/time", "-f", "%e %M", *command, timeout=None, **options)
    seconds, kibibytes = result.stderr.split()[-2:]
    return float(seconds), int(kibibytes) / 1024


def own_memory(pid):
    """Resident bytes, without rings and files."""
    status = dict(
        line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines()
    )
    return int(status["RssAnon"].split()[0]) << 10


def descriptor_count(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))
