"""Writes mpi.h, for the programs of one ABI or for the core."""

import textwrap
from pathlib import Path

from constants import core_definitions, declare_globals, definition
from entries import conversions, signature
from table import Constant, Function


def prototypes(functions: list[Function], abi: str) -> str:
    lines = []
    for prefix in "", "P":
        for function in (*functions, *(function for function, _ in conversions())):
            if abi != "standard" or "removed" not in function.flags:
                lines += textwrap.wrap(signature(function, prefix) + ";", 100,
                                       subsequent_indent="    ")
        lines.append("")
    return "\n".join(lines)


def write_header(templates: Path, abi: str, functions: list[Function],
                 constants: list[Constant]) -> str:
    text = (templates / "mpi.h.in").read_text()
    text = text.replace("@TYPES@\n", (templates / f"types_{abi}.h.in").read_text())
    if abi == "core":
        callbacks = declarations = ""
        definitions = list(core_definitions(constants))
    else:
        callbacks = (templates / "callbacks.h.in").read_text()
        declarations = prototypes(functions, abi)
        definitions = declare_globals(constants, abi)
        definitions += [definition(constant, abi) for constant in constants
                        if abi in constant.values]
    text = text.replace("@CALLBACKS@\n", callbacks).replace("@FUNCTIONS@\n", declarations)
    return text.replace("@CONSTANTS@", "\n".join(definitions))
