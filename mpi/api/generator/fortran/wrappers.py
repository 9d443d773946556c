"""Writes the C functions that Fortran programs call. Each converts its arguments and calls MPI's C
interface, or mpi/api/abi/fortran_support.h where callbacks and attributes need Fortran's meaning.
"""

from entries import blamed_parameter, signature
from table import Function

from .arguments import STRINGS, Argument, argument
from .procedures import (BUFFERS, Procedure, has_kind, is_large, is_mpi1, of_mpi, of_mpi_f08,
                         of_mpif_h)
from .sections import pass_sections

OBJECTS = {"comm": "COMM", "type": "DATATYPE", "file": "FILE", "session": "SESSION", "win": "WIN"}


def support_call(function: Function, values: list[str]) -> str | None:
    """The call, for a function that cannot go through the C interface."""
    _, stem, action = function.core.split("_", 2) if function.core.count("_") > 1 else 3 * [""]
    kind = f"FORTRAN_{OBJECTS.get(stem)}"
    width = "FORTRAN_INTEGER" if is_mpi1(function) else "FORTRAN_ADDRESS"
    large = str(is_large(function)).lower()
    if action in ("create_keyval", "set_attr"):
        name, values = action, [kind, width, *values]
    elif action == "get_attr":
        name, values = action, [kind, *values]
    elif action == "create_errhandler":
        name, values = action, [kind, values[0], "errhandler"]
    elif stem == "op" and action.startswith("create"):
        name, values = "op_create", [values[0], large, values[1], "op"]
    elif function.core == "mpi_grequest_start":
        name, values = "grequest_start", [*values[:3], "extra_state", "request"]
    elif stem == "register":
        name, values = "register_datarep", [*values, large]
    else:
        return None
    return f"volley_fortran_{name}({', '.join(values)})"


def arguments_of(procedure: Procedure) -> dict[str, Argument]:
    function = procedure.function
    arguments = {p.name: argument(p, procedure) for p in procedure.parameters}
    if support_call(function, 5 * [""]):  # It takes and gives Fortran's handles.
        for parameter in procedure.parameters:
            if "_FORTRAN(" in str(arguments[parameter.name]):
                arguments[parameter.name] = Argument("MPI_Fint *", f"*{parameter.name}")
    return arguments


def refusal(function: Function) -> str:
    blamed = blamed_parameter(function)
    culprit = f"FORTRAN_{blamed.kind.upper()}, *{blamed.name}" if blamed else "FORTRAN_COMM, 0"
    return f'volley_fortran_raise({culprit}, "{function.name}", failure)'


def declarations(procedure: Procedure, arguments: dict[str, Argument]) -> str:
    found = [value.type + name for name, value in arguments.items()]
    if procedure.has_ierror:
        found.append("MPI_Fint *ierror")
    if not procedure.has_descriptors:
        found += [f"size_t {p.name}_length" for p in procedure.parameters if p.kind in STRINGS]
    return ", ".join(found) or "void"


def define(name: str, returns: str, parameters: str, body: list[str]) -> str:
    lines = "".join(f"    {line}\n" for line in body)
    return f"static {returns} {name}({parameters})\n{{\n{lines}}}"


def body_name(procedure: Procedure) -> str:
    """Procedures that have the same one share a wrapper."""
    name = "wrap" + procedure.function.name[3:].lower()
    if procedure.has_descriptors:
        return name + "_ts"
    return name + "_f08" * (procedure.is_f08 and has_kind(procedure.function, "detached"))


def wrapper(procedure: Procedure) -> str:
    function = procedure.function
    arguments = arguments_of(procedure)
    sections = pass_sections(function, arguments) if procedure.has_descriptors else None
    values = [arguments[p.name].value if p.name in arguments else "0"
              for p in function.parameters if p.kind != "..."]
    call = support_call(function, values) or f"IN_C({function.name})({', '.join(values)})"
    head = body_name(procedure), function.flags.get("returns", "void")
    parameters = declarations(procedure, arguments)
    if not procedure.has_ierror:
        return define(*head, parameters, ["return " * ("returns" in function.flags) + call + ";"])

    before = [line for value in arguments.values() for line in value.before]
    after = [line for value in arguments.values() for line in value.after]
    if sections:
        before, after = sections.before + before, after + sections.after
        if sections.may_fail:
            call = f"UNLIKELY(failure) ? {refusal(function)} : {call}"
    return define(*head, parameters, [*before, f"int code = {call};", *after,
                                      "if (LIKELY(ierror))", "    *ierror = code;"])


def profiled(procedure: Procedure) -> list[str]:
    """Ours has BIND(C), as gfortran would otherwise pass a copy of a section such as a(:)%x. The
    standard's name for a profiling library has not, so the one leads to the other."""
    arguments = arguments_of(procedure)
    pass_sections(procedure.function, arguments)
    names = ", ".join([*arguments, "ierror"])
    kinds = "".join("b" if p.kind in BUFFERS else "s" if p.kind in STRINGS else "-"
                    for p in procedure.parameters) + "-"
    profiler, entry = procedure.name.lower() + "_", "enter" + procedure.name[3:].lower()
    body = [f"if (UNLIKELY({profiler}))", f'    call_profiler({profiler}, "{kinds}", {names});',
            "else", f"    {body_name(procedure)}({names});"]
    return [f"extern fortran_procedure {profiler} __attribute__((weak));",
            define(entry, "void", declarations(procedure, arguments), body),
            f'FORTRAN_ALIAS({entry}, bound, "{procedure.name}");',
            f'FORTRAN_ALIAS({body_name(procedure)}, {procedure.suffix[1:]}, "P{procedure.name}");']


def exports(procedure: Procedure) -> list[str]:
    name, body = procedure.name, body_name(procedure)
    if procedure.has_descriptors:
        return profiled(procedure)
    if procedure.is_f08:
        return [f'FORTRAN_PROFILED({body}, f08, "p", "{name.lower()}_");']
    lines = [f'FORTRAN_NAMES({body}, "{name.lower()}", "{name.upper()}", "{name}");']
    if has_kind(procedure.function, "allocated"):
        lines.append(f'FORTRAN_PROFILED({body}, cptr, "p", "{name.lower()}_cptr_");')
    return lines


def write_wrappers(functions: list[Function], abi: str) -> str:
    """The modules with descriptors are for the standard ABI only."""
    procedures = of_mpif_h(functions)
    headers = ["arrays", "fortran_abi", "predefined", "sentinels", "strings"]
    if abi == "standard":
        procedures += [procedure for procedure in of_mpi(functions) if procedure.suffix]
        procedures += of_mpi_f08(functions)
        headers.append("descriptors")
    lines = [f'#include "mpi/api/fortran/{header}.h"' for header in headers]
    lines += [signature(function, prefix) + ";" for function in functions
              if "removed" in function.flags for prefix in ("", "P")]
    defined = set()
    for procedure in procedures:
        lines.append("")
        if body_name(procedure) not in defined:
            defined.add(body_name(procedure))
            lines.append(wrapper(procedure))
        lines += exports(procedure)
    return "\n".join(lines) + "\n"
