"""Reading what the counting meters recorded, and making up sysfs trees for them."""

import support


def counters(*arguments):
    """The rows of `rep --counters`, by scope and event."""
    return {(row["scope"], row["event"]): row for row in support.rows(*arguments, "--counters")}


def counts(*arguments):
    """The values that are numbers, by scope and event."""
    rows = counters(*arguments)
    return {key: float(row["value"]) for key, row in rows.items() if "<" not in row["value"]}


def write_files(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(f"{text}\n")
    return root


class TestCase(support.TestCase):
    def assert_near(self, value, expected, share, note=None):
        self.assertAlmostEqual(float(value), expected, delta=abs(expected) * share, msg=note)
