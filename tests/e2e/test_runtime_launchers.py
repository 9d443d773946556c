"""The runtime starts under every launcher that speaks PMI or PMIx, and under no other."""

import os
import shutil
import subprocess
import sys

import pytest

from harness.cases import THROUGH_PMIX, spread
from harness.libraries import PROGRAMS, hydra, peer, pmix_flags
from harness.needs import heavy, require
from harness.scenes import world_of
from harness.waiting import eventually

HYDRAS = ["hydra4", "hydra5"]
OPEN_MPIS = ["ompi4", "ompi5"]
PMIX_LAUNCHERS = ["srun-pmix", *OPEN_MPIS]
LAUNCHERS = ["volley", "volley-port", "srun-pmi2", *HYDRAS, *PMIX_LAUNCHERS]
UNTRACEABLE = {"LSAN_OPTIONS": "detect_leaks=0"}  # the leak check does not work under strace
ONE_NODE = ["node1"] * 3
THREE_NODES = ["node1", "node1", "node2", "node2", "node3", "node3"]


def command_of(launcher, prefix, hosts):
    """The words before -n, for as many ranks on each host."""
    names = sorted(set(hosts))
    each = hosts.count(names[0])
    slots = ",".join(f"{name}:{each}" for name in names)
    if launcher.startswith("srun-"):
        return ["srun", f"--mpi={launcher[5:]}", "-w", ",".join(names), f"--ntasks-per-node={each}"]
    if launcher in OPEN_MPIS:
        mpirun = "mpirun.openmpi" if launcher == "ompi4" else peer("ompi5") / "bin/mpirun"
        return [mpirun, "--bind-to", "none", "-H", slots]
    if launcher in HYDRAS:
        return [hydra(launcher), "-hosts", slots]
    return [prefix / "bin/mpiexec", *["-pmi-port"] * (launcher == "volley-port"), "-hosts", slots]


@pytest.fixture
def under(site, prefix):
    """Starts a job on the cluster with any launcher. Not all of them pass variables on."""
    def start(launcher, hosts, *program):
        site.command = command_of(launcher, prefix, hosts)
        settings = [f"{name}={site.env[name]}" for name in ("ASAN_OPTIONS", "UBSAN_OPTIONS")]
        return site.run(len(hosts), "env", *settings, "LSAN_OPTIONS=detect_leaks=0", *program)
    return start


@pytest.fixture
def world(compiled):
    return compiled("volley", "world")


@pytest.fixture(scope="session")
def spy(scratch, worker_id):
    """Words that start a program with programs/pmix_spy.c in it."""
    library = scratch / f"pmix_spy-{worker_id}.so"
    subprocess.run(["gcc", "-shared", "-fPIC", *pmix_flags("--cflags"), PROGRAMS / "pmix_spy.c",
                    "-o", library], check=True)
    return ["env", f"LD_PRELOAD={library}", "LSAN_OPTIONS=detect_leaks=0"]


def spied(job):
    return [line[5:] for line in job.err.splitlines() if line.startswith("spy: ")]


def sizes(job):
    """Of the job and of the node, at each rank of programs/world.c."""
    return [tuple(map(int, line.split()[:2])) for line in job.by_rank()]


@heavy
@pytest.mark.parametrize("hosts", [ONE_NODE, THREE_NODES], ids=["one-node", "three-nodes"])
@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_ranks_find_each_other(under, world, spy, launcher, hosts):
    job = under(launcher, hosts, *spy, world)
    assert job.wait() == 0
    assert job.by_rank() == world_of(hosts)
    if launcher in PMIX_LAUNCHERS and hosts == THREE_NODES:
        assert set(spied(job)) == {"fence", "get volley.ofi", "get volley.tcp"}
        assert spied(job).count("fence") == len(hosts)
    else:
        assert spied(job) == []


@heavy
@pytest.mark.parametrize("launcher", ["hydra4", "srun-pmi2", *PMIX_LAUNCHERS])
def test_an_abort_ends_the_job(under, world, launcher):
    job = under(launcher, THREE_NODES, world, "abort", 7)
    assert job.wait() != 0  # The status is the other launcher's choice.
    assert eventually(lambda: world.name not in map(job.role, job.alive()))


