"""At every instruction of a 32-bit Arm library, the frame that rec reads from the code is checked
against the compiler's own table. This needs the cross compiler, but no guest."""

import re
from collections import Counter

import support

SUBJECT = [support.ROOT / "common" / f"{name}.c" for name in ("cli", "parse", "symbols", "text")]
INCLUDES = (f"-I{support.ROOT}", f"-I{support.BUILD}/sysroot/arm/usr/include", "-D_GNU_SOURCE")
INSTRUCTION = re.compile(r"^ +(\w+):\t([\w ]+?) *\t([a-z][\w.]*)", re.M)
CALL = re.compile("blx?(eq|ne|cs|cc|mi|pl|hi|ls|ge|lt|gt|le)?")


def places(library, is_thumb):
    """Each instruction as a sample gives it, and each return address. Padding is left out."""
    listing = support.run("arm-linux-gnueabihf-objdump", "-d", library).stdout
    for address, code, name in INSTRUCTION.findall(listing):
        if not name.startswith("nop"):
            yield int(address, 16), False
        if CALL.fullmatch(name):
            yield int(address, 16) + len(code.replace(" ", "")) // 2 + is_thumb, True


class CodeReadingTest(support.TestCase):
    def check(self, mode, subject=SUBJECT):
        library, comparer = self.folder / "subject.so", self.folder / "compare"
        flags = ("-O2", "-g", "-fPIC", "-shared", "-fstack-protector-strong", mode, *INCLUDES)
        support.run("arm-linux-gnueabihf-gcc", *flags, *subject, "-o", library)
        source = support.ROOT / "tests/guest/compare_arm_frames.c"
        archives = (support.BUILD / "librec.a", support.BUILD / "libshared.a")
        libraries = ("-lbpf", "-ldw", "-lelf", "-liberty", "-lzstd", "-llzma", "-lz")
        support.run("gcc", INCLUDES[0], source, *archives, *libraries, "-o", comparer)

        asked = list(places(library, mode == "-mthumb"))
        lines = "".join(f"{address:x} {is_return:d}\n" for address, is_return in asked)
        verdicts = support.run(comparer, library, input=lines).stdout.split()
        counts = Counter(verdicts)
        wrong = [hex(at) for (at, _), verdict in zip(asked, verdicts) if verdict == "different"]
        self.assertGreater(counts["same"], 0.99 * (len(asked) - counts["incomparable"]), counts)
        self.assertLess(counts["incomparable"], 0.2 * len(asked), counts)
        self.assertLessEqual(len(wrong), 0.002 * len(asked), wrong)

    def test_thumb(self):
        self.check("-mthumb")

    def test_arm(self):
        self.check("-marm")

    def test_a_constant_that_looks_like_a_load_hides_no_prologue(self):
        self.check("-mthumb", ["-nostdlib", support.WORKLOADS / "thumb_constants.s"])
