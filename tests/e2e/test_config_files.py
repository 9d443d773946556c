"""Options and programs that come from a file."""

import pytest

from harness.launcher import write_program

SHOW = """#!/bin/sh
line="$PMI_RANK $PMI_HOSTNAME$SETTING"
for argument; do line="$line|$argument"; done
printf '%s\\n' "$line"
"""


@pytest.fixture
def start(fake_nodes, home):
    """start(text, line) runs a command line beside the file `options` and the program `show`."""
    def start(text, line, **how):
        write_program(home / "show", SHOW)
        (home / "options").write_bytes(text if isinstance(text, bytes) else text.encode())
        return fake_nodes.start(*line.split(), cwd=home, **how)

    return start


@pytest.mark.parametrize("text, ranks", [
    ("-n 1 show x\n-n 2 show y\n", ["a|x", "b|y", "a|y"]),
    ("-n 1 show x : -n 1 show y", ["a|x", "b|y"]),
    ("-n 1 show x :\n-n 1 show y\n: -n 1 show z :\n", ["a|x", "b|y", "a|z"]),
    ("# note\n\n\t-n\t1 show x#y # note\n  \n", ["a|x#y"]),
    ("-genv SETTING +\n-n 1\nshow\n-n 1 show\n", ["a+", "b+"]),
    ("-n 1 -env SETTING + show\n-n 1 show\n", ["a+", "b"]),
    ("-n 1 show x\r\n-n 1 show y\r\n", ["a|x", "b|y"]),
    ("-n 1 show x\r-n 1 show y\r", ["a|x", "b|y"]),
    ("\ufeff-n 1 show x\n\ufeff-n 1 show y\n", ["a|x", "b|y"]),
    ("-n 1 \\\n show \\\r\n x \\ \t\n y\n", ["a|x|y"]),
    (r"""-n 1 show 'a  b' "it's # \"so\"" '' a\ b "\n" '\' $HOME *""",
     [r"""a|a  b|it's # "so"||a b|\n|\|$HOME|*"""]),
])
def test_forms(start, text, ranks):
    job = start(text, "-hosts a,b -configfile options")
    assert job.wait() == 0
    assert job.by_rank() == ranks


@pytest.mark.parametrize("text, line, ranks", [
    ("-n 1 -host a show\n-n 1 -host b show\n", "--app options", "a b"),
    ("-n 1 show\n-n 2 show\n", "-configfile options -hosts a,b", "a b a"),
    ("-n 1 show\n-n 1 show\n", "-configfile options -x SETTING=+ -hosts a", "a+ a+"),
    ("-hosts a,b -n 2\n", "-configfile options -n 3 show", "a b a"),
    ("-hosts a,b -n 1 show x\n", "-configfile options : -n 1 show y", "a|x b|y"),
])
def test_beside_the_command_line(start, text, line, ranks):
    job = start(text, line)
    assert job.wait() == 0
    assert job.by_rank() == ranks.split()


@pytest.mark.parametrize("text, line, named", [
    ("-n 1 \\\n show\r\n-n two show\n", "", "options:3: -n: 'two'"),
    ("show\n-bind-to corn show\n", "", "options:2: .*corn"),
    ("show\n-hostfil x show\n", "", "options:2: .*-hostfile"),
    ("show\nshow 'open\nshow\n", "", "options:2: .*not closed"),
    ("-configfile options\n", "", "options:1: .*another"),
    ("-n 1 show\n".encode("utf-16"), "", "options.*UTF-16"),
    ("# nothing\n", "", "no program"),
    ("show\n-n 2\n", "", "segment 2"),
    ("show\n", "show", "already names a program"),
    ("", "-configfile absent", "absent"),
])
def test_a_mistake_is_named(start, text, line, named):
    job = start(text, f"-configfile options {line}")
    assert job.wait() == 2
    assert len(job.messages(named)) == 1
    assert job.out == ""


def test_the_file_of_defaults_may_hold_the_whole_job(start):
    job = start("-hosts a,b show\n", "", env={"HYDRA_CONFIG_FILE": "options"})
    assert job.wait() == 0
    assert job.by_rank() == ["a", "b"]