@heavy
@pytest.mark.parametrize("launcher", [*HYDRAS, "srun-pmi2", *PMIX_LAUNCHERS])
def test_the_hardware_is_known(under, compiled, launcher):
    cpu = min(os.sched_getaffinity(0))
    job = under(launcher, THREE_NODES, "taskset", "-c", cpu, compiled("volley", "places"), "core")
    assert job.wait() == 0
    assert job.by_rank() == ["2"] * len(THREE_NODES)


@heavy
def test_srun_without_pmi_is_refused(under, world):
    job = under("srun-none", ONE_NODE, world)
    assert job.wait() == 1
    assert job.out == ""
    assert "srun --mpi=pmi2" in job.err


@heavy
@pytest.mark.parametrize("outer, inner", [
    ("volley", "ompi4"), ("volley-port", "ompi4"), ("hydra4", "ompi5"), ("ompi4", "hydra4"),
    ("ompi4", "volley"), ("hydra4", "srun-pmix"),
])
def test_an_outer_launchers_variables_are_not_believed(under, prefix, world, outer, inner):
    job = under(outer, ["node1"], *command_of(inner, prefix, ONE_NODE), "-n", 3, world)
    assert job.wait() == 0
    assert job.by_rank() == world_of(ONE_NODE)


@heavy
def test_an_outer_steps_pmix_does_not_make_singletons(under, world):
    job = under("srun-pmix", ["node1"], "srun", "--mpi=none", "--overlap", "-O",
                "--ntasks-per-node=2", "-n", 2, world)
    assert job.wait() == 1
    assert job.out == ""
    assert "neither PMI nor PMIx" in job.err


def test_a_singleton(mpiexec, world):
    mpiexec.command = []
    job = mpiexec.start(world)
    assert job.wait() == 0
    assert sizes(job) == [(1, 1)]


@pytest.mark.parametrize("variables, complaint", [
    ({"PMI_SIZE": "2"}, "PMI_SIZE"),
    ({"OMPI_COMM_WORLD_SIZE": "2"}, "OMPI_COMM_WORLD_SIZE"),
    ({"MV2_COMM_WORLD_SIZE": "2"}, "MV2_COMM_WORLD_SIZE"),
    ({"PMI_FD": "77", "PMI_RANK": "0", "PMI_SIZE": "2"}, "PMI_FD=77"),
    ({"PMIX_NAMESPACE": "ended", "PMIX_RANK": "0", "LSAN_OPTIONS": "detect_leaks=0"}, "PMIx_Init"),
])
def test_a_launcher_out_of_reach_is_an_error(mpiexec, world, variables, complaint):
    mpiexec.command = []
    job = mpiexec.start(world, env=variables)
    assert job.wait() == 1
    assert job.out == ""
    assert complaint in job.err


def test_a_wrapper_may_close_the_descriptor(launch, world):
    job = launch.run(4, "bash", "-c", 'eval "exec $PMI_FD>&-"; exec "$0"', world)
    assert job.wait() == 0
    assert [size for size, _ in sizes(job)] == [4] * 4


def test_python_runs_one_program_after_another_through_subprocess(launch, world):
    script = "import subprocess, sys; [subprocess.check_call(sys.argv[1:]) for _ in range(2)]"
    job = launch.run(4, sys.executable, "-c", script, world)
    assert job.wait() == 0
    assert sorted(line.split()[:2] for line in job.lines()) == [[r, "4"] for r in "00112233"]


def test_the_child_of_a_rank_does_not_take_its_place(mpiexec, world):
    script = """echo cmd=init pmi_version=1 pmi_subversion=1 >&$PMI_FD; read -r <&$PMI_FD
                eval '"$0"' "$PMI_FD>&-" || echo refused
                echo cmd=finalize >&$PMI_FD; read -r <&$PMI_FD"""
    job = mpiexec.run(1, "bash", "-c", script, world)
    assert job.wait() == 0
    assert job.out == "refused\n"
    assert "such as this one's parent, is rank 0" in job.err


def test_a_new_pmi_connection_needs_the_jobs_secret(mpiexec, world):
    job = mpiexec.run(1, "bash", "-c", 'eval "exec $PMI_FD>&-"; PMIX_NAMESPACE=volley-0@1 "$0"',
                      world)
    assert job.wait() == 1
    assert job.out == ""


@heavy
def test_without_a_process_mapping(fake_nodes, world):
    """This placement makes one that is too long to be given."""
    require(shutil.which("strace"), "needs the package strace")
    script = '[ "$RANK" != 0 ] || exec strace -e trace=sendto -s 99 -o trace "$1"; exec "$1"'
    job = fake_nodes.sh(135, script, world, options=["-hosts", "a:2,b:1"], env=UNTRACEABLE)
    assert job.wait(100) == 0
    assert sizes(job) == [(135, 90), (135, 90), (135, 45)] * 45
    assert b"key=volley-host-134" in job.read("trace")


