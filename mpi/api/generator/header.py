"""Writes mpi.h for one ABI."""

import textwrap
from pathlib import Path

from entries import conversions, signature
from kinds import declare
from table import Constant, Function


def definition(constant: Constant, value: str) -> str:
    if value == "variable":
        return f"extern {declare(constant.type, 'const ' + constant.name)};"
    if constant.type != "int":
        value = f"(({constant.type}){value})"
    elif value.startswith("-"):
        value = f"({value})"
    return f"#define {constant.name} {value}"


def prototypes(functions: list[Function], abi: str) -> str:
    lines = []
    for prefix in "", "P":
        for function in (*functions, *(function for function, _ in conversions())):
            if abi == "mpich" or not {"mpich", "removed"} & function.flags.keys():
                lines += textwrap.wrap(signature(function, prefix) + ";", 100,
                                       subsequent_indent="    ")
        lines.append("")
    return "\n".join(lines)


def write_header(api: Path, abi: str, functions: list[Function], constants: list[Constant]) -> str:
    definitions = (definition(constant, constant.values[abi])
                   for constant in constants if constant.values[abi] != "-")
    text = (api / "mpi.h.in").read_text()
    text = text.replace("@TYPES@\n", (api / f"types_{abi}.h.in").read_text())
    text = text.replace("@CONSTANTS@", "\n".join(definitions))
    return text.replace("@FUNCTIONS@\n", prototypes(functions, abi))
