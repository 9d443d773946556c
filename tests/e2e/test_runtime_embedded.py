"""mpiexec --embedded-mpi runs programs that were built for other libraries."""

import array
import re
import shutil
import subprocess

import pytest

from harness.cluster import ALL_NODES
from harness.libraries import PROGRAMS, peer
from harness.needs import heavy, require
from harness.runtime import ask, preloading


@pytest.fixture
def embedded(prefix):
    return ["--embedded-mpi", *preloading(prefix)]


@pytest.mark.parametrize("library", ["mpich4", "mpich5", "mvapich", "mpich5-abi", "volley"])
def test_the_library_is_replaced(launch, compiled, embedded, library):
    options = ["--embedded-mpi"] if library == "volley" else embedded
    job = launch.run(4, compiled(library, "which_library"), options=options)
    assert job.wait() == 0
    assert job.by_rank() == ["6 Volley"] * 4
    assert job.err == ""


@pytest.mark.parametrize("library", ["mpich4", "mpich5"])
def test_one_runtime_is_loaded_whatever_its_name(mpiexec, prefix, compiled, embedded, library):
    job = mpiexec.run(1, "env", "LD_TRACE_LOADED_OBJECTS=1", compiled(library, "which_library"),
                      options=embedded)
    assert job.wait() == 0
    loaded = re.findall(r"(/\S*)/(libmpi(?:ch)?\.so\S*)", job.out)
    assert sorted(name for _, name in loaded) == ["libmpi.so.12", "libmpich.so.12"]
    assert all(directory.startswith(str(prefix)) for directory, _ in loaded)
    assert "MPI_" not in ask("nm", "-D", prefix / "lib/volley/libmpich.so.12")


@pytest.mark.parametrize("name", ["my tools", "a:b"])
@pytest.mark.parametrize("library", ["mpich4", "mpich5"])
def test_a_prefix_that_cannot_be_preloaded(launch, copy_prefix, compiled, embedded, library, name):
    launch.command[0] = copy_prefix(name) / "bin/mpiexec"
    job = launch.sh(4, 'unset LD_LIBRARY_PATH; exec "$1"', compiled(library, "which_library"),
                    options=embedded)
    assert job.wait() == 0
    assert job.by_rank() == ["6 Volley"] * 4


def test_modules_are_found_from_such_a_prefix(mpiexec, copy_prefix, compiled, embedded):
    mpiexec.command[0] = copy_prefix("my tools") / "bin/mpiexec"
    job = mpiexec.run(2, compiled("mpich5", "places"), "machine", options=embedded)
    assert job.wait() == 0
    assert job.by_rank() == ["2"] * 2


def test_a_missing_library_is_named(mpiexec, copy_prefix):
    broken = copy_prefix("broken")
    (broken / "lib/volley/libmpi.so.12").unlink()
    mpiexec.command[0] = broken / "bin/mpiexec"
    job = mpiexec.run(1, "true", options=["--embedded-mpi"])
    assert job.wait() == 1
    assert job.messages("cannot preload .*libmpi.so.12")


def test_a_preloaded_profiler_comes_first(mpiexec, prefix, home, compiled):
    program = compiled("mpich4", "world")
    ask("mpicc.mpich", "-shared", "-fPIC", PROGRAMS / "profiler.c", "-o", home / "profiler.so")
    job = mpiexec.run(2, program,
                      options=["--embedded-mpi", *preloading(prefix, home / "profiler.so")])
    assert job.wait() == 0
    assert job.err == "calls: 1\n" * 2


@pytest.mark.parametrize("wrapper", [[], ["env"]], ids=["direct", "wrapped"])
@pytest.mark.parametrize("compiler, reason", [
    (["mpicc.mpich", "-Wl,--no-as-needed", "-lmpichfort"], "libmpichfort.so.12, MPICH's Fortran"),
    (["mpicc.openmpi"], "libmpi.so.40, Open MPI's"),
], ids=["fortran", "open-mpi"])
def test_refusals(mpiexec, home, embedded, wrapper, compiler, reason):
    require(shutil.which(compiler[0]), f"needs {compiler[0]}")
    subprocess.run([*compiler, PROGRAMS / "world.c", "-o", home / "world"], check=True)
    job = mpiexec.run(2, *wrapper, home / "world", options=embedded)
    assert job.wait() == 1
    assert job.out == ""
    assert reason in job.err


@pytest.mark.parametrize("library", ["mpich4", "mpich5"])
def test_the_old_bindings_for_cxx(mpiexec, compiled, embedded, library):
    job = mpiexec.run(2, compiled(library, "old_bindings"), options=embedded)
    assert job.wait() == 0
    assert job.by_rank() == ["reduced=22 copied=1 deleted=2 handled=1 thrown=1"] * 2


def test_mpi4py(launch, embedded):
    script = """if True:
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        assert MPI.FLOAT16_T.size == MPI.BFLOAT16_T.size == 2  # extensions of MPICH's
        print(world.rank, world.allgather(world.rank), MPI.Get_library_version().split()[0])
    """
    job = launch.run(3, peer("mpich5") / "bin/python", "-c", script, options=embedded)
    assert job.wait() == 0
    assert job.by_rank() == ["[0, 1, 2] Volley"] * 3


@pytest.fixture(params=["one-node", "four-nodes"])
def machine(request, embedded):
    """Starts jobs with --embedded-mpi."""
    if request.param == "one-node":
        launcher = request.getfixturevalue("mpiexec")
    else:
        launcher = request.getfixturevalue("site")
        launcher.command += ALL_NODES
    launcher.command += embedded
    return launcher


@heavy
@pytest.mark.parametrize("suite, options, last", [
    ("MPI1", ["-npmin", "4", "-iter", "2"], "Barrier"),
    ("NBC", ["-npmin", "4", "-iter", "2"], "Ibarrier"),
    ("P2P", ["-iter", "2", "-pause", "0"], "SendRecv_Replace"),
    ("RMA", ["-npmin", "4", "-iter", "2"], "Truly_passive_put"),
])
def test_intel_mpi_benchmarks(machine, suite, options, last):
    job = machine.run(4, peer("impi") / f"bin/IMB-{suite}", "-msglog", "15:17", *options)
    assert job.wait(100) == 0
    assert f"# Benchmarking {last}" in job.out
    assert "All processes entering MPI_Finalize" in job.out
    assert job.err == ""


@heavy
@pytest.mark.parametrize("options", [[], ["-a", "-S"]], ids=["plain", "preposted-synchronous"])
def test_netpipe_finds_every_byte_intact(machine, options):
    require(shutil.which("NPmpich2"), "needs the package netpipe-mpich2")
    job = machine.run(2, "NPmpich2", "-i", "-n", 3, "-u", 2 << 20, *options)
    assert job.wait(100) == 0
    report = job.out + job.err
    assert report.count("Integrity check passed") > 30
    assert "failed" not in report


def test_parallel_hdf5_writes_what_h5dump_reads(machine, compiled, home):
    require(shutil.which("h5dump"), "needs the package hdf5-tools")
    folder = home / "grid"
    folder.mkdir()
    folder.chmod(0o777)
    job = machine.run(6, compiled("hdf5", "hdf5_grid"), folder / "grid.h5")
    assert job.wait(100) == 0
    assert job.out.startswith("Volley")
    assert job.err == ""
    assert [path.name for path in folder.iterdir()] == ["grid.h5"]
    for dataset in "plain", "chunked":
        ask("h5dump", "-d", dataset, "-b", "NATIVE", "-o", home / dataset, folder / "grid.h5")
        assert array.array("i", (home / dataset).read_bytes()).tolist() == list(range(300 * 300))
