"""The build's own targets. An ordinary user builds Volley, installs it in their home, and runs a
job on the cluster."""

import os
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness.cluster import ALL_NODES, NODES, SCRIPT
from harness.libraries import PROGRAMS, peer
from harness.manual import ROOT, shown
from harness.needs import heavy, require, require_root

pytestmark = [heavy, pytest.mark.timeout(1200)]

PREFIX = Path("/srv/alice/volley")


def cheaply(lines):
    """The documented commands, with little optimisation or output, and the script's arguments."""
    configure = '../configure -q --disable-dependency-tracking CFLAGS=-O0 FCFLAGS=-O0 "$@"'
    script = "\n".join(['export MAKEFLAGS="-s -j$(nproc)"', *lines])
    return script.replace("../configure", configure)


def as_alice(cluster, script, *arguments):
    command = [SCRIPT, "exec", "login", "bash", "-ec", f"cd; {script}", "bash", *arguments]
    return subprocess.check_output(command, env=cluster.env, text=True)


def installed(cluster):
    root = cluster.home_of("alice") / "volley"
    return sorted(str(path.relative_to(root)) for path in root.rglob("*") if not path.is_dir())


def git(*arguments):
    return subprocess.check_output(["git", "-C", ROOT, *arguments], text=True)


@pytest.fixture
def repository():
    require((ROOT / ".git").exists() and shutil.which("git"), "needs git, and a clone")


@pytest.fixture(scope="module")
def tarball(build, scratch):
    subprocess.run(["make", "-s", "-C", build, "dist"], check=True)
    newest = max(build.glob("volley-*.tar.gz"), key=lambda path: path.stat().st_mtime)
    return shutil.copy(newest, scratch)


def test_the_tarball_has_every_file_of_the_repository(repository, tarball):
    with tarfile.open(tarball) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert set(git("ls-files").splitlines()) - names == {".ci/run", ".gitignore"}
    assert not [name for name in names if name.endswith((".o", ".pyc"))]


def test_a_changed_table_makes_the_tarball_generate_again(tarball, home):
    subprocess.run(["tar", "xf", tarball, "--strip-components=1"], cwd=home, check=True)
    subprocess.run(["./configure", "-q", "--disable-dependency-tracking", "--disable-fortran"],
                   cwd=home, check=True)
    table = home / "mpi/api/constants.table"
    table.write_text(table.read_text().replace("MPI_MAX_PORT_NAME", "MPI_MAX_PATCHED_NAME"))
    subprocess.run(["make", "-s", "include/mpi.h"], cwd=home, check=True)
    assert "MPI_MAX_PATCHED_NAME" in (home / "include/mpi.h").read_text()


def test_from_the_tarball_with_a_program_prefix(cluster, remote, tarball, home):
    steps = shown("docs/installing.md", "tar ", "mkdir ", "../configure ", "make ")
    as_alice(cluster, cheaply([f"cp {tarball} .", *steps]), "--program-prefix=volley-",
             "PYTHON=false")
    names = installed(cluster)
    assert [name for name in names if "volley" not in name] == []
    for page in (cluster.home_of("alice") / "volley/share/man/man1").iterdir():
        assert re.search(r"\.SH NAME\n(volley\\-mpi\S+ )+\\- ", page.read_text())
    commands = [f"volley-{name}" for name in ("mpiCC", "mpic++", "mpicc", "mpicxx", "mpiexec",
                                              "mpif77", "mpif90", "mpifort", "mpirun")]
    assert [Path(name).name for name in names if name.startswith("bin/")] == commands
    assert [Path(name).stem for name in names if name.startswith("share/man/")] == commands

    shutil.copy(PROGRAMS / "dynamic.c", home)
    as_alice(cluster, f"volley/bin/volley-mpicc {home}/dynamic.c -o dynamic")
    remote.command[0] = PREFIX / "bin/volley-mpirun"
    job = remote.run(4, "/srv/alice/dynamic", "spawn",
                     options=[*ALL_NODES, "-bind-to", "core", "--report", "report"])
    assert job.wait() == 0
    assert [line.split()[-1] for line in job.lines()[:4]] == NODES
    alone = as_alice(cluster, "timeout 60 ./dynamic spawn")  # which has to find mpiexec
    assert len(alone.splitlines()) == 4
    completion = "volley/share/bash-completion/completions/volley-mpirun"
    completed = as_alice(cluster, f". {completion}; complete -p").splitlines()
    assert sorted(line.split()[-1] for line in completed) == ["volley-mpiexec", "volley-mpirun"]

    as_alice(cluster, "make -s -C volley-*/build uninstall")
    assert installed(cluster) == []
    assert as_alice(cluster, "find volley/* -name '*volley*'") == ""

    # The same objects, for another layout and with no Fortran.
    again = ["cd volley-*/build", *shown("docs/installing.md", "../configure ", "make ")]
    as_alice(cluster, cheaply(again), f"--libdir={PREFIX}/lib64", "--disable-fortran")
    assert not [name for name in installed(cluster) if re.search(r"mpif(ort_|\.h)", name)]
    assert "built without Fortran" in as_alice(cluster, "! volley/bin/mpifort 2>&1")
    for tree in "volley", "volley-*/build":
        as_alice(cluster, f"""{tree}/bin/mpicc {home}/dynamic.c -o dynamic
            timeout 60 ./dynamic spawn; timeout 60 {tree}/bin/mpiexec --embedded-mpi true""")


