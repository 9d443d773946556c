"""mpiexec --embedded-mpi gives each process our library for its ABI, or refuses the job."""

import os
import re
import shutil
import subprocess

import pytest

from harness.libraries import PROGRAMS, SHARED_MEMORY, peer
from harness.needs import NOBODY, require_root
from harness.runtime import ask, preloading

LIBRARIES = ["mpich4", "mpich5", "mvapich", "mpich5-abi", "ompi4", "ompi5", "volley"]
DEBIAN_COMPILERS = {"mpich4": "mpicc.mpich", "ompi4": "mpicc.openmpi"}

# It would print before it got to what is missing.
WANTING = """#include <mpi.h>
#include <stdio.h>
%s;
int main(void) { puts("started"); MPI_Init(NULL, NULL); return %s; }
"""


@pytest.fixture
def options(embedded):
    """options(library): a program that our mpicc built has its sanitizer already."""
    return lambda library: ["--embedded-mpi"] if library == "volley" else embedded


def build(compiler, output, source, *flags):
    subprocess.run([compiler, "-xc", "-", "-xnone", "-o", output, *flags], input=source, text=True,
                   check=True)
    return output


def refusal(job):
    """All that a refused job says, which is one line."""
    assert job.wait() == 1
    assert job.out == ""
    [line] = job.err.splitlines()
    return re.fullmatch(r"mpiexec: rank \d+ on \S+: --embedded-mpi (.*)", line)[1]


@pytest.mark.parametrize("library", LIBRARIES)
def test_the_library_is_replaced(launch, compiled, options, library):
    job = launch.run(4, compiled(library, "which_library"), options=options(library))
    assert job.wait() == 0
    assert job.by_rank() == ["6 Volley"] * 4
    assert job.err == ""


@pytest.mark.parametrize("library", ["mpich5", "mpich5-abi", "ompi4", "volley"])
def test_behind_a_wrapper(mpiexec, compiled, options, library):
    job = mpiexec.sh(2, '"$1"; :', compiled(library, "which_library"), options=options(library))
    assert job.wait() == 0
    assert job.by_rank() == ["1 Volley"] * 2


@pytest.mark.parametrize("library, ours", [
    ("mpich4", "libmpi.so.12"), ("mvapich", "libmpi.so.12"), ("ompi5", "libmpi.so.40")])
def test_no_other_library_is_loaded(mpiexec, prefix, compiled, embedded, library, ours):
    job = mpiexec.run(1, "env", "LD_TRACE_LOADED_OBJECTS=1", compiled(library, "which_library"),
                      options=embedded)
    assert job.wait() == 0
    [loaded] = re.findall(r"/\S*/libmpi\S*", job.out)
    assert (prefix / "lib/volley" / ours).samefile(loaded)


def test_a_job_may_mix_abis(launch, compiled, embedded):
    parts = [word for library in ("ompi4", "mpich5", "mpich5-abi")
             for word in (":", "-n", 1, compiled(library, "which_library"))]
    job = launch.run(1, compiled("mvapich", "which_library"), *parts, options=embedded)
    assert job.wait() == 0
    assert job.by_rank() == ["6 Volley"] * 4


def test_a_spawned_child_may_have_another_abi(mpiexec, compiled, embedded):
    job = mpiexec.run(1, compiled("mpich5", "dynamic"), "run", compiled("ompi4", "dynamic"),
                      options=embedded)
    assert job.wait() == 0
    assert [line.split()[:3] for line in job.lines()[:2]] == [["0", "1", "2"], ["1", "1", "2"]]


@pytest.mark.parametrize("library", ["mpich5", "ompi5"])
def test_mpi4py(launch, embedded, library):
    script = """if True:
        from mpi4py import MPI
        world = MPI.COMM_WORLD
        print(world.rank, world.allgather(world.rank), MPI.Get_library_version().split()[0])
    """
    job = launch.run(3, peer(library) / "bin/python", "-c", script, options=embedded)
    assert job.wait() == 0
    assert job.by_rank() == ["[0, 1, 2] Volley"] * 3


