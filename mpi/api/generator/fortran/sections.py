"""Writes the C functions that take buffers as descriptors, which may be array sections.

They lie on top of the wrappers that take addresses. mpi/api/fortran/descriptors.h has the functions
that this text calls.
"""

from typing import Optional

from entries import blamed_parameter
from table import Function

from .arguments import arguments_of
from .c_text import define, wrapper_name
from .procedures import BUFFERS, Procedure, has_kind, is_asynchronous


def buffers_of(function: Function) -> list[str]:
    return [parameter.name for parameter in function.parameters if parameter.kind in BUFFERS]


def declarations(procedure: Procedure) -> str:
    arguments = arguments_of(procedure)
    found = [("struct descriptor *" if p.kind in BUFFERS else arguments[p.name].type)
             + p.name for p in procedure.parameters]
    return ", ".join([*found, "MPI_Fint *ierror"])


def names(procedure: Procedure) -> str:
    return ", ".join([*(parameter.name for parameter in procedure.parameters), "ierror"])


def call_wrapper(procedure: Procedure, changed: dict[str, str], ierror: str = "ierror") -> str:
    """CHANGED has the arguments that are not passed on as they came."""
    values = [changed.get(p.name, f"{p.name}->base" if p.kind in BUFFERS else p.name)
              for p in procedure.parameters]
    return f"{wrapper_name(procedure)}({', '.join([*values, ierror])});"


def with_copies(procedure: Procedure) -> list[str]:
    copies = {p.name: f"section_staged(&staged, {p.name}, {str(p.kind == 'out').lower()})"
              for p in procedure.parameters if p.kind in BUFFERS}
    request = "*request" if is_asynchronous(procedure.function) else "0"
    return ["struct staged_section *staged = NULL;", call_wrapper(procedure, copies), "if (staged)",
            f"    volley_fortran_unstage(staged, {request});"]


def refusal(function: Function) -> str:
    blamed = blamed_parameter(function)
    culprit = f"FORTRAN_{blamed.kind.upper()}, *{blamed.name}" if blamed else "FORTRAN_COMM, 0"
    return f'volley_fortran_raise({culprit}, "{function.name}", code)'


def with_datatypes(procedure: Procedure) -> list[str]:
    function, changed = procedure.function, {}
    before, after = [], []
    for buffer in buffers_of(function):
        made = f"{buffer}_type"
        if has_kind(function, "memory"):
            before += [f"if (section_has_gaps({buffer}))",
                       f'    code = volley_fortran_refuse_section("{buffer}");']
            continue
        position = [parameter.name for parameter in function.parameters].index(buffer)
        count, datatype = function.parameters[position + 1:position + 3]
        if count.name == "partitions":
            # No one datatype need fit every partition, so the request gets its buffer later.
            data = "*count * *partitions, *datatype"
            after += [f"if (!code && {made})",
                      f"    volley_fortran_move_partitions(*request, {buffer}->base, {made});"]
        else:
            data = f"*{count.name}, *{datatype.name}"
            count_type = arguments_of(procedure)[count.name].type.removesuffix(" *")
            changed[count.name] = f"{made} ? &({count_type}){{1}} : {count.name}"
            changed[datatype.name] = f"{made} ? &{made} : {datatype.name}"
        before.append(f'MPI_Fint {made} = section_type({buffer}, "{buffer}", {data}, &code);')
        after.append(f"section_type_free({made});")
    return ["int code = MPI_SUCCESS;", *before, "if (code)", f"    code = {refusal(function)};",
            "else", f"    {call_wrapper(procedure, changed, '&code')}", *after,
            "if (ierror)", "    *ierror = code;"]


def with_gaps(procedure: Procedure) -> Optional[list[str]]:
    """None if only the first element of each buffer matters."""
    function = procedure.function
    if function.form or (function.chapter == "datatypes" and not is_asynchronous(function)):
        return with_copies(procedure)
    return with_datatypes(procedure) if has_kind(function, "memory", "count", "big") else None


def section_functions(procedure: Procedure) -> list[str]:
    """The way for gaps is a function of its own, so that the other needs no stack frame."""
    stem, parameters = wrapper_name(procedure), declarations(procedure)
    body, functions = [call_wrapper(procedure, {})], []
    if slow := with_gaps(procedure):
        functions.append(define(f"RARE void {stem}_gaps", parameters, slow))
        condition = " || ".join(f"may_have_gaps({name})" for name in buffers_of(procedure.function))
        body = [f"if (UNLIKELY({condition}))", f"    {stem}_gaps({names(procedure)});", "else",
                f"    {body[0]}"]
    return [*functions, define(f"void {stem}_ts", parameters, body)]


def section_exports(procedure: Procedure) -> list[str]:
    """Ours has BIND(C), as gfortran would otherwise pass a copy of a section such as a(:)%x. The
    standard's name for a profiling library has not, so the one leads to the other."""
    kinds = "".join("b" if p.kind in BUFFERS else "-" for p in procedure.parameters) + "-"
    profiler, entry = procedure.name.lower() + "_", "enter" + procedure.name[3:].lower()
    inner, arguments = wrapper_name(procedure) + "_ts", names(procedure)
    body = [f"if (UNLIKELY({profiler}))", f'    call_profiler({profiler}, "{kinds}", {arguments});',
            "else", f"    {inner}({arguments});"]
    # Only in these calls would one more jump show.
    flatten = "__attribute__((flatten)) " * (procedure.function.chapter == "point_to_point")
    return [f"extern fortran_procedure {profiler} __attribute__((weak));",
            define(f"{flatten}void {entry}", declarations(procedure), body),
            f'FORTRAN_ALIAS({entry}, bound, "{procedure.name}");',
            f'FORTRAN_ALIAS({inner}, {procedure.suffix[1:]}, "P{procedure.name}");']
