"""--profile: the summary, its figures in the report, and the page, on each library."""

import json
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser

import pytest

from harness.launcher import write_program
from harness.libraries import PEER_COMPILERS, PROGRAMS, SHARED_MEMORY, lean, peer
from harness.needs import require
from harness.runtime import ask

PROFILE = ["--profile", "--report", "report.json"]
# From each rank to the one before it, five times.
RING = [(3, 2, 8000), (2, 1, 6000), (1, 0, 4000), (0, 3, 2000)]


def profile_of(job, status=0):
    assert job.wait() == status
    return json.loads(job.read("report.json").decode())["profile"]


def calls_in(profile):
    return {call["name"]: (call["count"], call["bytes"]) for call in profile["calls"]}


def pairs_in(profile):
    return [(pair["from"], pair["to"], pair["bytes"]) for pair in profile["pairs"]]


@pytest.fixture
def run(mpiexec, compiled, embedded):
    """run(library, size, mode) starts programs/profiled.c. "on-NAME" is ours in NAME's place."""
    def start(library, size, mode, options=()):
        name = library.removeprefix("on-")
        options = [*PROFILE, *options, *(embedded if name != library else [])]
        env = lean(name, SHARED_MEMORY)
        if name == "impi":
            env = {"I_MPI_ROOT": str(peer(name)), "I_MPI_FABRICS": "shm"}
        return mpiexec.run(size, compiled(name, "profiled"), mode, options=options, env=env)
    return start


@pytest.mark.parametrize("library", ["volley", "on-mpich4", "on-ompi4", "mpich4", "mpich5",
                                     "mvapich", "impi", "ompi4", "ompi5"])
def test_the_rank_with_eight_times_the_work_is_named(run, library):
    job = run(library, 4, "uneven")
    profile = profile_of(job)
    assert re.search(r"waited for +rank 2 on \S+: \d+ ms outside MPI", job.err)
    assert "left out" not in job.err
    assert profile["waited_for"]["rank"] == profile["least_in_mpi"]["rank"] == 2
    assert profile["waited_for"]["outside_seconds"] >= 0.4
    assert profile["most_in_mpi"]["share"] > 0.5
    assert calls_in(profile) == {
        "MPI_Init_thread": (4, 0), "MPI_Comm_split": (4, 0), "MPI_Sendrecv": (20, 20000),
        "MPI_Allreduce": (20, 160), "MPI_Comm_free": (4, 0), "MPI_Finalize": (4, 0)}
    assert pairs_in(profile) == RING


def test_the_summary_is_merged_up_the_tree(launch, compiled):
    job = launch.run(4, compiled("volley", "profiled"), "uneven", options=PROFILE)
    profile = profile_of(job)
    assert [(entry["first_rank"], entry["ranks"]) for entry in profile["by_rank"]] == [
        (0, 1), (1, 1), (2, 1), (3, 1)]
    lines = job.err.splitlines()
    assert lines[0].startswith("mpiexec: profile of 4 ranks: a mean run of ")
    assert re.fullmatch(r"  in MPI +[\d.]+% of the run, from [\d.]+% \(rank 2 on .*", lines[1])
    assert re.search(r"MPI_Sendrecv +[\d.]+% +[\d.]+ \w+ +20 calls +19.5 KiB\n", job.err)
    assert lines[7:10] == [
        "  messages     20: 50.0% of 1 KiB to 2 KiB, 25.0% of 256 B to 512 B, "
        "25.0% of 512 B to 1 KiB",
        "  collectives  20: 100.0% of 8 B to 16 B",
        "  top pairs    3 to 2 (7.81 KiB), 2 to 1 (5.86 KiB), 1 to 0 (3.91 KiB)"]
    assert re.fullmatch(r"  peak memory  [\d.]+ MiB \(rank \d on \S+\), .* in all", lines[10])
    assert len(lines) == 11


