"""Prints one of the files that come from the tables.

usage: generate.py mpi.h core|ABI
       generate.py fortran.c ABI
       generate.py mpif.h|MODULE.f90 standard
       generate.py calls.h|counted_calls.h core
       generate.py abi_values.h|entries.c|counted.c|wrappers.c ABI

ABI is standard, mpich or ompi.
"""

import sys
from pathlib import Path

from constants import write_values, write_variables
from counting import write_counted, write_counted_calls, write_library_wrappers
from entries import exists_in, write_calls, write_entries
from fortran.modules import write_source
from fortran.wrappers import write_wrappers
from header import write_header
from table import read_constants, read_functions

API = Path(__file__).resolve().parent.parent
NOTICE = "/* Generated from the tables in mpi/api. */\n"


def generate(name: str, abi: str) -> str:
    functions = read_functions(API / "functions")
    if abi != "core":
        functions = [function for function in functions if exists_in(function, abi)]
    constants = read_constants(API / "constants.table")
    if name == "calls.h":
        return NOTICE + write_calls(functions)
    if name == "counted_calls.h":
        return NOTICE + write_counted_calls(functions)
    if name == "counted.c":
        return NOTICE + write_counted(functions)
    if name == "wrappers.c":
        return NOTICE + write_library_wrappers(functions)
    if name == "abi_values.h":
        return NOTICE + write_values(constants, abi)
    if name == "entries.c":
        return NOTICE + write_entries(functions) + write_variables(constants, abi)
    if name == "fortran.c":
        return NOTICE + write_wrappers(functions, abi)
    if name == "mpif.h" or name.endswith(".f90"):
        return write_source(API / "fortran" / f"{name}.in", functions, constants)
    return write_header(API / "templates", abi, functions, constants)


if __name__ == "__main__":
    sys.stdout.write(generate(sys.argv[1], sys.argv[2]))
