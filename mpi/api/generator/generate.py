"""Prints one of the files that come from the tables.

usage: generate.py standard|mpich|calls|entries
"""

import sys
from pathlib import Path

from entries import write_calls, write_entries
from header import write_header
from table import read_constants, read_functions

API = Path(__file__).resolve().parent.parent
NOTICE = "/* Generated from the tables in mpi/api. */\n"


def generate(what: str) -> str:
    functions = read_functions(API / "functions")
    if what == "calls":
        return NOTICE + write_calls(functions)
    if what == "entries":
        return NOTICE + write_entries(functions)
    return write_header(API, what, functions, read_constants(API / "constants.table"))


if __name__ == "__main__":
    sys.stdout.write(generate(sys.argv[1]))
