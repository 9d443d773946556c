"""Our headers and libraries agree with MPICH 5's, for the standard ABI and for its own."""

import re
import subprocess

import pytest

from harness.headers import (PROTOTYPE, STATUS_FIELDS, constants_of, evaluate, functions_of,
                             preprocessed)
from harness.libraries import PROGRAMS, SHARED_MEMORY, lean, peer
from harness.runtime import ask, preloading

LIBRARIES = {"standard": "lib/libmpi_abi.so.1", "mpich": "lib/volley/libmpi.so.12"}
TYPEDEF = re.compile(r"^(?:typedef [^;({]*|\} )\b(MPI_\w+)(\([^;]*\))?;", re.M)

# In MPICH's mpi.h: helpers for C source, the numbers by which its tools name functions, and
# combiners that MPI-3 removed, which only Fortran could produce.
MPICH_ONLY = re.compile(r"MPI_(AINT_FMT_\w+|FILE_DEFINED|T_(?!ERR)\w+_INVALID|(?!U?INT\d+_T)\w+_T|"
                        r"COMBINER_(HINDEXED|HVECTOR|STRUCT)_INTEGER)")

# What we add to the standard ABI.
FOR_FORTRAN = re.compile(r"P?MPI_\w+_(c|f|f08)2(c|f|f08)")

BOTH_ABIS = pytest.mark.parametrize("abi", LIBRARIES)


@pytest.fixture
def headers(abi, prefix, build):
    """Ours and theirs."""
    if abi == "standard":
        return prefix / "include/mpi.h", peer("mpich5") / "include/mpi_abi.h"
    return build / "mpi/api/mpich/mpi.h", peer("mpich5") / "include/mpi.h"


@BOTH_ABIS
def test_constants(headers, home, abi):
    ours, theirs = headers
    names = sorted(name for name in constants_of(theirs) if not MPICH_ONLY.fullmatch(name))
    assert len(names) > 300
    assert constants_of(ours) ^ set(names) == set()
    if abi == "mpich":  # Their standard header has no extensions.
        names += re.findall(r"^#define (MPIX_\w+)", ours.read_text(), re.M)
    expressions = names + [f"sizeof({name})" for name in names if not name.endswith("_FN")]
    assert evaluate(ours, expressions, home) == evaluate(theirs, expressions, home)


@BOTH_ABIS
def test_sizes_and_the_layout_of_a_status(headers, home):
    ours, theirs = headers
    types = [name for name, parameters in TYPEDEF.findall(ours.read_text())
             if not parameters and not name.endswith(("_function", "_fn"))]
    known = preprocessed(theirs)
    types = [name for name in types if name in known]  # They may lack MPI_Fint.
    assert {"MPI_Status", "MPI_Count", "MPI_Comm", "MPI_T_enum"} <= set(types)
    expressions = [f"{measure}({name})" for name in types for measure in ("sizeof", "_Alignof")]
    expressions += [f"offsetof(MPI_Status, {field})" for field in STATUS_FIELDS]
    assert evaluate(ours, expressions, home) == evaluate(theirs, expressions, home)


@BOTH_ABIS
def test_prototypes(headers, home):
    """C refuses a second declaration of another type."""
    ours, theirs = headers
    text = ours.read_text()
    declared = functions_of(theirs)
    declarations = [match[0] for match in PROTOTYPE.finditer(text) if match[1] in declared]
    declarations += [match[0] for match in TYPEDEF.finditer(text) if match[2]]
    assert len(declarations) > 1300
    unmasked = [f"#undef {name}" for name in PROTOTYPE.findall(text)]  # some are macros there
    (home / "both.c").write_text("\n".join([f'#include "{theirs}"', *unmasked, *declarations, ""]))
    ask("gcc", "-std=c11", "-I", theirs.parent, "-fsyntax-only", home / "both.c")
    assert [name for name in functions_of(ours) ^ declared
            if name in declared or not FOR_FORTRAN.fullmatch(name)] == []


@pytest.mark.parametrize("language, standard", [
    ("c", "c89"), ("c", "c99"), ("c", "c11"), ("c++", "c++98"), ("c++", "c++17"),
])
def test_the_header_is_strictly_conforming(prefix, home, language, standard):
    header = prefix / "include/mpi.h"
    uses = "".join(f"(void){name};\n" for name in constants_of(header))
    (home / "user").write_text(f"#include <mpi.h>\n#include <mpi.h>\nint main(void) {{\n{uses}"
                               "return 0;\n}\n")
    ask(prefix / "bin/mpicc", "-x", language, f"-std={standard}", "-pedantic", "-Wall", "-Wextra",
        "-Werror", "-fsyntax-only", home / "user")


@BOTH_ABIS
def test_the_library_exports_its_header_and_only_mpi_names(headers, prefix, abi):
    symbols = ask("nm", "-D", "--defined-only", "-j", prefix / LIBRARIES[abi]).split()
    assert functions_of(headers[0]) <= set(symbols)
    allowed = "P?MPIX?_|volley_fortran_"
    if abi == "mpich":  # For their libraries for C++ and Fortran.
        allowed += "|MPI[IR]_|mpi(priv|fcmb|rinitf)|impi_"
    sanitizers = "__(asan|odr_asan|start_asan|stop_asan)"
    assert [name for name in symbols if not re.match(f"{allowed}|{sanitizers}", name)] == []


def test_our_library_has_every_standard_name_that_theirs_has(prefix):
    def names(library):
        symbols = ask("nm", "-D", "--defined-only", "-j", library).split()
        return {name for name in symbols if re.match("P?MPI_", name)}

    theirs = names(f"{peer('mpich5')}/lib/libmpi_abi.so")
    assert "MPI_Errhandler_set" in theirs
    assert theirs - names(prefix / LIBRARIES["standard"]) == set()


@pytest.mark.parametrize("how", ["linked", "shared"])
def test_a_profiler_sees_the_programs_calls_alone(mpiexec, prefix, home, how):
    mpicc = prefix / "bin/mpicc"
    profiler = PROGRAMS / "profiler.c"
    if how == "shared":
        ask(mpicc, "-shared", "-fPIC", profiler, "-o", home / "profiler.so")
        profiler = home / "profiler.so"
    ask(mpicc, PROGRAMS / "world.c", profiler, "-o", home / "world")
    job = mpiexec.run(3, home / "world")
    assert job.wait() == 0
    assert job.err == "calls: 1\n" * 3


def test_their_program_runs_on_our_library(mpiexec, prefix, compiled):
    options = preloading(prefix, prefix / LIBRARIES["standard"])
    job = mpiexec.run(3, compiled("mpich5-abi", "which_library"), options=options)
    assert job.wait() == 0
    assert job.by_rank() == ["3 Volley"] * 3


@pytest.mark.parametrize("name, expected", [("which_library", "3 MPICH"), ("world", "3 3 ")])
def test_our_program_runs_on_their_library(mpiexec, prefix, home, name, expected):
    subprocess.run([prefix / "bin/mpicc", PROGRAMS / f"{name}.c", "-o", home / name,
                    "-Wl,--enable-new-dtags"], check=True)
    env = {**lean("mpich5", SHARED_MEMORY), "LSAN_OPTIONS": "detect_leaks=0"}
    job = mpiexec.run(3, "env", f"LD_LIBRARY_PATH={peer('mpich5')}/lib", home / name, env=env)
    assert job.wait() == 0
    assert [line[:len(expected)] for line in job.by_rank()] == [expected] * 3
