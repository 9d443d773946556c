"""Our libraries for Open MPI's ABI agree with Open MPI 4 and 5, and run their programs."""

import re
import shutil
from pathlib import Path

import pytest

from harness.case_sources import summary
from harness.cases import spread
from harness.headers import PROTOTYPE, STATUS_FIELDS, constants_of, evaluate, functions_of
from harness.libraries import peer
from harness.needs import require
from harness.runtime import ask

# In their mpi.h: names for what MPI-3 removed, other names for a type, a key as a string, and what
# belongs to fault tolerance.
THEIRS_ONLY = re.compile(r"MPI_(CXX_COMPLEX|INFO_KEY_\w+|ATTR_PREDEFINED_KEY_MAX|FT|"
                         r"COMBINER_\w+(?<!F90)_INTEGER|ERR_(PROC_FAILED\w*|REVOKED))")
TYPES = ["Aint", "Offset", "Count", "Fint", "Status", "Comm", "Datatype", "Errhandler", "File",
         "Group", "Info", "Message", "Op", "Request", "Win"]
SHOW_REMOVED = "-DOMPI_OMIT_MPI1_COMPAT_DECLS=0"


@pytest.fixture(params=["ompi4", "ompi5"])
def version(request):
    return request.param


@pytest.fixture
def theirs(version):
    """The folder that has their include/ and lib/."""
    if version == "ompi5":
        return peer(version)
    require(shutil.which("mpicc.openmpi"), "needs the packages openmpi-bin and libopenmpi-dev")
    return Path(ask("mpicc.openmpi", "--showme:libdirs").split()[0]).parent


@pytest.fixture
def our_header(build):
    return build / "mpi/api/ompi/mpi.h"


def sizes_of_symbols(library):
    lines = ask("nm", "-D", "--defined-only", "--portability", library).splitlines()
    return {words[0]: int(words[-1], 16) for words in map(str.split, lines)}


def test_constants_and_sizes(theirs, our_header, home):
    header = theirs / "include/mpi.h"
    names = sorted(name for name in constants_of(header) - {"MPI_LB", "MPI_UB"}
                   if not THEIRS_ONLY.fullmatch(name))
    assert len(names) > 300
    expressions = names + [f"offsetof(MPI_Status, {field})" for field in STATUS_FIELDS]
    expressions += [f"{measure}(MPI_{name})" for name in TYPES
                    for measure in ("sizeof", "_Alignof")]
    assert evaluate(our_header, expressions, home) == evaluate(header, expressions, home)


def test_prototypes(theirs, our_header, home):
    """C refuses a second declaration of another type."""
    header = theirs / "include/mpi.h"
    # Theirs lack a const that the standard has, which changes no call.
    both = functions_of(header) - {"MPI_Pready_list", "PMPI_Pready_list"}
    declarations = [match[0] for match in PROTOTYPE.finditer(our_header.read_text())
                    if match[1] in both]
    assert len(declarations) > 800
    (home / "both.c").write_text("\n".join([f'#include "{header}"', *declarations, ""]))
    ask("gcc", "-w", "-fsyntax-only", home / "both.c")


def test_every_symbol_of_their_headers_is_exported_and_globals_have_their_sizes(theirs, prefix):
    text = ask("gcc", "-E", "-P", SHOW_REMOVED, "-I", theirs / "include", "-include", "mpi.h",
               theirs / "include/mpi-ext.h")
    their_sizes = sizes_of_symbols(theirs / "lib/libmpi.so")
    declared = set(re.findall(r"\w+", re.sub(r'".*"', "", text))) & their_sizes.keys()
    assert len(declared) > 900
    our_sizes = sizes_of_symbols(prefix / "lib/volley/libmpi.so.40")
    # No macro of theirs leads to that datatype.
    assert declared - our_sizes.keys() == {"ompi_mpi_ldblcplex", "OMPI_Affinity_str"}
    globals_ = {name for name in declared & our_sizes.keys() if name.startswith("ompi_")}
    assert len(globals_) > 100
    assert {name for name in globals_ if our_sizes[name] != their_sizes[name]} == set()


def test_fortran_numbers(mpiexec, theirs, our_header, prefix, home, embedded):
    text = "".join(path.read_text() for path in theirs.glob("include/mpif-*handles.h"))
    numbers = dict(re.findall(r"parameter \((\w+)=(\d+)\)", text))
    del numbers["MPI_CXX_COMPLEX"]
    assert len(numbers) > 100
    types = dict(re.findall(r"#define (\w+) \(\((MPI_\w+)\)&", our_header.read_text()))
    lines = ["#include <assert.h>", f'#include "{our_header}"', "int main(void) {"]
    for name, number in numbers.items():
        stem = types[name].replace("Datatype", "Type")
        lines.append(f"assert({stem}_c2f({name}) == {number} && {stem}_f2c({number}) == {name});")
    (home / "numbers.c").write_text("\n".join([*lines, "}", ""]))
    ask("gcc", home / "numbers.c", "-o", home / "numbers", prefix / "lib/volley/libmpi.so.40",
        "-Wl,--allow-shlib-undefined")
    assert mpiexec.run(1, home / "numbers", options=embedded).wait() == 0


@pytest.mark.parametrize("chapter", ["coll", "io", "rma"])
def test_a_job_of_three_abis(cases, chapter):
    """Nothing that travels between ranks may depend on their ABI."""
    others = [word for abi in ("standard", "mpich")
              for word in (":", "-n", 1, cases.program(abi), chapter)]
    job = cases.start(1, chapter, *others, abi="ompi", layout="mixed")
    assert job.wait(100) == 0
    assert (job.out, job.err) == (summary(3, chapter, abi="ompi"), "")


def test_their_extensions(mpiexec, compiled, version, embedded):
    job = mpiexec.run(4, compiled(version, "ompi_extensions"),
                      options=[*embedded, *spread("mixed", 4)])
    assert job.wait() == 0
    assert job.by_rank() == ["sum=4 null=1 copies=1 host=2 socket=1 cluster=4 cuda=0"] * 4
    assert job.err == ""
