"""A test that records in a guest, and reads the trace on the host."""

from collections import Counter

import guests
import support

CPUS = "/sys/devices/system/cpu"


class GuestCase(support.TestCase):
    def boot(self):
        return guests.x86_64()

    def setUp(self):
        super().setUp()
        self.guest = self.boot().install().install(support.workload("steps.c"))

    def record_in_guest(self, arguments, prefix="", **options):
        """Runs rec into `self.trace`, and returns all that it and its command printed."""
        printed = self.guest.output(f"rm -f run.trc; {prefix} rec {arguments} 2>&1", **options)
        self.guest.fetch("run.trc", self.trace)
        return printed

    def background(self, command):
        """Starts a job that ends with the test, and returns its process id."""
        pid = int(self.guest.output(f"{command} >/dev/null 2>&1 & echo $!"))
        self.addCleanup(
            self.guest.run, f"kill {pid}; while [ -e /proc/{pid} ]; do sleep 0.01; done"
        )
        return pid

    def samples(self, *filters):
        return support.rows(self.trace, "--samples", *filters)

    def histogram(self, group, *options):
        """Counts by each slot's lower bound, which is "" for the unknown."""
        rows = support.rows(self.trace, "--hist", "cpufreq", *options)
        return Counter({row["low"]: int(row["count"]) for row in rows if row["group"] == group})
