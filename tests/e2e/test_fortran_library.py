"""libmpifort_abi as a whole: what it exports, and programs that test_fortran.py's cannot be."""

import re
import shutil

import pytest

from harness.launcher import SUITE
from harness.needs import require
from harness.runtime import ask

SOURCES = SUITE.parent / "fortran"


@pytest.fixture
def mpifort(prefix):
    require((prefix / "include/mpif.h").exists(), "needs a Fortran compiler")
    return prefix / "bin/mpifort"


def test_each_function_of_c_has_its_procedures(prefix, mpifort):
    header = (prefix / "include/mpi.h").read_text()
    only_in_c = re.compile(r"_T_|_c$|int$|c2f|f2c|082c")
    names = [name for name in re.findall(r"(?m)^\w+ (P?MPI_\w+)\(", header)
             if not only_in_c.search(name)]
    assert len(names) > 800
    exports = set(ask("nm", "-D", "--defined-only", "-j", prefix / "lib/libmpifort_abi.so").split())
    assert [name for name in names if f"{name.lower()}_" not in exports] == []
    not_in_f08 = {name.removeprefix("P") for name in names
                  if not {f"{name.lower()}_f08_", f"{name}_f08ts"} & exports}
    assert not_in_f08 == {"MPI_Attr_delete", "MPI_Attr_get", "MPI_Attr_put", "MPI_Keyval_create",
                          "MPI_Keyval_free"}


def test_arguments_of_a_spawn(mpiexec, mpifort, home):
    ask(mpifort, SOURCES / "spawn.f", "-o", home / "spawn")
    job = mpiexec.run(2, home / "spawn")
    assert job.wait() == 0
    assert sorted(job.out.splitlines()) == ["0::", "1:c:", "2:a b:d"]


def test_each_plug_in_has_the_same_sentinels(mpiexec, prefix, mpifort, home):
    # mpifort would add its own compiler's sanitizer to the one that the host may have.
    ask(ask(mpifort, "-showme:command"), "-shared", "-fPIC", f"-I{prefix}/include",
        SOURCES / "sum_in_place.f90", "-o", home / "first.so", f"-L{prefix}/lib", "-lmpifort_abi",
        f"-Wl,-rpath,{prefix}/lib")
    shutil.copy(home / "first.so", home / "second.so")
    ask(prefix / "bin/mpicc", SOURCES / "plug_in_host.c", "-o", home / "host")
    job = mpiexec.run(2, home / "host", home / "first.so", home / "second.so")
    assert job.wait() == 0
    assert job.out.splitlines() == ["10 10 true 1"] * 2