def traced(mpiexec, program, calls, **how):
    require(shutil.which("strace"), "needs the package strace")
    job = mpiexec.sh(2, f'record rank; gate; exec strace -e trace={calls} -o "trace.$RANK" "$1"',
                     program, **how).ready().release()
    assert job.wait() == 0
    return [job.read(f"trace.{rank}").decode() for rank in range(2)]


def test_init_loads_neither_libpmix_nor_hwloc(mpiexec, world):
    for trace in traced(mpiexec, world, "openat", env=UNTRACEABLE):
        assert "libmpi_abi.so.1" in trace
        assert "libpmix" not in trace and "libhwloc" not in trace


@pytest.mark.parametrize("layout, variables, fences", [
    ("shm", {}, 0),
    ("shm", {"MPIR_CVAR_INIT_SKIP_PMI_BARRIER": "1"}, 0),
    ("shm", {"MPIR_CVAR_INIT_SKIP_PMI_BARRIER": "0"}, 1),
    ("shm", {"MPIR_CVAR_CH4_INIT_SKIP_PMI_BARRIER": "0"}, 1),
    ("tcp", {}, 1),
    ("tcp", {"MPIR_CVAR_INIT_SKIP_PMI_BARRIER": "0"}, 2),
])
def test_no_more_fences_than_needed(mpiexec, world, spy, layout, variables, fences):
    how = {"options": spread(layout, 2), "env": {**variables, **UNTRACEABLE}}
    traces = traced(mpiexec, world, "sendto", **how)
    assert [trace.count("cmd=barrier_in") for trace in traces] == [fences] * 2

    job = mpiexec.run(2, *THROUGH_PMIX, *spy, world, **how)
    assert job.wait() == 0
    assert spied(job).count("fence") == 2 * fences


@pytest.fixture
def places(mpiexec, compiled):
    """Starts programs/places.c on CPUs 0 and 1, of a machine that only the launcher knows."""
    require({0, 1} <= os.sched_getaffinity(0), "needs CPUs 0 and 1")

    def start(machine, *words, cpus="$RANK"):
        return mpiexec.sh(2, f'unset HWLOC_SYNTHETIC; exec taskset -c {cpus} "$@"', *words,
                          compiled("volley", "places"), "hwloc://Package", "core", "L3Cache",
                          env={"HWLOC_SYNTHETIC": machine})
    return start


@pytest.mark.parametrize("protocol", ["pmi", "pmix"])
@pytest.mark.parametrize("machine, cpus, sharing", [
    ("pack:2 l3:1 core:1 pu:1", "$RANK", "1 1 1"),
    ("pack:1 l3:1 core:2 pu:1", "$RANK", "2 1 2"),
    ("pack:1 core:1 pu:2", "$RANK", "2 2 0"),
    ("pack:1 l3:2 core:1 pu:1", "0,1", "2 0 0"),
])
def test_the_topology_is_the_launchers(places, spy, protocol, machine, cpus, sharing):
    job = places(machine, *(THROUGH_PMIX if protocol == "pmix" else []), *spy, cpus=cpus)
    assert job.wait() == 0
    assert job.by_rank() == [sharing] * 2
    assert spied(job).count("topology") == (2 if protocol == "pmix" else 0)


@pytest.mark.parametrize("source, works", [
    ("hwloc", True), ("hwloc:2.9.0", True), ("hwloc:1.11.0", False), ("other", False), ("", False),
])
def test_the_source_of_a_pmix_topology(places, spy, source, works):
    job = places("pack:1 l3:1 core:2 pu:1", *THROUGH_PMIX, *spy, f"SPY_SOURCE={source}")
    assert (job.wait() == 0) == works
    assert (job.lines() == ["0 2 1 2", "1 2 1 2"]) == works
    assert ("PMIx_Load_topology" in job.err) != works


def test_a_singleton_probes_the_hardware(mpiexec, compiled):
    mpiexec.command = ["taskset", "-c", min(os.sched_getaffinity(0))]
    job = mpiexec.start(compiled("volley", "places"), "machine", "hwthread", "nonsense")
    assert job.wait() == 0
    assert job.by_rank() == ["1 1 0"]
