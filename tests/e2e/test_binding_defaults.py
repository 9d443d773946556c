"""The CPUs that ranks get when no option says how to bind them."""

import os
import sys
import time

import pytest

from harness.layouts import (PAIRS, S0, S1, SHOW_CPUS, TWO_SOCKETS, UNBOUND, column, dry_run,
                             taskset, two_cpus)
from harness.needs import NOBODY, require_root
from harness.pmi import completed, speak
from harness.scenes import bash
from ranks.pmi import Pmi1
from ranks.steps import gate, save, this_program

CORES = "0,8 1,9 4,12 5,13"
PINNED = {"OMP_NUM_THREADS": "1", "OMP_PROC_BIND": "close", "OMP_PLACES": "cores"}


@pytest.fixture
def own_node():
    """A caller that gives jobs two CPUs, and hides the claims of other tests' jobs on them."""
    require_root()
    return ["unshare", "--mount", *bash('mount -t tmpfs tmpfs /dev/shm && exec "$@"'),
            *taskset(*two_cpus())]


@pytest.mark.parametrize("variables, cpus", [
    ("SLURM_CPUS_PER_TASK=2 OMP_NUM_THREADS=2", PAIRS),
    ("SLURM_CPUS_PER_TASK=1 OMP_NUM_THREADS=1", CORES),
    ("SLURM_CPUS_PER_TASK=1 OMP_NUM_THREADS=2,2", PAIRS),
    ("SLURM_CPUS_PER_TASK=1", PAIRS),
    ("SLURM_CPUS_PER_TASK=2 SRUN_CPUS_PER_TASK=1 OMP_PLACES=cores", CORES),
    ("SLURM_CPUS_PER_TASK=1 SLURM_HET_SIZE=2 OMP_PLACES=cores", PAIRS),
    ("SLURM_CPUS_PER_TASK=many", UNBOUND),
    ("PBS_JOBID=7 NCPUS=2 OMP_NUM_THREADS=2", PAIRS),
    ("NCPUS=2 OMP_NUM_THREADS=2", UNBOUND),
    ("OMP_PROC_BIND=TRUE", PAIRS),
    ("OMP_PROC_BIND=false OMP_PLACES=cores", UNBOUND),
    ("GOMP_CPU_AFFINITY=0-15 OMP_NUM_THREADS=1", CORES),
    ("KMP_AFFINITY=granularity=fine,compact,1,0", PAIRS),
    ("KMP_AFFINITY=verbose,none", UNBOUND),
])
def test_variables_that_give_ranks_their_own_cpus(mpiexec, variables, cpus):
    env = {**TWO_SOCKETS, **dict(word.split("=", 1) for word in variables.split())}
    job = dry_run(mpiexec, "-rmk", "none", "-n", 4, env=env)
    assert column(job, "cpus") == cpus
    assert job.err == ""


def test_programs_with_different_numbers_of_threads(mpiexec):
    job = dry_run(mpiexec, "-genv", "OMP_PROC_BIND", "true",
                  "-n", 2, "-env", "OMP_NUM_THREADS", 3, "true", ":",
                  "-n", 2, "-env", "OMP_NUM_THREADS", 1)
    assert column(job, "cpus") == "0-2,8-10 4-6,12-14 3,11 7,15"


def test_numbers_of_threads_do_not_move_ranks_that_an_option_binds(mpiexec):
    job = dry_run(mpiexec, "-bind-to", "core", "-map-by", "socket",
                  "-n", 1, "-env", "OMP_NUM_THREADS", 3, "true", ":", "-n", 2)
    assert column(job, "cpus") == "0,8 4,12 1,9"


@pytest.mark.parametrize("library, size, cpus", [
    ("ompi4", 2, "0,8 1,9"),
    ("ompi4", 3, f"{S0} {S1} {S0}"),
    ("ompi5", 3, "0,8 1,9 2,10"),
    ("ompi4", 9, " ".join(["unbound"] * 9)),
    ("mpich5", 4, PAIRS),  # It has the library name of Intel MPI.
    ("mpich4", 4, UNBOUND),
])
def test_a_program_gets_the_default_of_its_own_launcher(mpiexec, compiled, library, size, cpus):
    job = mpiexec.run(size, compiled(library, "world"), options=["--dry-run"],
                      env={**TWO_SOCKETS, "I_MPI_ROOT": "/opt/intel"})
    assert column(job, "cpus") == cpus


@pytest.mark.parametrize("options, as_version_4, as_version_5", [
    ("--bind-to core", "0,8 4,12 1,9 5,13", "0,8 1,9 2,10 3,11"),
    ("--bind-to core -N 4", "0,8 1,9 2,10 3,11", "0,8 1,9 2,10 3,11"),
    ("--bind-to socket", f"{S0} {S1} {S0} {S1}", f"{S0} {S0} {S1} {S1}"),
    ("--map-by socket --bind-to core", "0,8 4,12 1,9 5,13", CORES),
    ("--map-by socket --bind-to core --rank-by slot", "0,8 4,12 1,9 5,13", "0,8 4,12 1,9 5,13"),
    ("--cpus-per-proc 2", "0-1,8-9 4-5,12-13 2-3,10-11 6-7,14-15", PAIRS),
])
def test_the_order_of_each_open_mpi(mpiexec, compiled, options, as_version_4, as_version_5):
    for library, cpus in ("ompi4", as_version_4), ("ompi5", as_version_5):
        job = mpiexec.run(4, "env", compiled(library, "world"), env=TWO_SOCKETS,
                          options=["--dry-run", *options.split()])
        assert column(job, "cpus") == cpus