@pytest.mark.parametrize("library", ["mpich5", "ompi5"])
@pytest.mark.parametrize("how", ["full-path", "searched"])
def test_a_library_whose_name_says_nothing_of_its_abi(mpiexec, compiled, embedded, library, how):
    directory = peer(library) / "lib"
    name = directory / "libmpi.so" if how == "full-path" else "libmpi.so"
    job = mpiexec.run(2, compiled("none", "load_mpi"), name,
                      options=[*embedded, "-genv", "LD_LIBRARY_PATH", directory])
    assert job.wait() == 0
    assert job.by_rank() == ["Volley"] * 2


def test_a_probe_for_a_path_that_does_not_exist_fails(mpiexec, compiled, embedded):
    job = mpiexec.run(1, compiled("none", "load_mpi"), "/nowhere/libmpi.so.40", "libmpi.so.12",
                      options=embedded)
    assert job.wait() == 0
    assert re.fullmatch(r"/nowhere/libmpi.so.40: cannot open .*\n0 Volley\n", job.out)


def test_open_mpi_keeps_its_defaults_and_gets_no_pmix_server(mpiexec, compiled, embedded):
    script = '"$1" && echo "$OMPI_COMM_WORLD_SIZE $(grep -c libpmix /proc/$PPID/maps)"'
    job = mpiexec.sh(1, script, compiled("ompi4", "which_library"), options=embedded)
    assert job.wait() == 0
    assert job.out == "0 0 Volley\n1 0\n"


@pytest.mark.parametrize("name", ["my tools", "a:b", "x" * 250], ids=["space", "colon", "long"])
def test_a_prefix_that_the_loader_cannot_be_given(launch, copy_prefix, compiled, embedded, name):
    launch.command[0] = copy_prefix(name) / "bin/mpiexec"
    job = launch.run(4, compiled("mpich5", "which_library"), options=embedded)
    assert job.wait() == 0
    assert job.by_rank() == ["6 Volley"] * 4


def test_modules_are_found_from_such_a_prefix(mpiexec, copy_prefix, compiled, embedded):
    mpiexec.command[0] = copy_prefix("my tools") / "bin/mpiexec"
    job = mpiexec.run(2, compiled("mpich5", "places"), "machine", options=embedded)
    assert job.wait() == 0
    assert job.by_rank() == ["2"] * 2


def test_a_library_with_static_tls_still_loads(mpiexec, home, embedded):
    variable = '__thread char cache[6000] __attribute__((tls_model("initial-exec")));'
    build("gcc", home / "libcache.so", variable + "char *get(void) { return cache; }",
          "-shared", "-fPIC")
    program = build("mpicc.mpich", home / "app", (PROGRAMS / "which_library.c").read_text(),
                    "-Wl,--no-as-needed", home / "libcache.so")
    job = mpiexec.run(1, program, options=embedded)
    assert job.wait() == 0
    assert job.out == "0 0 Volley\n"


@pytest.mark.parametrize("flag, wrapper", [
    ("-fsanitize=leak", []), ("-g", ["valgrind", "-q", "--error-exitcode=9"])],
    ids=["leak-sanitizer", "valgrind"])
def test_the_audit_module_does_not_disturb_a_memory_checker(mpiexec, home, flag, wrapper):
    program = build("gcc", home / "app", "int main(void) { return 0; }", flag)
    job = mpiexec.run(1, *wrapper, program, options=["--embedded-mpi"])
    assert job.wait() == 0
    assert job.err.splitlines() == job.messages("had no effect")


@pytest.mark.parametrize("library", DEBIAN_COMPILERS)
@pytest.mark.parametrize("how", ["preloaded", "linked"])
def test_a_profiler_comes_first(mpiexec, prefix, home, compiled, embedded, library, how):
    compiler = DEBIAN_COMPILERS[library]
    tool = home / "profiler.so"
    ask(compiler, "-shared", "-fPIC", PROGRAMS / "profiler.c", "-o", tool)
    if how == "linked":
        ask(compiler, PROGRAMS / "world.c", tool, "-o", home / "world")
        job = mpiexec.run(2, home / "world", options=embedded)
    else:
        job = mpiexec.run(2, compiled(library, "world"),
                          options=["--embedded-mpi", *preloading(prefix, tool)])
    assert job.wait() == 0
    assert job.err == "calls: 1\n" * 2