def test_from_a_clone_without_the_embedded_mpi(repository, cluster, remote, home, compiled):
    steps = shown("README.md", "./autogen.sh ")
    origin = home / "volley.git"
    git("clone", "-q", "--bare", "--no-hardlinks", ".", origin)
    for path in origin, *origin.rglob("*"):
        os.chown(path, cluster.id_of("alice"), -1)
    as_alice(cluster, cheaply([f"git clone -q file://{origin} source; cd source", *steps]),
             "--disable-embedded-mpi", "PYTHON=false")
    names = installed(cluster)
    assert {name.split("/")[0] for name in names} == {"bin", "libexec", "share"}
    assert not [name for name in names if "mpic" in name]

    remote.command[0] = PREFIX / "bin/mpiexec"
    assert remote.run(4, compiled("mpich5", "world"), options=ALL_NODES).wait() == 0
    job = remote.run(1, "true", options=["--embedded-mpi"])
    assert job.wait() == 2
    assert job.messages("built with --disable-embedded-mpi")


def configure(home, *arguments):
    return subprocess.run([ROOT / "configure", "-q", "--disable-dependency-tracking", *arguments],
                          cwd=home, capture_output=True, text=True)


def test_configure_names_all_missing_packages(home):
    result = configure(home, f"PKG_CONFIG_LIBDIR={home}", "PKG_CONFIG_PATH=", "--with-pmix",
                       "--with-jansson", "FC=false")
    packages = "libevent-dev libhwloc-dev libpmix-dev libjansson-dev gfortran"
    assert result.returncode == 1
    assert f"apt-get install {packages}\n" in result.stderr


def test_a_libpmix_that_is_too_old_counts_as_missing(home):
    (home / "pmix.pc").write_text("Name: pmix\nDescription: old\nVersion: 4.2.1\n")
    result = configure(home, f"PKG_CONFIG_PATH={home}", "--without-jansson", "--disable-fortran")
    assert result.returncode == 0
    assert re.search(r"PMIx +no \(4.2.1 is too old\): Open MPI", result.stderr)
    assert re.search(r"Jansson +no \(--without-jansson\): .*--report", result.stderr)
    assert "PMIx must be 4.2.2 or later" in result.stderr
    assert "#define HAVE_PMIX 0" in (home / "config.h").read_text()


@pytest.mark.parametrize("arguments, message", [
    (["--with-pmix=/opt/pmix"], "--with-pmix takes no value"),
    (["--with-munge", "--without-libsodium"], "--with-munge needs libsodium"),
])
def test_configure_refuses_what_it_cannot_obey(home, arguments, message):
    result = configure(home, *arguments)
    assert result.returncode == 1
    assert message in result.stderr


def test_a_cross_build_runs_none_of_its_programs(home):
    assert configure(home, "cross_compiling=yes", "--disable-embedded-mpi").returncode == 0
    plan = subprocess.run(["make", "-nk", "install"], cwd=home, capture_output=True, text=True)
    assert "-o bin/mpiexec" in plan.stdout and "write_options" not in plan.stdout


def test_make_bench_measures_this_build(build):
    """Among other tests a figure means nothing, and so neither does the status."""
    require_root()
    for name in "mpich5", "impi", "ompi5":
        peer(name)
    result = subprocess.run(["make", "-s", "-C", build, "bench",
                             "BENCH_PARTS=launch", "BENCH_FLAGS=--only true-1 --rounds 1"],
                            stdout=subprocess.PIPE, text=True)
    assert re.search(r"(?m)^true-1 +ms +ours [\d.]+ +hydra4 [\d.]+", result.stdout)
