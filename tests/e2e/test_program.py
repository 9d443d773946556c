"""Which program a rank runs, with which arguments, in which directory."""

import os

import pytest

from harness.launcher import write_program
from harness.scenes import AWKWARD, LARGE


def announcer(path):
    return write_program(path, f"#!/bin/sh\necho {path.parent.name}\n")


@pytest.mark.parametrize("arguments", [AWKWARD, [LARGE, "between", LARGE[::-1]], ["--help", "-l"]],
                         ids=["awkward", "large", "options"])
def test_arguments_arrive_unchanged(launch, arguments):
    job = launch.sh(2, "cat /proc/$$/cmdline >arguments.$RANK", *arguments)
    assert job.wait() == 0
    for rank in range(2):
        assert os.fsdecode(job.read(f"arguments.{rank}")).split("\0")[2:-1] == arguments


def test_ranks_start_in_the_callers_directory(launch, home):
    directory = home / "my  project's runs"
    write_program(directory / "my solver", "#!/bin/sh\npwd -P\n")
    job = launch.run(2, "./my solver", cwd=directory)
    assert job.wait() == 0
    assert job.lines() == [str(directory)] * 2


def test_wdir_applies_to_its_own_segment(launch, home):
    (home / "elsewhere").mkdir()
    where = ["/bin/sh", "-c", 'echo "$PMI_RANK $(pwd -P)"']
    job = launch.start("-n", 1, "-wdir", "elsewhere", *where, ":", "-n", 1, *where, cwd=home)
    assert job.wait() == 0
    assert job.by_rank() == [str(home / "elsewhere"), str(home)]


def test_pwd_follows_wdir(launch, home):
    job = launch.run(1, "printenv", "PWD", options=["-wdir", home])
    assert job.wait() == 0
    assert job.out == f"{home}\n"


def test_a_missing_wdir_is_an_error(launch, home):
    job = launch.run(4, "echo", "ran", options=["-wdir", home / "absent"])
    assert job.wait() == 1
    assert len(job.messages("absent")) == 1
    assert job.out == ""


@pytest.mark.parametrize("present, found", [
    (["option", "variable", "cwd"], "option"),
    (["variable", "cwd"], "variable"),
    (["cwd"], "cwd"),
])
def test_search_order(launch, home, present, found):
    for place in present:
        announcer(home / place / "solver")
    job = launch.run(2, "solver", options=["-path", f"{home}/absent:{home}/option"],
                     env={"PATH": f"{home}/variable:{launch.env['PATH']}"}, cwd=home / "cwd")
    assert job.wait() == 0
    assert job.lines() == [found] * 2


def test_the_search_passes_over_what_cannot_be_run(mpiexec, home):
    write_program(home / "locked/solver", mode=0o644)
    (home / "directory/solver").mkdir(parents=True)
    announcer(home / "good/solver")
    job = mpiexec.run(1, "solver", options=["-path", f"{home}/locked:{home}/directory:{home}/good"])
    assert job.wait() == 0
    assert job.out == "good\n"
