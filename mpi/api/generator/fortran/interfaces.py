"""Writes the interfaces of the procedures in the modules mpi and mpi_f08."""

import re
import textwrap

from kinds import NUMBERS, handle_type
from table import Parameter

from .arguments import STATUSES, STRINGS, handle_kind
from .procedures import BUFFERS, Procedure, has_kind, is_asynchronous, is_large, is_mpi1

INTEGERS = {"int": "integer", "MPI_Aint": "integer(MPI_ADDRESS_KIND)",
            "MPI_Offset": "integer(MPI_OFFSET_KIND)", "MPI_Count": "integer(MPI_COUNT_KIND)"}
ADDRESS = INTEGERS["MPI_Aint"]
C_POINTER = "type(c_ptr)"
# kind: its bounds, if the table has no brackets for them
BOUNDS = {"weights": "(*)", "ranges": "(3, *)", "commands": "(*)", "argv": "(*)",
          "argvs": "(count, *)", "f_status": "(MPI_STATUS_SIZE)"}
# Results that the table does not mark as such.
RESULTS = ("text", "allocated", "detached", "attribute!", "boolean!")
# A call by keywords needs the standard's names, where C's or ours differ.
DUMMY_NAMES = {"assertion": "assert"}


def dummy_name(parameter: Parameter) -> str:
    return DUMMY_NAMES.get(parameter.name, parameter.name)


def is_choice(parameter: Parameter, procedure: Procedure) -> bool:
    return parameter.kind in BUFFERS or (parameter.kind == "detached" and not procedure.is_f08)


def type_of(parameter: Parameter, procedure: Procedure, pointer: str) -> str:
    """POINTER is the type that gets the address of memory."""
    kind, is_f08 = parameter.kind, procedure.is_f08
    if parameter.direction in ("@", "%"):
        return f"procedure({kind})" if is_f08 else "external"
    if is_choice(parameter, procedure):
        return "type(*)"
    if kind in ("allocated", "detached"):
        return pointer
    if handle := handle_kind(parameter):
        return f"type({handle_type(handle)})" if is_f08 else "integer"
    if kind == "f08_status" or (kind in STATUSES and is_f08):
        return "type(MPI_Status)"
    if kind in STRINGS:
        return "character(len=*)"
    if kind in ("logical", "boolean", "boolean!"):
        return "logical"
    if kind in ("attribute", "attribute!", "state") and not is_mpi1(procedure.function):
        return ADDRESS
    return INTEGERS[NUMBERS[kind][procedure.function.large]] if kind in NUMBERS else "integer"


def bounds_of(parameter: Parameter, procedure: Procedure) -> str:
    if is_choice(parameter, procedure):
        return "(..)" if procedure.has_descriptors else "(*)"
    if parameter.kind == "statuses":
        return "(*)" if procedure.is_f08 else "(MPI_STATUS_SIZE, *)"
    if parameter.kind in STATUSES:
        return "" if procedure.is_f08 else "(MPI_STATUS_SIZE)"
    return BOUNDS.get(parameter.kind, "(*)" if parameter.array and parameter.kind != "text" else "")


def intent_of(parameter: Parameter, procedure: Procedure) -> str:
    """A result that may be a sentinel has none. Nor has any in the mpi module, whose programs may
    count on a variable keeping its value, as with mpif.h."""
    kind, direction = parameter.kind, parameter.direction
    if direction in ("@", "%") or kind in ("out", "memory", "errcode", "statuses"):
        return ""
    if (kind, direction) in (("status", ""), ("weights", "*")):
        return ""
    if procedure.function.name == "MPI_Cancel":  # C's takes a pointer, and only reads it.
        return "in"
    if direction in ("*", "&") or kind in RESULTS:
        return ("inout" if direction == "&" else "out") if procedure.is_f08 else ""
    return "in"


def declaration(parameter: Parameter, procedure: Procedure, pointer: str) -> list[str]:
    name, function = dummy_name(parameter), procedure.function
    attributes = [type_of(parameter, procedure, pointer)]
    if intent := intent_of(parameter, procedure):
        attributes.append(f"intent({intent})")
    if is_asynchronous(function) and parameter.kind in BUFFERS:
        # Without TARGET, gfortran assumes that the address is forgotten when the call returns.
        attributes += ["asynchronous", "target"]
    elif is_asynchronous(function) and function.form and parameter.array:
        attributes.append("asynchronous")
    lines = [f"{', '.join(attributes)} :: {name}{bounds_of(parameter, procedure)}"]
    if is_choice(parameter, procedure) and not procedure.has_descriptors:
        # Each compiler takes the other's directive for a comment.
        lines += [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}", f"!DIR$ IGNORE_TKR {name}"]
    return lines


def specific(procedure: Procedure, name: str, pointer: str) -> list[str]:
    returns = procedure.function.flags.get("returns")
    dummies = [dummy_name(parameter) for parameter in procedure.parameters]
    body = [line for parameter in procedure.parameters
            for line in declaration(parameter, procedure, pointer)]
    if procedure.has_ierror:
        dummies.append("ierror")
        body.append("integer, optional, intent(out) :: ierror" if procedure.is_f08
                    else "integer :: ierror")
    if returns:
        body.append(f"{INTEGERS.get(returns, 'double precision')} :: {name}")
    if used := sorted(set(re.findall(r"\((MPI_\w+|c_ptr)", " ".join(body)))):
        body[:0] = textwrap.wrap(f"import :: {', '.join(used)}", 80)
        body[:] = [line + " &" * line.endswith(",") for line in body]

    keyword = "function" if returns else "subroutine"
    head = textwrap.wrap(f"{keyword} {name}({', '.join(dummies)})", 80, subsequent_indent="    ")
    if procedure.has_descriptors:
        head.append(f'    bind(c, name="{name}")')
    return [*(line + " &" for line in head[:-1]), head[-1], *(f"    {line}" for line in body),
            f"end {keyword}"]


def generic_name(procedure: Procedure) -> str:
    """Twins share one, unless only their callbacks differ, which cannot tell them apart."""
    function = procedure.function
    if is_large(function) and not any(p.direction == "@" for p in function.parameters):
        return function.name.removesuffix("_c")
    return function.name


def interface(procedure: Procedure, prefix: str) -> list[str]:
    name = prefix + procedure.name
    lines = specific(procedure, name, C_POINTER if procedure.is_f08 else ADDRESS)
    is_generic = bool(procedure.suffix)
    if not procedure.is_f08 and has_kind(procedure.function, "allocated"):
        lines += specific(procedure, name + "_cptr", C_POINTER)
        is_generic = True
    head = f"interface {prefix}{generic_name(procedure)}" if is_generic else "interface"
    return [head, *(f"    {line}" for line in lines), "end interface"]


def interfaces(procedures: list[Procedure]) -> list[str]:
    return [line for prefix in ("", "P") for procedure in procedures
            for line in interface(procedure, prefix)]
