"""What an mpi.h declares, to compare ours with another library's."""

import re

from .runtime import ask

STATUS_FIELDS = ["MPI_SOURCE", "MPI_TAG", "MPI_ERROR"]
PROTOTYPE = re.compile(r"^\w+ (P?MPI_\w+)\([^;]*\);", re.M)


def preprocessed(header, *options):
    return ask("gcc", "-E", "-P", *options, "-I", header.parent, "-x", "c", header)


def constants_of(header):
    macros = re.findall(r"^#define (MPI_[A-Z0-9_]+) +\S", preprocessed(header, "-dM"), re.M)
    enumerations = ",".join(re.findall(r"\benum\b[^{;]*\{([^}]*)\}", preprocessed(header)))
    return {*macros, *re.findall(r"\b(MPI_[A-Z0-9_]+)\s*(?:=|,|$)", enumerations)}


def functions_of(header):
    text = preprocessed(header, "-DOMPI_DECLSPEC=")
    return set(re.findall(r"^ *(?!typedef)\w+ (P?MPI_\w+) ?\(", text, re.M))


def evaluate(header, expressions, directory):
    """The value of each C expression, or the name of the symbol that it stands for."""
    lines = [f'#include "{header}"', "#include <stddef.h>", "#include <stdint.h>"]
    lines += [f"intptr_t value{i} = (intptr_t)({text});" for i, text in enumerate(expressions)]
    (directory / "values.c").write_text("\n".join(lines) + "\n")
    assembly = ask("gcc", "-w", "-I", header.parent, "-S", "-o", "-", directory / "values.c")
    values = re.findall(r"^value\d+:\n\s*(.*)", assembly, re.M)
    assert len(values) == len(expressions)
    return dict(zip(expressions, values))
