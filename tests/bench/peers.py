"""Command lines of the recorders that are compared, and how many samples each has taken."""

import gzip
import json
import os
import shutil

import support

RATE = 4000
SAMPLY = shutil.which(os.environ.get("SAMPLY", "samply"))


class Rec:
    def __init__(self, folder, *options):
        self.files = [folder / "run.trc"]
        self.prefix = [support.REC, "-o", self.files[0], *options]

    def command(self, target, rate=RATE):
        return [*self.prefix, "-F", rate, "--", *target]

    def samples(self):
        return int(support.info(self.files[0])["samples"])

    def has_lost(self):
        return support.info(self.files[0])["lost"] != "0"


class Perf:
    def __init__(self, folder, *options):
        self.files = [folder / "perf.data"]
        self.prefix = ["perf", "record", "--no-buildid-cache", "-o", self.files[0], *options]

    def command(self, target, rate=RATE):
        return [*self.prefix, "-e", "cpu-clock", "-F", rate, "--", *target]

    def statistics(self):
        return support.run("perf", "report", "--stats", "-i", self.files[0]).stdout

    def samples(self):
        return int(self.statistics().split("SAMPLE events:")[1].split()[0])

    def has_lost(self):
        """Its count of lost samples includes any that a late timer skipped; its records do not."""
        return "LOST events" in self.statistics()


class Samply:
    """It refuses to start above perf_event_paranoid 1, even as root, so it is shown a 1."""

    def __init__(self, folder):
        self.files = [folder / "profile.json.gz", folder / "profile.json.syms.json"]
        (folder / "one").write_text("1\n")
        bind = f'mount --bind {folder}/one /proc/sys/kernel/perf_event_paranoid && exec "$@"'
        self.prefix = ["unshare", "--mount", "sh", "-c", bind, "sh", SAMPLY, "record"]

    def command(self, target, rate=RATE):
        options = ["--save-only", "--unstable-presymbolicate", "-o", self.files[0], "-r", rate]
        return [*self.prefix, *options, "--", *target]

    def samples(self):
        """It makes up samples for sleeping threads; those have no CPU time."""
        with gzip.open(self.files[0]) as profile:
            threads = json.load(profile)["threads"]
        return sum(bool(used) for thread in threads for used in thread["samples"]["threadCPUDelta"])


def with_unwind_tables(folder):
    recorders = {"rec": Rec(folder), "perf": Perf(folder, "--call-graph", "dwarf", "-z")}
    if SAMPLY and support.IS_ROOT:
        recorders["samply"] = Samply(folder)
    return recorders
