"""mpiexec --embedded-mpi runs programs that were built for other libraries. How it replaces their
library is the subject of test_replacing_the_library.py."""

import array
import shutil

import pytest

from harness.cluster import ALL_NODES
from harness.libraries import peer
from harness.needs import heavy, require
from harness.runtime import ask


@pytest.mark.parametrize("library", ["mpich4", "mpich5"])
def test_the_old_bindings_for_cxx(mpiexec, compiled, embedded, library):
    job = mpiexec.run(2, compiled(library, "old_bindings"), options=embedded)
    assert job.wait() == 0
    assert job.by_rank() == ["reduced=22 copied=1 deleted=2 handled=1 thrown=1"] * 2


def test_mpi4py_finds_the_extensions_of_mpich(mpiexec, embedded):
    script = "from mpi4py import MPI; print(MPI.FLOAT16_T.size, MPI.BFLOAT16_T.size)"
    job = mpiexec.run(1, peer("mpich5") / "bin/python", "-c", script, options=embedded)
    assert job.wait() == 0
    assert job.out == "2 2\n"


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
