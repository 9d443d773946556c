"""Writes the C functions that Fortran programs call. Each converts its arguments and calls MPI's C
interface, or mpi/api/abi/fortran_support.h where callbacks and attributes need Fortran's meaning.
"""

from entries import signature
from table import Function

from .arguments import STRINGS, Argument, arguments_of
from .c_text import define, wrapper_name
from .procedures import (Procedure, has_kind, is_large, is_mpi1, needs_support, of_mpi, of_mpi_f08,
                         of_mpif_h)
from .sections import section_exports, section_functions

OBJECTS = {"comm": "FORTRAN_COMM", "type": "FORTRAN_DATATYPE", "file": "FORTRAN_FILE",
           "session": "FORTRAN_SESSION", "win": "FORTRAN_WIN"}


def support_call(function: Function, values: list[str]) -> str:
    _, stem, action = function.core.split("_", 2)
    width = "FORTRAN_INTEGER" if is_mpi1(function) else "FORTRAN_ADDRESS"
    large = str(is_large(function)).lower()
    if stem == "op":
        action, values = "op_create", [values[0], large, *values[1:]]
    elif stem == "grequest":
        action, values = "grequest_start", [*values[:3], "extra_state", "request"]
    elif stem == "register":
        action, values = "register_datarep", [*values, large]
    elif action in ("create_keyval", "set_attr"):
        values = [OBJECTS[stem], width, *values]
    else:
        values = [OBJECTS[stem], *values]
    return f"volley_fortran_{action}({', '.join(values)})"


def declarations(procedure: Procedure, arguments: dict[str, Argument]) -> str:
    found = [value.type + name for name, value in arguments.items()]
    if procedure.has_ierror:
        found.append("MPI_Fint *ierror")
    # Compilers pass 8 bytes for a length, but Open MPI's mpi_f08 passes 4.
    found += [f"uint32_t {p.name}_length" for p in procedure.parameters if p.kind in STRINGS]
    return ", ".join(found) or "void"


def wrapper(procedure: Procedure) -> str:
    """It takes buffers as addresses."""
    function = procedure.function
    arguments = arguments_of(procedure)
    values = [arguments[p.name].value if p.name in arguments else "0"
              for p in function.parameters if p.kind != "..."]
    if needs_support(function):
        call = support_call(function, values)
    else:
        call = f"IN_C({function.name})({', '.join(values)})"
    if procedure.has_ierror:
        body = [*(line for value in arguments.values() for line in value.before),
                f"int code = {call};",
                *(line for value in arguments.values() for line in value.after),
                "if (LIKELY(ierror))", "    *ierror = code;"]
    else:
        body = [f"return {call};" if "returns" in function.flags else f"{call};"]
    head = f"{function.flags.get('returns', 'void')} {wrapper_name(procedure)}"
    return define(head, declarations(procedure, arguments), body)


def exports(procedure: Procedure) -> list[str]:
    name, body = procedure.name, wrapper_name(procedure)
    if procedure.has_descriptors:
        return section_exports(procedure)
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
    # Several procedures share a definition.
    definitions = [wrapper(procedure) for procedure in procedures]
    definitions += [text for procedure in procedures if procedure.has_descriptors
                    for text in section_functions(procedure)]
    lines += dict.fromkeys(definitions)
    lines += [line for procedure in procedures for line in exports(procedure)]
    return "\n".join(lines) + "\n"
