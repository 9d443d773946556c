"""How a wrapper gets each kind of parameter from Fortran, and what it gives C for it.

The functions that this text calls are in mpi/api/fortran/.
"""

from dataclasses import dataclass, field
from typing import Optional

from kinds import HANDLES, NUMBERS, handle_type
from table import Function, Parameter

from .procedures import Procedure, is_mpi1, needs_support

STRINGS = ("string", "label", "text", "commands", "argv", "argvs")
STATUSES = ("status", "statuses", "in_status")
# kind: its type, and the function that replaces a sentinel
PASSED_ON = {
    "in": ("void *", "buffer_from_fortran"),
    "out": ("void *", "buffer_from_fortran"),
    "memory": ("void *", "memory_from_fortran"),
    "status": ("MPI_Status *", "status_from_fortran"),
    "statuses": ("MPI_Status *", "status_from_fortran"),
    "in_status": ("MPI_Status *", "status_from_fortran"),
    "errcode": ("MPI_Fint *", "errcodes_from_fortran"),
    "weights": ("MPI_Fint *", "weights_from_fortran"),
    "ranges": ("void *", ""),
    "allocated": ("void *", ""),
    "boolean": ("void *", ""),
    "boolean!": ("void *", ""),
    "f_status": ("MPI_Fint *", ""),
    "f08_status": ("MPI_F08_status *", ""),
}


@dataclass
class Argument:
    """The C text for one parameter. `after` may read `code`."""

    type: str
    value: str
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


def handle_kind(parameter: Parameter) -> Optional[str]:
    kind = "datatype" if parameter.kind == "committed" else parameter.kind
    return kind if kind in HANDLES else None


def stem(kind: str) -> str:
    return "Type" if kind == "datatype" else kind.capitalize()


def number_type(parameter: Parameter, function: Function) -> str:
    c_type = NUMBERS[parameter.kind][function.large]
    return "MPI_Fint" if c_type == "int" or is_mpi1(function) else c_type


def at_root(function: Function, count: str) -> str:
    """The lists of a spawn mean nothing at other ranks, and must not be read there."""
    if function.chapter != "dynamic":
        return count
    return f"comm_has_rank(FROM_FORTRAN(Comm, *comm), *root) ? {count} : 0"


def length_of(parameter: Parameter, function: Function) -> str:
    if parameter.length not in ("peers", "indegree", "outdegree"):
        return at_root(function, f"*{parameter.length}")
    length = f"comm_{parameter.length}(FROM_FORTRAN(Comm, *comm))"
    if parameter.name == "sendtypes":
        return f"buffer_from_fortran(sendbuf) == MPI_IN_PLACE ? 0 : {length}"
    return length


def copied_array(parameter: Parameter, c_type: str, length: str, element: str,
                 write_back: str) -> Argument:
    """ELEMENT is the first value of element i of the copy, and WRITE_BACK may be empty."""
    name = parameter.name
    loop = f"for (MPI_Count i = 0; i < {name}_count; i++)"
    before = [f"MPI_Count {name}_count = {length};", f"{c_type} {name}_stack[ELEMENTS_ON_STACK];",
              f"{c_type} *{name}_ = array_take({name}_stack, {name}_count, sizeof({c_type}));",
              loop, f"    {name}_[i] = {element};"]
    after = [loop, f"    {write_back}"] if write_back else []
    return Argument("MPI_Fint *", f"{name}_", before,
                    [*after, f"array_release({name}_, {name}_stack);"])


def handles(parameter: Parameter, kind: str, function: Function) -> Argument:
    name, null = parameter.name, f"MPI_{kind.upper()}_NULL"
    element = f"FROM_FORTRAN({stem(kind)}, {name}[i])"
    result = f"TO_FORTRAN({stem(kind)}, {name}_[i])"
    write_back = f"store_if_changed(&{name}[i], {result});" if parameter.direction else ""
    if parameter.direction == "*":
        element, write_back = null, f"if ({name}_[i] != {null}) {name}[i] = {result};"
    return copied_array(parameter, handle_type(kind), length_of(parameter, function), element,
                        write_back)


def handle(parameter: Parameter, kind: str) -> Argument:
    name = parameter.name
    given, result = f"FROM_FORTRAN({stem(kind)}, *{name})", f"TO_FORTRAN({stem(kind)}, {name}_)"
    if parameter.direction == "*":
        given, store = f"MPI_{kind.upper()}_NULL", f"*{name} = {result};"
    elif parameter.direction == "&":
        store = f"store_if_changed({name}, {result});"
    else:
        return Argument("MPI_Fint *", given)
    return Argument("MPI_Fint *", f"&{name}_", [f"{handle_type(kind)} {name}_ = {given};"], [store])


