"""Writes the entry points, and the prototypes of the functions that implement them."""

import re
from collections.abc import Iterable
from typing import Optional

from kinds import HANDLES, HAVE_HANDLERS, Binding, bind, handle_type
from table import ABIS, LIFETIME_CALLS, Function, Parameter


def bindings_of(function: Function) -> list[tuple[Parameter, Binding]]:
    parameters = function.parameters
    return [(parameter, bind(parameter, parameters[index - 1], function.large))
            for index, parameter in enumerate(parameters)]


def signature(function: Function, prefix: str = "") -> str:
    declarations = ", ".join(binding.declaration for _, binding in bindings_of(function))
    return f"{function.returns} {prefix}{function.name}({declarations or 'void'})"


def argument_names(function: Function) -> str:
    return ", ".join(parameter.name for parameter in function.parameters)


def exists_in(function: Function, abi: str) -> bool:
    return abi in function.flags or not function.flags.keys() & ABIS


def entry_signature(function: Function, prefix: str = "") -> str:
    """Inside the library, MPI_Comm is the core's type, and abi_comm the ABI's."""
    text = signature(function, prefix).replace("MPI_F08_status ", "MPI_Status ")
    for kind in HANDLES:
        text = re.sub(rf"\b{handle_type(kind)}\b", f"abi_{kind}", text)
    for parameter in function.parameters:
        if parameter.direction == "@":
            text = text.replace(f"{parameter.kind} *", "user_function *")
    return text


def core_parameters(function: Function) -> list[tuple[str, str]]:
    """The declaration and the argument of each parameter of the implementation."""
    extras = {"FORM_NONBLOCKING": 1, "FORM_PERSISTENT": 2}.get(function.form, 0)
    bindings = bindings_of(function)[:len(function.parameters) - extras]
    pairs = [(b.core_declaration, b.argument) for _, b in bindings if b.argument]
    if function.form:
        request = "&request_" if extras else "NULL"
        pairs.append(("struct form form", f"(struct form){{{function.form}, {request}}}"))
    if "width" in function.flags:
        pairs.append(("bool large", str(function.large).lower()))
    return pairs


def blamed_parameter(function: Function) -> Optional[Parameter]:
    candidates = (p for p in function.parameters
                  if p.kind in HAVE_HANDLERS and p.direction in ("", "&") and not p.optional)
    # A call that creates an object with a given handler reports to that handler.
    handlers = (p for p in function.parameters if p.kind == "errhandler" and not p.direction)
    return next(candidates, None) or next(handlers, None)


def buffer_checks(function: Function) -> Iterable[str]:
    """A buffer that is followed by its count and datatype can be checked without more ado."""
    if function.chapter == "collectives" or "Allreduce" in function.name:
        return
    parameters = function.parameters
    for buffer, count, datatype in zip(parameters, parameters[1:], parameters[2:]):
        if buffer.kind in ("in", "out") and (count.kind, datatype.kind) == ("count", "committed"):
            yield f'check_buffer({buffer.name}, {count.name}, {datatype.name}_, "{buffer.name}")'


def excuses_for_no_data(function: Function) -> Iterable[str]:
    """Programs give no datatype for an empty message, and other libraries let them."""
    if function.chapter != "point_to_point":
        return
    for count, datatype in zip(function.parameters, function.parameters[1:]):
        if (count.kind, datatype.kind) == ("count", "committed"):
            yield f"if (UNLIKELY({datatype.name} == ABI_DATATYPE_NULL) && {count.name} == 0)"
            yield f"    {datatype.name} = ABI_BYTE;"


def checked_body(function: Function, call: str) -> list[str]:
    blamed = blamed_parameter(function)
    # The object whose handler reports errors comes first; ranks are checked against it too.
    ordered = sorted(bindings_of(function), key=lambda pair: pair[0] != blamed)
    checks = [check for _, binding in ordered for check in binding.checks]
    culprit = f"(struct object *){blamed.name}_" if blamed else "NULL"
    if function.chapter == "io":  # Without a file, it is MPI_FILE_NULL's handler that reports.
        file = f"{blamed.name}_" if blamed and blamed.kind == "file" else "NULL"
        culprit = f"file_or_default({file})"
    report = f'return error_raise({culprit}, "{function.name}", code);'

    lines = [binding.local for _, binding in ordered if binding.local]
    lines += ["int code;", *excuses_for_no_data(function)]
    for check in (*checks, *buffer_checks(function)):
        lines += [f"if (UNLIKELY(code = ({check})))", f"    {report}"]
    if "locked" in function.flags:
        lines += ["objects_lock();", f"code = {call};", "objects_unlock();"]
    else:
        lines.append(f"code = {call};")
    lines += [binding.write_back for _, binding in ordered if binding.write_back]
    return [*lines, "if (UNLIKELY(code))", f"    {report}", "return MPI_SUCCESS;"]