@pytest.mark.parametrize("declaration, use, flags", [
    ("int MPIX_Novelty(void)", "MPIX_Novelty()", "-Wl,-z,lazy"),
    ("int MPIX_Novelty(void)", "MPIX_Novelty()", "-Wl,-z,now"),
    ("extern int MPIX_Novelty", "MPIX_Novelty", "-Wl,-z,lazy"),
], ids=["lazy", "bound-at-once", "variable"])
def test_a_missing_symbol_is_named_at_the_start(launch, home, embedded, declaration, use, flags):
    definition = declaration.removeprefix("extern ").replace("(void)", "(void) { return 0; }")
    newer = build("gcc", home / "libmpi.so.12", f"{definition}; void MPI_Init() {{}}",
                  "-shared", "-fPIC", "-Wl,-soname,libmpi.so.12")
    program = build("gcc", home / "app", WANTING % (declaration, use), flags, newer,
                    f"-I{peer('mpich5')}/include")
    assert refusal(launch.run(4, "env", program, options=embedded)) == (
        "cannot run app: it needs MPIX_Novelty, which Volley's library lacks")


def test_a_missing_symbol_of_a_plug_in_is_named(mpiexec, home, compiled, embedded):
    source = "int MPIX_Novelty(void); int run(void) { return MPIX_Novelty(); }"
    plug_in = build("mpicc.mpich", home / "plug-in.so", source, "-shared", "-fPIC",
                    "-Wl,--no-as-needed")
    assert refusal(mpiexec.run(2, compiled("none", "load_mpi"), plug_in, options=embedded)) == (
        "cannot run load_mpi-none: plug-in.so needs MPIX_Novelty, which Volley's library lacks")


def test_openshmem_is_refused(launch, compiled, embedded):
    job = launch.run(4, compiled("openshmem", "shmem_ring"), options=embedded)
    assert refusal(job).endswith("it needs liboshmem.so.40, and Volley's library lacks OpenSHMEM")


def test_two_abis_in_one_process_are_refused(mpiexec, compiled, embedded):
    job = mpiexec.run(2, compiled("none", "load_mpi"), "libmpich.so.12", "libmpi.so.40",
                      options=embedded)
    assert refusal(job).endswith("it needs both MPICH's ABI (libmpi.so.12) and Open MPI's ABI "
                                 "(libmpi.so.40) in one process")


@pytest.mark.parametrize("file, message", [
    ("libmpi.so.12", "it needs libmpich.so.12, which this Volley lacks"),
    ("audit.so", "cannot read .*/volley/audit.so")])
def test_a_missing_file_is_named(mpiexec, copy_prefix, compiled, embedded, file, message):
    broken = copy_prefix("broken")
    (broken / "lib/volley" / file).unlink()
    mpiexec.command[0] = broken / "bin/mpiexec"
    job = mpiexec.run(1, compiled("mpich4", "which_library"), options=embedded)
    assert job.wait() == 1
    assert job.messages(message)


@pytest.mark.parametrize("library", ["mpich4", "ompi4"])
def test_no_rank_runs_on_its_own_library(mpiexec, compiled, embedded, library):
    program = compiled(library, "which_library")
    job = mpiexec.run(1, program, ":", "-n", 1, "env", "-u", "LD_AUDIT", "-u", "LD_PRELOAD",
                      program, options=embedded, env=SHARED_MEMORY)
    assert refusal(job).startswith("could not replace its MPI library")
    assert job.messages("rank 1 on")


def test_a_program_that_the_loader_does_not_audit_is_refused(mpiexec, home, compiled):
    require_root()
    program = shutil.copy(compiled("mpich4", "which_library"), home)
    os.chown(program, 0, NOBODY)
    os.chmod(program, 0o2755)
    job = mpiexec.run(2, program, options=["--embedded-mpi"], env=SHARED_MEMORY)
    assert refusal(job).startswith("could not replace its MPI library")


def test_a_cleared_environment_does_not_pass_in_silence(mpiexec, compiled, embedded):
    job = mpiexec.run(1, "env", "-i", "UCX_TLS=self,sm", compiled("mpich4", "which_library"),
                      options=embedded)
    assert job.wait() == 0
    assert job.out == "0 0 MPICH\n"
    assert len(job.messages("--embedded-mpi had no effect")) == 1


def test_the_audit_module_brings_no_second_c_library(prefix):
    assert "NEEDED" not in ask("readelf", "-d", prefix / "lib/volley/audit.so")