def index(parameter: Parameter) -> Argument:
    """A call that fails may leave its results as they were, and MPI_UNDEFINED is negative."""
    name, count = parameter.name, parameter.length
    if count:
        return Argument("MPI_Fint *", name, [f"*{count} = MPI_UNDEFINED;"],
                        [f"for (int i = 0; i < *{count}; i++)", f"    {name}[i]++;"])
    return Argument("MPI_Fint *", name, [f"*{name} = MPI_UNDEFINED;"],
                    [f"if (*{name} != MPI_UNDEFINED)", f"    ++*{name};"])


def narrow_address(parameter: Parameter) -> Argument:
    name = parameter.name
    if parameter.array:
        return copied_array(parameter, "MPI_Aint", "*count", f"{name}[i]", "")
    return Argument("MPI_Fint *", f"&{name}_", [f"MPI_Aint {name}_ = 0;"],
                    [f"*{name} = (MPI_Fint){name}_;"])


def has_text(function: Function) -> str:
    """The condition that the call has found its text."""
    has_flag = any(parameter.name == "flag" for parameter in function.parameters)
    return "!code && *flag" if has_flag else "!code"


def number(parameter: Parameter, function: Function) -> Argument:
    """A LOGICAL needs no conversion: the library takes all but 0 for true, and gives 0 or 1."""
    name = parameter.name
    if parameter.kind == "index":
        return index(parameter)
    if parameter.kind == "room":
        return Argument("MPI_Fint *", f"&{name}_", [f"int {name}_ = room_from_fortran(*{name});"],
                        [f"if ({has_text(function)})", f"    *{name} = {name}_ - 1;"])
    if parameter.kind == "aint" and is_mpi1(function) and parameter.direction:
        return narrow_address(parameter)
    is_pointer = parameter.direction or parameter.array
    return Argument(number_type(parameter, function) + " *", name if is_pointer else f"*{name}")


def text(parameter: Parameter, function: Function) -> Argument:
    name, size = parameter.name, parameter.length
    before, written = [], has_text(function)
    if not size.startswith("MPI_"):
        before, size = [f"int {name}_size = *{size};"], f"{name}_size"
        written += f" && {size} > 0"
    return Argument("char *", f"{name}_", [*before, f"char *{name}_ = text_create({size});"],
                    [f"if ({written})", f"    text_to_fortran({name}_, {name}, {name}_length);",
                     f"free({name}_);"])


def string(parameter: Parameter, function: Function) -> Argument:
    name, kind = parameter.name, parameter.kind
    if kind == "text":
        return text(parameter, function)
    given, copy, destroy = f"{name}, {name}_length", "char *", "free"
    if kind in ("commands", "argv", "argvs"):
        given += ", " + at_root(function, "1" if kind == "argv" else "*count")
        copy, destroy = "char **", "strings_destroy"
    if kind == "argvs":
        copy, destroy = "char ***", "argvs_destroy"
    return Argument("char *", f"{name}_", [f"{copy}{name}_ = {kind}_from_fortran({given});"],
                    [f"{destroy}({name}_);"])


def attribute(parameter: Parameter, function: Function) -> Argument:
    name = parameter.name
    if parameter.kind != "attribute!":
        return Argument("MPI_Fint *" if is_mpi1(function) else "MPI_Aint *", f"*{name}")
    if not is_mpi1(function):
        return Argument("MPI_Aint *", name)
    return Argument("MPI_Fint *", f"&{name}_", [f"MPI_Aint {name}_ = 0;"],
                    ["if (!code && *flag)", f"    *{name} = (MPI_Fint){name}_;"])


def argument(parameter: Parameter, procedure: Procedure) -> Argument:
    name, function = parameter.name, procedure.function
    if parameter.direction in ("@", "%"):
        is_conversion = "conversion" in parameter.kind
        return Argument("fortran_procedure *",
                        f"conversion_from_fortran({name})" if is_conversion else name)
    if parameter.kind in PASSED_ON:
        c_type, convert = PASSED_ON[parameter.kind]
        return Argument(c_type, f"{convert}({name})" if convert else name)
    if parameter.kind == "detached":  # Only in mpi_f08 is the argument a place for an address.
        if procedure.is_f08:
            return Argument("void *", name)
        return Argument("void *", "&(void *){NULL}", [f"(void){name};"])
    if parameter.kind in ("attribute", "attribute!", "state"):
        return attribute(parameter, function)
    if parameter.kind in STRINGS:
        return string(parameter, function)
    if kind := handle_kind(parameter):
        if needs_support(function):  # It takes and gives Fortran's handles.
            return Argument("MPI_Fint *", name if parameter.direction else f"*{name}")
        return handles(parameter, kind, function) if parameter.array else handle(parameter, kind)
    return number(parameter, function)


def arguments_of(procedure: Procedure) -> dict[str, Argument]:
    return {parameter.name: argument(parameter, procedure) for parameter in procedure.parameters}
