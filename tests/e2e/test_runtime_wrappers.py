"""The compiler wrappers and the files for pkg-config. test_callers.py has CMake."""

import os
import shlex
import subprocess
from pathlib import Path

import pytest

from harness.launcher import SUITE
from harness.libraries import PROGRAMS
from harness.needs import require
from harness.runtime import ask, compiler_of

SOURCE = PROGRAMS / "which_library.c"
FORTRAN_SOURCE = SUITE.parent.parent / "examples/hello.f90"


@pytest.fixture(params=["built", "installed", "moved"])
def tree(request, build, prefix, copy_prefix):
    if request.param == "built":
        return build
    if request.param == "moved":
        return copy_prefix("my tools")
    return prefix


def mpi_libraries_of(program):
    return {Path(line.split("=> ")[1].split(" (")[0]).resolve()
            for line in ask("ldd", program).splitlines() if "libmpi" in line}


def check_runs_on(tree, mpiexec, program):
    assert mpi_libraries_of(program) == {tree / "lib/libmpi_abi.so.1"}
    job = mpiexec.run(2, program)
    assert job.wait() == 0
    assert job.by_rank() == ["1 Volley"] * 2


@pytest.mark.parametrize("wrapper, language", [("mpicc", "c"), ("mpicxx", "c++")])
def test_compile_then_link(tree, mpiexec, home, wrapper, language):
    ask(tree / "bin" / wrapper, "-Werror", "-x", language, "-c", SOURCE, "-o", home / "an object.o")
    ask(tree / "bin" / wrapper, "-Werror", home / "an object.o", "-o", home / "program")
    check_runs_on(tree, mpiexec, home / "program")


def test_pkg_config(tree, mpiexec, home):
    flags = ask("pkg-config", "--cflags", "--libs", "volley",
                env={**os.environ, "PKG_CONFIG_PATH": tree / "lib/pkgconfig"})
    ask(compiler_of(tree), SOURCE, "-o", home / "program", *shlex.split(flags))
    check_runs_on(tree, mpiexec, home / "program")


@pytest.mark.parametrize("how", ["mpifort", "pkg-config"])
def test_fortran(tree, mpiexec, home, how):
    mpifort = tree / "bin/mpifort"
    require((tree / "include/mpif.h").exists(), "needs a Fortran compiler")
    if how == "mpifort":
        ask(mpifort, "-Werror", "-c", FORTRAN_SOURCE, "-o", home / "an object.o")
        ask(mpifort, "-Werror", home / "an object.o", "-o", home / "program")
    else:
        flags = ask("pkg-config", "--cflags", "--libs", "volley-fortran",
                    env={**os.environ, "PKG_CONFIG_PATH": tree / "lib/pkgconfig"})
        ask(ask(mpifort, "-showme:command"), FORTRAN_SOURCE, "-o", home / "program",
            *shlex.split(flags))
    assert mpi_libraries_of(home / "program") == {tree / "lib/libmpifort_abi.so.1",
                                                  tree / "lib/libmpi_abi.so.1"}
    job = mpiexec.run(3, home / "program")
    assert job.wait() == 0
    assert "The ranks add up to 3" in job.lines()


def test_a_shell_can_run_what_is_shown(copy_prefix, mpiexec, home):
    moved = copy_prefix("it's \"my\" `tools`")
    (home / "link").symlink_to(moved / "bin/mpicc")
    command = ask(home / "link", "-show", SOURCE, "-o", home / "a $program")
    assert not (home / "a $program").exists()
    ask("sh", "-c", command)
    check_runs_on(moved, mpiexec, home / "a $program")


def shown(prefix, *arguments, wrapper="mpicc", **variables):
    words = shlex.split(ask(prefix / "bin" / wrapper, *arguments, env={**os.environ, **variables}))
    return [word for word in words if not word.startswith("-fsanitize")]


def test_queries(prefix):
    compiler = shlex.split(compiler_of(prefix))
    compiling = [f"-I{prefix}/include"]
    linking = [f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-lmpi_abi"]
    assert shown(prefix, "-show") == shown(prefix, "-link-info") == compiler + compiling + linking
    assert shown(prefix, "-compile_info") == compiler + compiling
    assert shown(prefix, "-show", "-c", "a b.c") == [*compiler, *compiling, "-c", "a b.c"]
    assert shown(prefix, "--showme:compile") == compiling
    assert shown(prefix, "-showme:link") == linking
    assert shown(prefix, "-showme:incdirs") == [f"{prefix}/include"]
    assert shown(prefix, "-showme:libdirs") == [f"{prefix}/lib"]
    assert shown(prefix, "--showme:version")[1] in ask(prefix / "bin/mpiexec", "--version")
    assert subprocess.run([prefix / "bin/mpicc", "-showme:nonsense"]).returncode == 2


def test_the_compiler_can_be_chosen(prefix):
    assert shown(prefix, "-show", VOLLEY_CC="ccache icx")[:2] == ["ccache", "icx"]
    assert shown(prefix, "-show", "-cc=tcc", VOLLEY_CC="icx")[0] == "tcc"
    assert shown(prefix, "-show", wrapper="mpicxx", VOLLEY_CC="icx", VOLLEY_CXX="icpx")[0] == "icpx"


@pytest.mark.parametrize("alias, wrapper", [
    ("mpic++", "mpicxx"), ("mpiCC", "mpicxx"), ("mpif90", "mpifort"), ("mpif77", "mpifort")])
def test_other_names_of_a_wrapper(prefix, alias, wrapper):
    require(wrapper != "mpifort" or (prefix / "include/mpif.h").exists(), "needs Fortran")
    assert shown(prefix, "-show", wrapper=alias) == shown(prefix, "-show", wrapper=wrapper)


@pytest.mark.parametrize("option", ["-v", "--version"])
def test_asking_the_compiler_links_nothing(prefix, option):
    assert subprocess.run([prefix / "bin/mpicc", option], capture_output=True).returncode == 0
