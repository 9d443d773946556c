"""The commands work where they are built, where they are installed, and wherever that is moved."""

from pathlib import Path

import pytest

from harness.fake_ssh import fake_ssh
from harness.launcher import rank_numbers


def ranks_started_by(launch, program, options=()):
    launch.command[0] = program
    job = launch.run(4, "printenv", "PMI_RANK", options=options)
    assert job.wait() == 0
    return job.lines()


def test_mpirun(launch, prefix):
    assert ranks_started_by(launch, prefix / "bin/mpirun") == rank_numbers(4)


@pytest.mark.parametrize("name", ["mpiexec", "mpirun"])
def test_uninstalled(launch, build, name):
    assert ranks_started_by(launch, build / "bin" / name) == rank_numbers(4)


def test_through_a_symbolic_link(launch, prefix, home):
    (home / "link").symlink_to(prefix / "bin/mpiexec")
    assert ranks_started_by(launch, home / "link") == rank_numbers(4)


def test_a_moved_tree_uses_its_own_proxy(launch, copy_prefix):
    moved = copy_prefix("my tools")
    launch.command[0] = moved / "bin/mpirun"
    job = launch.sh(2, "readlink /proc/$PPID/exe")
    assert job.wait() == 0
    assert [Path(line).is_relative_to(moved) for line in job.lines()] == [True, True]


def test_a_moved_tree_survives_the_remote_shell(mpiexec, copy_prefix, home):
    moved = copy_prefix("it's $MY \"tools\"")
    options = [*fake_ssh(home), "-hosts", "a,b,c,d", "--fanout", "2"]
    assert ranks_started_by(mpiexec, moved / "bin/mpiexec", options) == rank_numbers(4)


def test_a_missing_proxy_is_named(fake_nodes, copy_prefix, home):
    broken = copy_prefix("broken")
    (broken / "libexec/volley/hydra_proxy").unlink()
    fake_nodes.command[0] = broken / "bin/mpiexec"
    job = fake_nodes.start(*fake_ssh(home), "-hosts", "a,b", "true")
    assert job.wait() == 1
    assert job.messages("hydra_proxy")
