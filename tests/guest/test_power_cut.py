"""A device that loses power while rec writes to its disk."""

import time

import guests
import support
from support import folded, info, workload

# Far less than the half minute after which the kernel writes a file out by itself.
RECORDED_SECONDS = 12


class PowerCut(support.TestCase):
    def test_at_most_5_seconds_are_gone_and_a_dump_is_whole(self):
        with guests.Guest("x86_64", scratch=True) as guest:
            guest.install().install(workload("shares.c"))
            guest.output(
                """cd /scratch; exec >/tmp/log 2>&1
                rec -F 50 --stacks fp --cpufreq off shares 600000 &
                rec -F 50 --stacks fp --cpufreq off --last 1m -o flight.trc -p $! &
                echo $! >/tmp/flight
                until [ -s run.trc ]; do sleep 0.1; done"""
            )
            started = time.monotonic()
            time.sleep(RECORDED_SECONDS)
            guest.output(
                "kill -USR1 $(cat /tmp/flight); until grep -q wrote /tmp/log; do sleep 0.1; done"
            )
            elapsed = time.monotonic() - started
            guest.cut_power()
            self.trace.write_bytes(guest.scratch.read("run.trc"))
            dump = self.folder / "dump.trc"
            dump.write_bytes(guest.scratch.read("flight.1.trc"))
        facts = info(self.trace)
        self.assertEqual((facts["finished"], facts["damaged"]), ("no", "no"))
        self.assertGreater(float(facts["duration_s"]), elapsed - 5)
        self.assertIn("decode_frames", {stack[-1] for stack in folded(self.trace)})
        self.assertEqual(info(dump)["finished"], "yes")
