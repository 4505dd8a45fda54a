"""The test runner tries again only where docs/testing.md says that it does."""

import sys

import support

CASES = """
import retries, support
moves = []
retries.page_moves = lambda: len(moves)
tries = []

class Case(support.TestCase):
    {mark}
    def test_it(self):
        tries.append(1)
        print("trying")
        {move}
        with self.subTest():
            {check}
"""
ONCE = "self.assertGreater(len(tries), 1)"
ALWAYS = "self.fail()"
CRASH = "support.run('sh', '-c', 'kill -SEGV $$')"
UNSEEN_CRASH = "self.start('sh', '-c', 'kill -SEGV $$').wait(); self.fail()"
TIMED = {"mark": "@support.compares_times", "move": ""}
MOVED = {"mark": "", "move": "moves.append(1)"}
QUIET = {"mark": "", "move": ""}


class Retries(support.TestCase):
    def outcome(self, check, circumstances):
        """The number of tries, and the runner's exit status."""
        path = self.folder / "test_case.py"
        path.write_text(CASES.format(check=check, **circumstances))
        runner = support.ROOT / "tests/run.py"
        result = support.run(sys.executable, "-B", runner, path, status=None)
        return result.stdout.count("trying\n"), result.returncode

    def test_an_undisturbed_failure_is_final(self):
        self.assertEqual(self.outcome(ONCE, QUIET), (1, 1))

    def test_a_disturbed_test_has_three_tries(self):
        for circumstances in TIMED, MOVED:
            self.assertEqual(self.outcome(ONCE, circumstances), (2, 0))
            self.assertEqual(self.outcome(ALWAYS, circumstances), (3, 1))

    def test_a_crash_is_final_whatever_else_happened(self):
        for circumstances in TIMED, MOVED:
            self.assertEqual(self.outcome(CRASH, circumstances), (1, 1))
            self.assertEqual(self.outcome(UNSEEN_CRASH, circumstances), (1, 1))
