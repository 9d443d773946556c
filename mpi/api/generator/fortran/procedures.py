"""Says which procedures each Fortran binding has, what they are named, and how buffers are passed.

mpif.h passes every buffer as an address, and mpi_f08 as a descriptor. The mpi module uses mpif.h's
procedures, but descriptors where a buffer outlives the call: the compiler's copy of an array
section would not.
"""

from dataclasses import dataclass

from kinds import NUMBERS
from table import Function, Parameter

BUFFERS = ("in", "out", "memory")
# The standard gives the tools' interface no Fortran binding, and the others are extensions.
ONLY_IN_C = ("MPI_T_", "MPIX_")


@dataclass(frozen=True)
class Procedure:
    function: Function
    suffix: str  # of the specific name: "", "_fts", "_f08" or "_f08ts"

    @property
    def name(self) -> str:
        return self.function.name + self.suffix

    @property
    def is_f08(self) -> bool:
        return self.suffix.startswith("_f08")

    @property
    def has_descriptors(self) -> bool:
        return self.suffix.endswith("ts")

    @property
    def parameters(self) -> list[Parameter]:
        return [p for p in self.function.parameters if not is_only_in_c(self.function, p)]

    @property
    def has_ierror(self) -> bool:
        return not self.function.plain


def has_kind(function: Function, *kinds: str) -> bool:
    return any(parameter.kind in kinds for parameter in function.parameters)


def is_only_in_c(function: Function, parameter: Parameter) -> bool:
    takes_arguments_of_main = function.parameters[0].name == "argc"
    return parameter.kind == "..." or (takes_arguments_of_main
                                       and parameter.name in ("argc", "argv"))


def is_mpi1(function: Function) -> bool:
    return bool({"mpi1", "removed"} & function.flags.keys())


def is_large(function: Function) -> bool:
    """Unlike Function.large, also if the table has a line for the twin."""
    return function.name.endswith("_c")


def is_asynchronous(function: Function) -> bool:
    return "async" in function.flags or any(p.kind == "request" and p.direction == "*"
                                            for p in function.parameters)


def needs_support(function: Function) -> bool:
    """Whether C's function would give its callbacks or attributes the wrong meaning."""
    return has_kind(function, "attribute", "attribute!") or any(
        parameter.direction in ("@", "%") for parameter in function.parameters)


def differs_from_twin(function: Function) -> bool:
    """Addresses and large counts are of one kind, so some twins would be the same procedure."""
    types = (NUMBERS[p.kind] for p in function.parameters if p.kind in NUMBERS)
    return any(narrow == "int" and wide != "int" for narrow, wide in types)


def in_fortran(functions: list[Function]) -> list[Function]:
    return [function for function in functions
            if (not function.name.startswith(ONLY_IN_C) or "ompi" in function.flags)
            and not any(parameter.name == "c_status" for parameter in function.parameters)]


def of_mpif_h(functions: list[Function]) -> list[Procedure]:
    return [Procedure(function, "") for function in in_fortran(functions)
            if not is_large(function)]


def of_mpi(functions: list[Function]) -> list[Procedure]:
    procedures = []
    for function in (procedure.function for procedure in of_mpif_h(functions)):
        keeps_buffers = has_kind(function, *BUFFERS) and is_asynchronous(function)
        if "removed" not in function.flags:
            procedures.append(Procedure(function, "_fts" if keeps_buffers else ""))
    return procedures


def f08_suffix(function: Function) -> str:
    """Before version 12, gfortran cannot pass a string with BIND(C). The calls that have both a
    string and a buffer are blocking, so the compiler's copy of a section will do for them."""
    return "_f08ts" if has_kind(function, *BUFFERS) and not has_kind(function, "string") else "_f08"


def of_mpi_f08(functions: list[Function]) -> list[Procedure]:
    return [Procedure(function, f08_suffix(function))
            for function in in_fortran(functions)
            if not is_mpi1(function) and (not function.large or differs_from_twin(function))]
