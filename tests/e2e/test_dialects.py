"""A job means what it would under the launcher that it was written for."""

import re
import shlex

import pytest

from harness.launcher import write_program
from harness.libraries import lean, peer
from harness.scenes import WHERE

THREE_CORES = {"HWLOC_SYNTHETIC": "pack:1 [numa] core:3 pu:2"}
OPEN_MPI = "--allow-run-as-root"
INTEL = "-silent-abort"
HOSTFILES = {"bare": "a\nb\n", "mixed": "a slots=1\nb\n", "repeated": "a\nb\na\nb\n",
             "limited": "a max_slots=2\n", "counted": "a slots=2\nb slots=2\n"}


@pytest.fixture
def start(fake_nodes, home):
    """start(options, *program) runs on fake nodes of three cores, beside the hostfiles above."""
    for name, text in HOSTFILES.items():
        (home / name).write_text(text)

    def start(options, *program, env={}):
        return fake_nodes.start("-localhost", "here", "-bind-to", "none", *shlex.split(options),
                                *program, cwd=home, env={**THREE_CORES, "HOME": str(home), **env})
    return start


@pytest.fixture
def dialect(start):
    def dialect(options, *program, env={}):
        job = start(f"--dry-run -v -n 1 {options}", *program, env=env)
        assert job.wait() == 0
        return re.search(r"dialect: (\w+)", job.err)[1]
    return dialect


@pytest.mark.parametrize("options, hosts", [
    ("", "here"),
    ("-f bare", "a b"),
    ("-f repeated", "a b a b"),
    (OPEN_MPI, "here here here"),
    (f"{OPEN_MPI} -n 4", "here here here here"),
    ("--use-hwthread-cpus", "here " * 6),
    (f"{OPEN_MPI} -hostfile bare", "a a a b b b"),
    (f"{OPEN_MPI} -machinefile bare -n 4", "a a a b"),
    (f"{OPEN_MPI} -hostfile mixed", "a b b b"),
    (f"{OPEN_MPI} -hostfile repeated", "a a b b"),
    (f"{OPEN_MPI} -hostfile limited", "a a"),
    ("-hostfile bare --map-by node -n 4", "a b a b"),
    ("-hostfile bare --map-by slot:PE=3", "a b"),
    ("-hostfile repeated -npernode 1", "a b"),
    ("-hostfile counted -H b", "b b"),
    ("-hostfile bare -H b", "b b b"),
    ("-H a,b", "a b"),
    ("-H a,b,a -n 3", "a a b"),
    ("-H a:2 -H b", "a a b"),
    ("--oversubscribe -host a,b -n 5", "a a a b b"),
    ("--oversubscribe -host a:2,b:2 -n 6", "a a a b b b"),
    ("--oversubscribe -host a:2,b:1 -n 7", "a a a a b b b"),
    (INTEL, "here here here"),
    (f"{INTEL} -hosts a,b -n 4", "a a a b"),
    (f"{INTEL} -hosts a:1,b:2", "a b b"),
    (f"{INTEL} -f bare", "a a a b b b"),
    (f"{INTEL} -machinefile bare", "a b"),
    ("-f bare -genv I_MPI_PERHOST 2", "a a b b"),
    ("-hosts a:1 -genv I_MPI_JOB_STARTUP_TIMEOUT -1", "a"),
    ("-f bare -ppn 1 -genv I_MPI_PERHOST 2", "a b"),
    ("-hosts a:4,b:4,c:4 --nodes 2 --ntasks 4", "a a b b"),
    ("-hosts a,b,c --nodes=2 --ntasks-per-node=2", "a a b b"),
    ("-f bare -ppn 2 -map-by ppr:3:socket", "a a b b"),
])
def test_slots(start, options, hosts):
    job = start(options, *WHERE)
    assert job.wait() == 0
    assert job.by_rank() == hosts.split()


def test_each_program_has_the_cores_of_its_own_hosts(start):
    job = start(f"{INTEL} -host a", *WHERE, ":", "-host", "b", "-n", 1, *WHERE)
    assert job.wait() == 0
    assert job.by_rank() == ["a", "a", "a", "b"]


def test_a_bare_host_in_an_allocation_has_the_slots_that_were_granted(start, home):
    (home / "nodes").write_text("a\na\nb\n")
    job = start(f"{OPEN_MPI} -hostfile bare", *WHERE, env={"PBS_NODEFILE": str(home / "nodes")})
    assert job.wait() == 0
    assert job.by_rank() == ["a", "a", "b"]