def define(function: Function, body: list[str]) -> str:
    """MPI_X is a weak alias of PMPI_X, so that a profiling library can replace it."""
    lines = "".join(f"    {line}\n" for line in body)
    alias = f'__attribute__((weak, alias("P{function.name}")))'
    head = f"EXPORTED {entry_signature(function, 'P')}"
    return f"{head};\n{head}\n{{\n{lines}}}\nEXPORTED {entry_signature(function)} {alias};"


def define_counted(function: Function, body: list[str]) -> str:
    """While nothing is counted, that costs one branch. Otherwise the entry point is entered twice,
    so that its body is compiled once and stacks show its own name. See counting.py."""
    call = f"{function.name}({argument_names(function)});"
    is_on = "" if function.name in LIFETIME_CALLS else "UNLIKELY(counters_are_on()) && "
    detour = [f"if ({is_on}!counters_take_entry())", f"    return counted_{call}"]
    head = entry_signature(function, "uncounted_")
    return (f"HIDDEN {entry_signature(function, 'counted_')};\n{define(function, detour + body)}\n"
            f"{head};\n{head}\n{{\n    return P{call}\n}}")


def unsupported(function: Function) -> str:
    blamed = blamed_parameter(function)
    culprit = "NULL"
    if blamed and not blamed.direction:
        culprit = f"abi_find(OBJECT_{blamed.kind.upper()}, ABI_BITS({blamed.name}))"
    code = 'fail(MPI_ERR_UNSUPPORTED_OPERATION, "Volley does not implement this extension")'
    return f'return error_raise({culprit}, "{function.name}", {code});'


def entry_point(function: Function) -> str:
    unused = [f"(void){parameter.name};" for parameter in function.parameters]
    if "unsupported" in function.flags:
        return define(function, [*unused, unsupported(function)])
    if "refused" in function.flags:
        code = f"tools_result(MPI_T_ERR_{function.flags['refused']})"
        return define(function, [*unused, f"return error_to_abi({code});"])
    call = f"{function.core}({', '.join(argument for _, argument in core_parameters(function))})"
    if "returns" in function.flags:
        return define(function, [f"return {call};"])
    if function.plain:
        return define(function, [f"return error_to_abi({call});"])
    if function.is_counted:
        return define_counted(function, checked_body(function, call))
    return define(function, checked_body(function, call))


def conversions() -> list[tuple[Function, list[str]]]:
    """Between a handle and an int."""
    found = []
    for kind in HANDLES:
        if kind == "stream":  # an int already
            continue
        stem = "MPI_Type" if kind == "datatype" else handle_type(kind)
        for to_int, from_int in ("toint", "fromint"), ("c2f", "f2c"):
            found.append((Function(f"{stem}_{to_int}", "", "conversion", (Parameter(kind, kind),),
                                   {"returns": "int"}),
                          [f"return abi_to_int(ABI_BITS({kind}));"]))
            bits = f"abi_from_int(OBJECT_{kind.upper()}, {kind})"
            found.append((Function(f"{stem}_{from_int}", "", "conversion",
                                   (Parameter(kind, "int"),),
                                   {"returns": handle_type(kind)}),
                          [f"return ABI_HANDLE(abi_{kind}, {bits});"]))
    return found


def write_entries(functions: list[Function]) -> str:
    headers = ("api/abi/conversions.h", "api/calls.h", "api/abi/inline_calls.h",
               "counters/counters.h", "io/handlers.h", "tools/tools.h")
    parts = ["\n".join(f'#include "mpi/{header}"' for header in headers)]
    parts += [entry_point(function) for function in functions]
    parts += [define(function, body) for function, body in conversions()]
    return "\n\n".join(parts) + "\n"


def write_calls(functions: list[Function]) -> str:
    lines = ["#pragma once", "", '#include "mpi/util/arguments.h"', ""]
    lines += [f"struct {kind};" for kind in HANDLES]
    declared = set()
    for function in functions:
        if (function.core in declared
                or {"as", "inline", "refused", "unsupported"} & function.flags.keys()):
            continue
        declared.add(function.core)
        declarations = ", ".join(declaration for declaration, _ in core_parameters(function))
        prototype = f"{function.returns} {function.core}({declarations or 'void'});"
        lines.append(prototype.replace("MPI_F08_status ", "MPI_Status "))
    return "\n".join(lines) + "\n"