@pytest.mark.parametrize("library", ["volley", "on-ompi4", "mpich5", "ompi4"])
def test_bytes_and_peers_of_each_kind_of_call(run, library):
    profile = profile_of(run(library, 4, "kinds"))
    calls = calls_in(profile)
    expected = {"MPI_Bcast": (4, 28), "MPI_Alltoallv": (4, 160), "MPI_Allgatherv": (4, 40),
                "MPI_Scatterv": (4, 40), "MPI_Neighbor_alltoall": (4, 96), "MPI_Send": (4, 0),
                "MPI_Startall": (20, 4000), "MPI_Put": (1, 4000)}
    assert {name: calls[name] for name in expected} == expected
    assert "MPI_Barrier" not in calls  # One is made during a pause, and one by a callback.
    assert pairs_in(profile) == [(0, 3, 4000), (0, 2, 1000), (1, 3, 1000), (2, 0, 1000),
                                 (3, 1, 1000)]


@pytest.mark.parametrize("library, mode, options, status", [
    ("volley", "hang", ["--timeout", "2"], 124), ("volley", "die", [], 137),
    ("mpich4", "die", [], 137)])
def test_a_job_that_fails_has_the_calls_that_it_ended_in(run, library, mode, options, status):
    job = run(library, 3, mode, options)
    profile = profile_of(job, status)
    assert "  ended in     MPI_Recv (2 ranks)\n" in job.err
    assert "counted_MPI" not in job.err
    assert profile["waited_for"]["rank"] == 1
    receives = next(call for call in profile["calls"] if call["name"] == "MPI_Recv")
    assert receives["seconds"] > 0.5
    assert receives["seconds"] <= profile["mpi_seconds"]


def test_threads_in_mpi_together_count_once_in_the_share(run):
    profile = profile_of(run("volley", 2, "threads"))
    receives = next(call for call in profile["calls"] if call["name"] == "MPI_Recv")
    assert receives["count"] == 3
    assert receives["seconds"] > 2 * profile["by_rank"][0]["mpi_seconds"] > 0


