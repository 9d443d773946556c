"""What a wrapper does with the buffers that it gets as descriptors, which may be array sections.

mpi/api/fortran/descriptors.h has the functions that this text calls.
"""

from dataclasses import dataclass, field

from table import Function, Parameter

from .arguments import Argument
from .procedures import BUFFERS, has_kind, is_asynchronous


@dataclass
class Sections:
    """C text around the call. If it may fail, `before` leaves an error class in `failure`."""

    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)
    may_fail: bool = False


def stage(function: Function, buffers: list[Parameter]) -> Sections:
    before = ["struct staged_section *staged = NULL;"]
    before += [f"void *{p.name}_ = section_staged(&staged, {p.name}, "
               f"{str(p.kind == 'out').lower()});" for p in buffers]
    request = "*request" if is_asynchronous(function) else "0"
    return Sections(before, ["if (UNLIKELY(staged))",
                             f"    volley_fortran_unstage(staged, {request});"])


def describe(sections: Sections, name: str, count: str, datatype: str) -> None:
    sections.before.append(f'MPI_Fint {name}_type = section_type({name}, "{name}", {count}, '
                           f"*{datatype}, &failure);")
    sections.after.append(f"section_type_free({name}_type);")
    sections.may_fail = True


def pass_sections(function: Function, arguments: dict[str, Argument]) -> Sections:
    """Changes ARGUMENTS to match."""
    buffers = [parameter for parameter in function.parameters if parameter.kind in BUFFERS]
    for buffer in buffers:
        arguments[buffer.name] = Argument("struct descriptor *", f"{buffer.name}_")
    if function.form or (function.chapter == "datatypes" and not is_asynchronous(function)):
        return stage(function, buffers)

    sections = Sections()
    for buffer in buffers:
        name = buffer.name
        following = function.parameters[function.parameters.index(buffer) + 1:]
        convert = "memory" if has_kind(function, "memory") else "buffer"
        sections.before.append(f"void *{name}_ = {convert}_from_fortran({name}->base);")
        if buffer.kind == "memory":
            sections.before += [f"if (has_gaps({name}))",
                                f'    failure = volley_fortran_refuse_section("{name}");']
            sections.may_fail = True
        elif following and following[0].name == "partitions":
            # No one datatype need fit every partition, so the request gets its buffer later.
            sections.after += [f"if (!code && {name}_type)",
                               f"    volley_fortran_move_partitions(*request, {name}_, "
                               f"{name}_type);"]
            describe(sections, name, "*count * *partitions", "datatype")
        elif following and following[0].kind in ("count", "number"):
            count, datatype = following[0].name, following[1].name
            describe(sections, name, f"*{count}", datatype)
            arguments[count].value = f"{name}_type ? 1 : *{count}"
            arguments[datatype].value = (f"FROM_FORTRAN(Type, {name}_type ? {name}_type : "
                                         f"*{datatype})")
    if sections.may_fail:
        sections.before.insert(0, "int failure = MPI_SUCCESS;")
    return sections