@pytest.mark.parametrize("options, env, expected", [
    ("", {}, "hydra"),
    ("--timeout 5m -map-by slot -l", {}, "hydra"),
    ("", {"OMPI_MCA_btl": "self", "OMPI_MCA_plm_slurm_args": "--external-launcher"}, "hydra"),
    ("-x A=1", {}, "openmpi"),
    ("--map-by slot", {}, "openmpi"),
    ("", {"OMPI_MCA_rmaps_base_oversubscribe": "1"}, "openmpi"),
    ("-x A=1", {"I_MPI_ROOT": "/intel"}, "openmpi"),
    ("", {"I_MPI_ROOT": "/intel"}, "hydra"),
    ("-genv I_MPI_DEBUG 5", {}, "intel"),
    ("-x A=1 --dialect hydra", {}, "hydra"),
    ("-x A=1", {"VOLLEY_DIALECT": "intel"}, "intel"),
])
def test_the_options_and_variables_tell_the_dialect(dialect, options, env, expected):
    assert dialect(options, "true", env=env) == expected


def test_the_library_of_the_program_tells_the_dialect(dialect, compiled, stuck):
    program = compiled("ompi4", "variable")
    assert dialect("", program) == "openmpi"
    assert dialect("", "env", "A=1", "nice", "-n", "5", program) == "openmpi"
    assert dialect("-path", program.parent, program.name) == "openmpi"
    assert dialect("--map-by slot", stuck, env={"I_MPI_ROOT": "/intel"}) == "hydra"
    assert dialect("", peer("impi") / "bin/IMB-MPI1", env={"I_MPI_ROOT": "/intel"}) == "intel"


def test_the_library_of_mpi4py_tells_the_dialect(dialect, home):
    (home / "parallel.py").write_text("from mpi4py import MPI\n")
    (home / "serial.py").write_text("import sys\n")
    python = peer("ompi5") / "bin/python"
    assert dialect("", python, "-u", "parallel.py") == "openmpi"
    assert dialect("", python, "-m", "mpi4py.futures", "serial.py") == "openmpi"
    assert dialect("", python, "serial.py") == "hydra"
    assert dialect("", peer("mpich5") / "bin/python", "parallel.py") == "hydra"


@pytest.mark.parametrize("options, name, values", [
    (OPEN_MPI, "OMPI_COMM_WORLD_RANK", "0 1 2"),
    (OPEN_MPI, "OMPI_COMM_WORLD_NODE_RANK", "0 1 0"),
    (OPEN_MPI, "OMPI_UNIVERSE_SIZE", "4 4 4"),
    ("-genvnone -x 'ONE*'", "ONE_MORE", "1 1 1"),
    ("--prefix /there", "LD_LIBRARY_PATH", "/there/lib:/old " * 3),
])
def test_variables_for_the_ranks(start, options, name, values):
    job = start(f"-f counted -n 3 {options}", "sh", "-c", f'echo "$PMI_RANK ${name}"',
                env={"ONE_MORE": "1", "LD_LIBRARY_PATH": "/old"})
    assert job.wait() == 0
    assert job.by_rank() == values.split()


def test_a_script_that_reads_open_mpis_variables_gets_them(start, home):
    write_program(home / "wrapper", '#!/bin/sh\necho "$PMI_RANK $OMPI_COMM_WORLD_RANK"\n')
    job = start("-f bare", "./wrapper")
    assert job.wait() == 0
    assert job.by_rank() == ["0", "1"]


def test_a_failing_rank_ends_a_job_of_open_mpi(start):
    job = start(f"{OPEN_MPI} -n 2", "sh", "-c", '[ "$PMI_RANK" = 0 ] && exit 3; exec sleep 600')
    assert job.wait() == 3


@pytest.mark.parametrize("options", ["--no-abort-on-failure",
                                     "--mca orte_abort_on_non_zero_status 0",
                                     "--runtime-options error-nonzero-status=false"])
def test_the_others_may_be_left_to_finish(start, options):
    job = start(f"{OPEN_MPI} -n 2 {options}", "sh", "-c",
                '[ "$PMI_RANK" = 0 ] && exit 3; sleep 0.3; echo finished')
    assert job.wait() == 3
    assert job.lines() == ["finished"]


@pytest.mark.parametrize("options", ["--display-allocation", "--display alloc"])
def test_the_slots_are_displayed(start, options):
    job = start(f"{OPEN_MPI} -hostfile mixed -n 1 {options}", "true")
    assert job.wait() == 0
    assert job.err == "a: 1 slot\nb: 3 slots\n"


@pytest.mark.parametrize("library", ["volley", "mpich4", "ompi4"])
def test_the_universe_counts_the_slots(mpiexec, compiled, library):
    job = mpiexec.run(1, compiled(library, "universe"), options=["-host", "localhost:4"],
                      env=lean(library))
    assert job.wait() == 0
    assert job.lines() == ["4"]
