"""PyTorch and JAX under --ml-env. JAX runs only in the cluster, which has no route out: if it does
not recognise its launcher, it asks the network whether it is in a cloud."""

import re
import shutil
from pathlib import Path

import pytest

from harness.libraries import peer
from harness.manual import shown
from harness.scenes import bash

SECONDS = 300
TWO_NODES = ["0 node1 2.500", "1 node1 2.500", "2 node2 2.500", "3 node2 2.500"]


@pytest.fixture(params=["torch_train.py", "jax_mean.py"])
def script(request, home):
    """The command that runs it, from where the nodes can read it."""
    return [peer("ml") / "bin/python", shutil.copy(Path(__file__).parent / request.param, home)]


def results(job):
    """Gloo prints lines of its own."""
    assert job.wait(SECONDS) == 0
    return sorted(re.findall(r"(?m)^\d \w+ \d\.\d+$", job.out))


def test_the_recipe(remote, script):
    [line] = shown("docs/recipes.md", "mpiexec --ml-env")
    _, *options, _, _ = line.split()
    assert results(remote.start(*options, *script)) == TWO_NODES


def test_under_slurm(site, allocate, script):
    allocate("-N2", "--ntasks-per-node=2")
    assert results(site.start("--ml-env", *script)) == TWO_NODES


def test_inside_a_step_where_jax_would_take_slurms_word(site, script):
    site.salloc("-N2", "--ntasks-per-node=2")
    job = site.start("--ml-env", "-ppn", 2, *script, caller=["srun", "-N1", "-n1", "--overlap"])
    assert results(job) == TWO_NODES


def test_two_jobs_at_once_with_rank_0_on_localhost(remote, script):
    options = ["--ml-env", "-hosts", "localhost,node2", "-iface", "eth0"]
    two, three = (remote.run(size, *script, options=options, node="node1") for size in (2, 3))
    assert results(two) == ["0 node1 1.500", "1 node2 1.500"]
    assert results(three) == ["0 node1 2.000", "1 node2 2.000", "2 node1 2.000"]


def test_two_jobs_at_once_in_one_allocation(site, script):
    twice = bash('"$@" & first=$!; "$@" && wait $first')
    job = site.salloc("-N2").start("--ml-env", *script, caller=twice)
    assert results(job) == ["0 node1 1.500"] * 2 + ["1 node2 1.500"] * 2


def test_torchrun_gives_the_same_result_and_sets_nothing_that_we_lack(remote, home):
    python = peer("ml") / "bin/python"
    script = shutil.copy(Path(__file__).parent / "torch_train.py", home)
    command = ["sh", "-c", f"env >env.$RANK; exec {python} {script}"]
    ours = remote.run(2, *command, options=["--ml-env"])
    assert results(ours) == ["0 login 1.500", "1 login 1.500"]
    remote.command = [python, "-m", "torch.distributed.run"]
    theirs = remote.start("--standalone", "--nproc-per-node=2", "--no-python", *command)
    assert results(theirs) == results(ours)

    def settings(job):
        return set(re.findall(r"(?m)^(\w*(?:RANK|SIZE|ROLE|MASTER|TORCH|OMP_)\w*)=(.*)$",
                              job.read("env.1").decode()))

    assert {name for name, _ in settings(theirs) - settings(ours)} == {
        "MASTER_ADDR", "MASTER_PORT", "TORCHELASTIC_RUN_ID", "TORCHELASTIC_USE_AGENT_STORE",
        "TORCHELASTIC_ERROR_FILE", "TORCHELASTIC_SIGNALS_TO_HANDLE"}
