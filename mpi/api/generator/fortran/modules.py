"""Writes mpif.h and the sources of the modules, from their templates in mpi/api/fortran."""

from pathlib import Path

from kinds import HANDLES, handle_type
from table import Constant, Function

from .interfaces import interfaces
from .procedures import of_mpi, of_mpi_f08

HANDLE_TYPES = [handle_type(kind) for kind in HANDLES if kind != "stream"]
# name: its bounds. Each is alone in a common block; see mpi/api/fortran/sentinels.h.
INTEGER_SENTINELS = {"MPI_BOTTOM": "", "MPI_IN_PLACE": "", "MPI_BUFFER_AUTOMATIC": "",
                     "MPI_ERRCODES_IGNORE": "(1)", "MPI_UNWEIGHTED": "(1)",
                     "MPI_WEIGHTS_EMPTY": "(1)"}
CHARACTER_SENTINELS = {"MPI_ARGV_NULL": "(1)", "MPI_ARGVS_NULL": "(1,1)"}
STATUS_SENTINELS = {"MPI_STATUS_IGNORE": "(MPI_STATUS_SIZE)",
                    "MPI_STATUSES_IGNORE": "(MPI_STATUS_SIZE,1)"}
F08_STATUS_SENTINELS = {"MPI_STATUS_IGNORE": "", "MPI_STATUSES_IGNORE": "(1)"}

# Those who call MPI_TYPE_STRUCT and its kin name these too, and without IMPLICIT NONE a missing one
# would be a variable. No type has such a combiner.
REMOVED_HANDLES = ("MPI_LB", "MPI_UB")
REMOVED_COMBINERS = {"MPI_COMBINER_HVECTOR_INTEGER": -1, "MPI_COMBINER_HINDEXED_INTEGER": -2,
                     "MPI_COMBINER_STRUCT_INTEGER": -3}


def parameter(fortran_type: str, name: str, value: object) -> list[str]:
    """In FORTRAN 77's way, which fits in mpif.h's 72 columns."""
    return [f"{fortran_type} {name}", f"parameter ({name}={value})"]


def value_of(constant: Constant) -> int:
    return int(constant.values["core"], 0)


def integers(constants: list[Constant]) -> list[str]:
    lines = [line for kind in ("ADDRESS", "OFFSET", "COUNT")
             for line in parameter("integer", f"MPI_{kind}_KIND", 8)]
    lines += parameter("integer", "MPI_INTEGER_KIND", 4)
    for constant in constants:
        name, value = constant.name, value_of(constant)
        if name.startswith("MPI_F_"):  # They tell C about Fortran's status, and count from 0.
            lines += parameter("integer", name.replace("_F_", "_"),
                               value if name == "MPI_F_STATUS_SIZE" else value + 1)
        elif constant.type == "int":
            lines += parameter("integer", name, value)
        elif constant.type == "MPI_Offset":
            lines += parameter("integer(MPI_OFFSET_KIND)", name, value)
    return lines + [line for name, value in REMOVED_COMBINERS.items()
                    for line in parameter("integer", name, value)]


def sentinels(fortran_type: str, variables: dict[str, str]) -> list[str]:
    return [line for name, bounds in variables.items()
            for line in (f"{fortran_type} {name}{bounds}",
                         f"common /mpi_fortran_{name[4:].lower()}/ {name}")]


def comparisons() -> dict[str, list[str]]:
    operators, functions = [], []
    for handle in HANDLE_TYPES:
        for operator, word in ("==", "equal"), ("/=", "unequal"):
            name = f"{handle[4:].lower()}s_{word}"
            operators += [f"private :: {name}", f"interface operator({operator})",
                          f"    module procedure {name}", "end interface"]
            functions += [f"elemental logical function {name}(a, b)",
                          f"    type({handle}), intent(in) :: a, b",
                          f"    {name} = a%MPI_VAL {operator} b%MPI_VAL", "end function"]
    return {"OPERATORS": operators, "COMPARISONS": functions}


def parts(functions: list[Function], constants: list[Constant]) -> dict[str, list[str]]:
    """The lines for each @NAME@ in a template."""
    constants = [c for c in constants if not c.name.startswith("MPI_T_")
                 and ("standard" in c.values or c.name in REMOVED_HANDLES)]
    handles = [constant for constant in constants if constant.type in HANDLE_TYPES]
    callbacks = [(c.type.removesuffix(" *"), c.name) for c in constants if "_function" in c.type]
    return {
        "INTEGERS": integers(constants),
        "SENTINELS": (sentinels("integer", INTEGER_SENTINELS)
                      + sentinels("character", CHARACTER_SENTINELS)),
        "HANDLES": [line for c in handles for line in parameter("integer", c.name, value_of(c))],
        "STATUSES": sentinels("integer", STATUS_SENTINELS),
        "CALLBACKS": [f"external {name}" for kind, name in callbacks if not kind.endswith("_c")],
        "INTERFACES": interfaces(of_mpi(functions)),
        "TYPES": [line for handle in HANDLE_TYPES
                  for line in (f"type, bind(c) :: {handle}", "    integer :: MPI_VAL", "end type")],
        **comparisons(),
        "F08_HANDLES": [f"type({c.type}), parameter :: {c.name} = {c.type}({value_of(c)})"
                        for c in handles],
        "F08_STATUSES": sentinels("type(MPI_Status)", F08_STATUS_SENTINELS),
        "F08_CALLBACKS": [f"procedure({kind}) :: {name}" for kind, name in callbacks
                          if kind not in ("MPI_Copy_function", "MPI_Delete_function")],
        "F08_INTERFACES": interfaces(of_mpi_f08(functions)),
    }


def write_source(template: Path, functions: list[Function], constants: list[Constant]) -> str:
    lines = []
    found = parts(functions, constants)
    for line in template.read_text().splitlines():
        indent, _, name = line.rstrip("@").partition("@")
        lines += [indent + part for part in found[name]] if name else [line]
    return "\n".join(lines) + "\n"