@pytest.mark.parametrize("library", ["volley", "mpich5"])
def test_a_program_with_only_a_session(run, library):
    profile = profile_of(run(library, 4, "session"))
    assert profile["run_seconds"] > 0
    assert pairs_in(profile) == [(source, dest, size // 5) for source, dest, size in RING]


def test_spawned_ranks_count_and_keep_their_own_numbers(run):
    job = run("volley", 1, "spawn")
    profile = profile_of(job)
    assert profile["ranks"] == 3
    assert calls_in(profile)["MPI_Send"] == (2, 52)
    assert "top pairs    0 to 1 of spawned job 1 (12 B)\n" in job.err
    assert "left out" not in job.err


@pytest.mark.parametrize("library, module", [
    ("volley", "mpi_f08"), ("mpich4", "mpi"), ("mpich4", "mpi_f08"), ("ompi4", ""),
    ("ompi4", "mpi_f08")])
def test_fortran_counts_once(mpiexec, prefix, home, library, module):
    compiler = {"volley": prefix / "bin/mpifort", "mpich4": "mpifort.mpich",
                "ompi4": "mpifort.openmpi"}[library]
    require(shutil.which(compiler), f"needs {compiler}")
    subprocess.run([compiler, PROGRAMS / "profiled_fortran.F90", "-o", home / "program",
                    *([f"-DMODULE={module}"] if module else [])], check=True)
    job = mpiexec.run(2, home / "program", options=PROFILE, env=SHARED_MEMORY)
    assert calls_in(profile_of(job)) == {"MPI_Init": (2, 0), "MPI_Allreduce": (6, 72)}


def test_mpi4py_behind_a_script(mpiexec):
    require(subprocess.run([sys.executable, "-c", "import mpi4py"]).returncode == 0, "needs mpi4py")
    script = "from mpi4py import MPI; MPI.COMM_WORLD.Bcast(bytearray(9))"
    job = mpiexec.run(2, "sh", "-c", 'ls >/dev/null && "$@"; true', "-", sys.executable, "-c",
                      script, options=PROFILE, env=SHARED_MEMORY)
    assert calls_in(profile_of(job))["MPI_Bcast"] == (2, 9)


def test_a_loaded_library_has_just_the_functions_that_it_had(mpiexec, compiled):
    """Open MPI 4 has no large counts, which our wrappers have. It is opened by two names."""
    compiled("ompi4", "profiled")
    path = ask("gcc", "-print-file-name=libmpi.so.40")
    script = ("import ctypes, sys; ctypes.CDLL(sys.argv[1]);"
              "mpi = ctypes.CDLL('libmpi.so.40'); mpi.MPI_Init(None, None);"
              "print(hasattr(mpi, 'MPI_Send'), hasattr(mpi, 'MPI_Send_c')); mpi.MPI_Finalize()")
    job = mpiexec.run(1, sys.executable, "-IS", "-c", script, path, options=PROFILE,
                      env=SHARED_MEMORY)
    assert calls_in(profile_of(job)) == {"MPI_Init": (1, 0), "MPI_Finalize": (1, 0)}
    assert job.out == "True False\n"


def test_a_profiling_library_of_the_users_still_works(run, home):
    require(shutil.which("mpicc.mpich"), "needs the package libmpich-dev")
    subprocess.run(["mpicc.mpich", "-shared", "-fPIC", PROGRAMS / "profiler.c", "-o",
                    home / "tool.so"], env={**os.environ, **PEER_COMPILERS}, check=True)
    job = run("mpich4", 2, "uneven", ["-genv", "LD_PRELOAD", home / "tool.so"])
    assert calls_in(profile_of(job))["MPI_Sendrecv"] == (10, 6000)
    assert job.err.count("calls: 5\n") == 2


def test_ranks_without_figures_are_named(mpiexec):
    job = mpiexec.run(2, "echo", "page.html", options=["-profile"])
    assert job.wait() == 0
    assert job.out == "page.html\n" * 2
    assert re.fullmatch(r"mpiexec: profile of 0 ranks\n  left out     2 ranks, such as rank 0 on "
                        r"\S+: MPI was never initialised, .*\n", job.err)


def test_a_job_below_a_pool(mpiexec, prefix, compiled):
    job = mpiexec.start("--pool", prefix / "bin/mpiexec", *PROFILE, "-n", 1,
                        compiled("volley", "profiled"), "uneven")
    assert calls_in(profile_of(job))["MPI_Allreduce"] == (5, 40)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attrs)

    def handle_data(self, data):
        self.texts.append(data)


def test_the_page_fetches_nothing_and_names_stay_text(mpiexec, compiled):
    name = "</title><script src='x'>&amp;"
    program = compiled("volley", "profiled")
    job = mpiexec.run(4, program, "uneven", name, options=["--profile=page.html"])
    assert job.wait() == 0
    page = Page(job.read("page.html").decode())
    assert "script" not in page.tags
    assert not page.attributes & {"src", "href"}
    assert {f"{program} uneven {name}", "rank 2", "3 to 2: 7.81 KiB"} <= set(page.texts)


def test_a_page_that_is_refused_starts_nothing(mpiexec, home):
    program = write_program(home / "app.html", "#!/bin/sh\n")
    for path, status, message in [("app", 2, "'app' does not end in .html"),
                                  (program, 1, "would overwrite the program"),
                                  (home / "none/page.html", 1, "cannot write the profile to")]:
        job = mpiexec.run(1, "echo", "ran", options=[f"--profile={path}"])
        assert job.wait() == status
        assert job.out == ""
        assert job.messages(message)
    assert program.read_text() == "#!/bin/sh\n"


def test_a_page_that_cannot_be_written_fails_the_job(mpiexec, home):
    (home / "full.html").symlink_to("/dev/full")
    job = mpiexec.run(1, "true", options=[f"--profile={home}/full.html"])
    assert job.wait() == 1
    assert job.messages("cannot write the profile to .*: No space left")
