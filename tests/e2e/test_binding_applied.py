"""What ranks really get: CPU masks and memory policies on this machine, and GPU variables."""

import os
from pathlib import Path

import pytest

from harness.launcher import SUITE
from harness.layouts import SHOW_CPUS, column, dry_run, taskset, two_cpus
from harness.needs import require

SHOW_POLICY = 'echo "$RANK $(head -n 1 /proc/self/numa_maps | cut -d " " -f 2)"'


@pytest.fixture
def cpus():
    return two_cpus()


def four_gpus(home, pci_type="0302 [10de:20b0]"):
    """Variables for a machine with two sockets of two cores, each with two GPUs of that type."""
    text = (SUITE / "programs/four_gpus.xml").read_text()
    (home / "node.xml").write_text(text.replace("0302 [10de:20b0]", pci_type))
    return {"HWLOC_XMLFILE": str(home / "node.xml")}


def test_ranks_are_unbound_by_default(launch, cpus):
    def program(rank):
        assert os.sched_getaffinity(0) == set(map(int, cpus))

    assert launch.py(2, program, caller=taskset(*cpus)).wait() == 0


def test_ranks_get_their_masks(mpiexec, cpus):
    job = mpiexec.sh(2, SHOW_CPUS, options=["-bind-to", f"user:{cpus[1]},{cpus[0]}"])
    assert job.wait() == 0
    assert job.by_rank() == cpus[::-1]
    assert job.err == ""


def test_each_node_starts_with_its_first_cpu(fake_nodes, cpus):
    job = fake_nodes.sh(4, SHOW_CPUS, options=["-hosts", "a:2,b:2", "-bind-to", "rr"],
                        caller=taskset(*cpus))
    assert job.wait() == 0
    assert job.by_rank() == cpus * 2


def test_ranks_stay_inside_the_inherited_mask(mpiexec, cpus):
    job = mpiexec.sh(3, SHOW_CPUS, options=["-bind-to", "core"], caller=taskset(cpus[1]))
    assert job.wait() == 0
    assert job.by_rank() == [cpus[1]] * 3
    assert len(job.messages("overlap")) == 1


@pytest.mark.parametrize("fanout", [1, 4])
def test_each_kind_of_warning_is_given_once(fake_nodes, home, fanout):
    options = ["-hosts", "a:3,b:5,c:5", "--fanout", fanout, "-bind-to", "core", "-gpus-per-proc", 2]
    job = fake_nodes.run(13, "true", options=options, env=four_gpus(home))
    assert job.wait() == 0
    assert len(job.messages("ranks overlap")) == len(job.messages("ranks share GPUs")) == 1


@pytest.mark.parametrize("binding", [[], ["-bind-to", "hwthread"]], ids=["unbound", "bound"])
def test_cpu_set_counts_within_the_mask(launch, cpus, binding):
    job = launch.sh(2, SHOW_CPUS, caller=taskset(*cpus),
                    options=["--use-hwthread-cpus", "--cpu-set", 1, *binding])
    assert job.wait() == 0
    assert job.by_rank() == [cpus[1]] * 2


def test_intel_mpi_can_be_told_to_leave_the_inherited_mask(mpiexec, cpus):
    job = mpiexec.sh(1, SHOW_CPUS, caller=taskset(cpus[0]),
                     env={"I_MPI_PIN_RESPECT_CPUSET": "0", "I_MPI_PIN_PROCESSOR_LIST": cpus[1]})
    assert job.wait() == 0
    assert job.by_rank() == [cpus[1]]


def test_a_cpu_outside_the_inherited_mask_is_an_error(mpiexec, cpus):
    job = mpiexec.sh(1, SHOW_CPUS, options=["-bind-to", f"user:{cpus[0]}"], caller=taskset(cpus[1]))
    assert job.wait() == 1
    assert job.messages(f"cannot bind to CPUs {cpus[0]}")
    assert job.out == ""


@pytest.mark.parametrize("how, policy", [("none", "default"), ("firsttouch", "local"),
                                         ("bind:0", "bind:0"), ("interleave:0", "interleave:0")])
def test_memory_policy(mpiexec, how, policy):
    require(Path("/proc/self/numa_maps").exists(), "needs a kernel with NUMA")
    job = mpiexec.sh(2, SHOW_POLICY, options=["-membind", how])
    assert job.wait() == 0
    assert job.by_rank() == [policy] * 2


@pytest.mark.parametrize("pci_type, variable", [("0302 [10de:20b0]", "CUDA_VISIBLE_DEVICES"),
                                                ("0380 [1002:740f]", "ROCR_VISIBLE_DEVICES"),
                                                ("0380 [8086:56c0]", "ZE_AFFINITY_MASK")])
def test_ranks_get_the_nearest_gpus(mpiexec, home, pci_type, variable):
    job = mpiexec.sh(4, f'echo "$RANK ${variable}"', env=four_gpus(home, pci_type),
                     options=["-bind-to", "core", "-map-by", "socket", "-gpus-per-proc", 1])
    assert job.wait() == 0
    assert job.by_rank() == ["0", "2", "1", "3"]
    assert job.err == ""


def test_gpus_come_from_an_inherited_list(mpiexec, home):
    job = mpiexec.sh(2, 'echo "$RANK $CUDA_VISIBLE_DEVICES"',
                     options=["-bind-to", "socket", "-gpus-per-proc", 1],
                     env={**four_gpus(home), "CUDA_VISIBLE_DEVICES": "3,1"})
    assert job.wait() == 0
    assert job.by_rank() == ["1", "3"]


@pytest.mark.parametrize("pci_type, variables, gpus", [
    ("0380 [8086:56c0]", {"I_MPI_OFFLOAD_PIN": "1"}, "0,1 2,3"),
    ("0380 [8086:56c0]", {"I_MPI_OFFLOAD": "1", "I_MPI_OFFLOAD_DOMAIN_SIZE": "1"}, "0 2"),
    ("0380 [8086:56c0]", {"I_MPI_OFFLOAD": "1", "I_MPI_OFFLOAD_PIN": "0"}, "- -"),
    ("0302 [10de:20b0]", {"I_MPI_OFFLOAD": "1"}, "- -"),
])
def test_the_gpu_pinning_of_intel_mpi(mpiexec, home, pci_type, variables, gpus):
    job = dry_run(mpiexec, "-n", 2, "--dialect", "intel",
                  env={**four_gpus(home, pci_type), **variables})
    assert column(job, "gpus") == gpus


def test_shared_gpus_give_one_warning(mpiexec, home):
    job = dry_run(mpiexec, "-n", 4, "-bind-to", "core", "-gpus-per-proc", 2, env=four_gpus(home))
    assert sorted(column(job, "gpus").split()) == ["0,1", "0,1", "2,3", "2,3"]
    assert len(job.messages("share GPUs")) == 1


def test_too_many_gpus(mpiexec, home):
    job = dry_run(mpiexec, "-gpus-per-proc", 5, env=four_gpus(home))
    assert job.wait() == 1
    assert job.messages("has 4 GPUs")