def test_pinned_threads_are_on_different_cpus(mpiexec, own_node):
    job = mpiexec.sh(2, SHOW_CPUS, env=PINNED, caller=own_node)
    assert job.wait() == 0
    assert job.by_rank() == two_cpus()
    assert job.err == ""


def test_two_jobs_at_once_get_different_cpus(mpiexec, own_node):
    """They count in hardware threads, since the two CPUs may be those of one core."""
    script = f'{SHOW_CPUS}; : >"started.$$"; gate'
    job = mpiexec.sh(1, script, env={"SLURM_CPUS_PER_TASK": "1", "OMP_NUM_THREADS": "1"},
                     caller=[*own_node, *bash('"$@" & "$@" && wait $!')],
                     options=["--cpu-bind", "threads"])
    assert job.until(lambda: job.count("started.*") == 2)
    assert job.release().wait() == 0
    assert job.lines() == sorted(f"0 {cpu}" for cpu in two_cpus())


def said_beside_a_bound_job(mpiexec, own_node, second):
    """Runs the command SECOND, in which $1 is mpiexec, while a job holds the first CPU."""
    both = f'"$@" & until [ -e rank.0.pid ]; do sleep 0.05; done; {second}; : >go; wait $!'
    job = mpiexec.sh(1, "record rank; gate", options=["-bind-to", "hwthread"],
                     caller=[*own_node, *bash(both)])
    assert job.wait() == 0
    return [line.partition(", ")[2] for line in job.read("err").decode().splitlines()]


def rival_warning():
    return (f"another job of yours is bound to CPU {two_cpus()[0]} too; below 'mpiexec --pool', "
            "each job gets its own")


@pytest.mark.parametrize("user, warns", [(0, True), (NOBODY, False)])
def test_a_second_job_of_the_same_user_on_the_same_cpu_says_so(mpiexec, own_node, user, warns):
    second = f'setpriv --reuid {user} "$1" -n 1 -bind-to hwthread true'
    assert said_beside_a_bound_job(mpiexec, own_node, second) == [rival_warning()] * warns


def test_each_warning_has_its_own_line(mpiexec, own_node):
    cpu = two_cpus()[0]
    second = f'taskset -c {cpu} "$1" -n 2 -bind-to hwthread true'
    assert said_beside_a_bound_job(mpiexec, own_node, second) == [
        f"ranks overlap: 0 and 1 are both bound to CPU {cpu}", rival_warning()]


def test_a_refusal_to_overload_does_not_blame_another_job(mpiexec, own_node):
    second = f'taskset -c {two_cpus()[0]} "$1" -n 2 --oversubscribe --bind-to core:no-overload true'
    [said] = said_beside_a_bound_job(mpiexec, own_node, f"{second} 2>&1 | sed 's/^/, /' >&2")
    assert "which no-overload forbids" in said
    assert "another job" not in said


def test_forked_nodes_of_one_job_are_not_taken_for_other_jobs(fake_nodes, own_node):
    job = fake_nodes.sh(2, "record rank; gate", options=["-hosts", "a,b", "-bind-to", "hwthread"],
                        caller=own_node)
    assert (job.ready().release().wait(), job.read("err")) == (0, b"")


@pytest.mark.parametrize("options", [["-bind-to", "hwthread"], ["-map-by", "hwthread"]])
def test_spawned_ranks_get_the_cpus_that_are_free(mpiexec, own_node, options):
    def body(pmi):
        name = sys.argv[1] if pmi.spawned else "parent"
        save(name, " ".join(map(str, sorted(os.sched_getaffinity(0)))))
        if name == "parent":
            for child in "first", "second":
                pmi.spawn([(1, this_program(child), {})])
                gate(child)
        gate("second")

    job = speak(mpiexec, Pmi1, body, size=1, options=options, caller=own_node)
    assert completed(job, children=2)
    cpus = two_cpus()
    assert [job.read(name).decode() for name in ("parent", "first", "second")] == [
        *cpus, " ".join(cpus)]


def test_cpus_are_free_again_when_a_spawned_job_has_ended(mpiexec, own_node):
    def body(pmi):
        if pmi.spawned:
            save(sys.argv[1], f"{os.getpid()} {len(os.sched_getaffinity(0))}")
            return
        for child in "first", "second":
            pmi.spawn([(1, this_program(child), {})])
            gate(child)
            with open(child) as file:
                pid, cpus = file.read().split()
            assert cpus == "1"
            while os.path.exists(f"/proc/{pid}"):
                time.sleep(0.01)

    job = speak(mpiexec, Pmi1, body, size=1, options=["-bind-to", "hwthread"], caller=own_node)
    assert completed(job, children=2)


@pytest.mark.parametrize("size, dialect", [(1, "intel"), (3, "openmpi")])
def test_a_default_that_binds_nothing_loads_no_hwloc(mpiexec, size, dialect):
    options = ["--dialect", dialect, "-host", "localhost:2"]  # Or hwloc would count the slots.
    job = mpiexec.sh(size, "! grep libhwloc /proc/$PPID/maps", options=options,
                     caller=taskset(*two_cpus()))
    assert job.wait() == 0


def test_the_usual_hybrid_script_under_slurm(site):
    job = site.salloc("-N1", "--ntasks-per-node=2", "-c1").sh(2, SHOW_CPUS, env=PINNED)
    assert job.wait() == 0
    first, second = job.by_rank()
    assert first != second
    assert job.err == ""
