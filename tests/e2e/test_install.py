"""The installed tools, their manual pages and completions, and the Debian package."""

import os
import re

import support
from support import REC, REP, ROOT, run

TOOLS = {"rec": REC, "rep": REP}


def long_options(tool):
    lines = re.findall(r"^(?:  |      )(-.*?)(?:  |$)", run(tool, "--help").stdout, re.M)
    return set(re.findall(r"--[\w-]+", " ".join(lines)))


def make(*arguments):
    run(
        "make",
        "-C",
        ROOT,
        "-o",
        "all",
        f"BUILD={support.BUILD}",
        *arguments,
        env={"PATH": os.environ["PATH"]},
    )


class Install(support.TestCase):
    def install(self):
        make("install", f"DESTDIR={self.folder}", "PREFIX=/opt/my tools")
        return self.folder / "opt/my tools"

    def assert_records_and_reports(self, recorder, reporter):
        support.require_recording()
        run(recorder, "true", cwd=self.folder)
        self.assertIn("Recorded true", run(reporter, cwd=self.folder).stdout)

    def test_installed_tools_work_from_outside_the_checkout_and_uninstall_leaves_no_file(self):
        prefix = self.install()
        self.assert_records_and_reports(prefix / "bin/rec", prefix / "bin/rep")
        make("uninstall", f"DESTDIR={self.folder}", "PREFIX=/opt/my tools")
        self.assertEqual([path for path in prefix.rglob("*") if not path.is_dir()], [])

    def test_help_opens_with_examples_and_every_option_is_in_the_manual(self):
        prefix = self.install()
        reference = (ROOT / "docs/options.md").read_text()
        for name, tool in TOOLS.items():
            self.assertRegex(run(tool, "--help").stdout, f"^Examples:\n  {name} ")
            self.assertRegex(run(tool, "--version").stdout, rf"^{name} \(recrep\) \d+\.\d+\.\d+\n$")
            page = run("man", "--warnings", "-l", prefix / f"share/man/man1/{name}.1")
            self.assertEqual(page.stderr, "")
            self.assertGreater(len(long_options(tool)), 20)
            for text in (page.stdout, reference):
                self.assertEqual(long_options(tool) - set(re.findall(r"--[\w-]+", text)), set())

    def completions(self, prefix, name, previous, current):
        """From bash and from zsh, whose `compadd` is replaced by one that prints."""
        arguments = (TOOLS[name], current, previous)
        bash = '. "$0"; _recrep "$@"; echo "${COMPREPLY[@]}"'
        zsh = "compadd() { print -- ${(P)2} }; f() { . $1 }; "
        zsh += "words=($1 $3 $2) CURRENT=3 PREFIX=$2; f $0"
        return (
            set(
                run(
                    "bash",
                    "-c",
                    bash,
                    prefix / f"share/bash-completion/completions/{name}",
                    *arguments,
                ).stdout.split()
            ),
            set(
                run(
                    "zsh", "-c", zsh, prefix / f"share/zsh/site-functions/_{name}", *arguments
                ).stdout.split()
            ),
        )

    def test_completions_offer_every_option_and_exactly_the_values_that_are_accepted(self):
        prefix = self.install()
        for name, options in (
            ("rec", "--stacks --backend --cpufreq"),
            ("rep", "--hist --by --show --format"),
        ):
            self.assertEqual(
                self.completions(prefix, name, "-q", "--"), (long_options(TOOLS[name]),) * 2
            )
            for option in options.split():
                refusal = run(TOOLS[name], option, "?", status=2).stderr
                accepted = set(refusal.split("one of ")[1].replace(",", "").split())
                self.assertEqual(self.completions(prefix, name, option, ""), (accepted, accepted))

    def dpkg(self, *arguments):
        root = self.folder / "root"
        (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
        forced = "--force-not-root,script-chrootless,depends,bad-path"
        run("dpkg", f"--root={root}", f"--log={self.folder}/log", forced, *arguments)
        return root / "usr/bin"

    def package_that_owns(self, name):
        tree = self.folder / "other"
        (tree / "DEBIAN").mkdir(parents=True)
        (tree / "usr/bin").mkdir(parents=True)
        (tree / "usr/bin" / name).write_text("theirs")
        fields = (
            "Package: other",
            "Version: 1",
            "Architecture: all",
            "Description: x",
            "Maintainer: x",
        )
        (tree / "DEBIAN/control").write_text("\n".join(fields) + "\n")
        run("dpkg-deb", "--build", tree)
        return self.folder / "other.deb"

    def test_the_debian_package_installs_before_and_after_the_owner_of_a_short_name(self):
        make("deb")
        ours = max(support.BUILD.glob("recrep_*.deb"), key=os.path.getmtime)
        self.assertIn("libzstd1", run("dpkg-deb", "--field", ours, "Depends").stdout)
        tools = self.dpkg("-i", ours)
        self.assert_records_and_reports(tools / "rec", tools / "rep")
        self.dpkg("-i", self.package_that_owns("rec"))
        self.dpkg("-r", "recrep")
        self.assertEqual(
            {path.name: path.read_text() for path in tools.iterdir()}, {"rec": "theirs"}
        )
        self.dpkg("-i", ours)
        self.assertEqual((tools / "rec").read_text(), "theirs")
        self.assert_records_and_reports(tools / "recrep-rec", tools / "rep")
