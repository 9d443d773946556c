"""Prints a PMPI layer for the standard ABI that marks every buffer as device memory.

The functions come from the library's tables, so PYTHONPATH must hold mpi/api/generator.
"""

from pathlib import Path

from entries import exists_in, signature
from table import Function, Parameter, read_functions

TABLES = Path(__file__).resolve().parents[3] / "mpi/api/functions"

# These take pointers that are not buffers.
NO_BUFFERS = ("MPI_Free_mem", "MPI_T_", "MPIX_Info_set_hex", "MPIX_Stream_enqueue_function")


def is_buffer(function: Function, parameter: Parameter) -> bool:
    """A window's memory is one, and that for buffered sends is not. MPI_Get_address has one, so
    that MPI_BOTTOM and dynamic windows lead to marked addresses too."""
    if parameter.kind == "memory":
        return function.chapter == "one_sided"
    return parameter.kind in ("in", "out") and not function.name.startswith(NO_BUFFERS)


def wrapper(function: Function) -> str:
    arguments = ", ".join(f"marked({each.name})" if is_buffer(function, each) else each.name
                          for each in function.parameters)
    return f"{signature(function)}\n{{\n    return P{function.name}({arguments});\n}}\n"


def main() -> None:
    print('/* Generated from the tables in mpi/api. */\n#include "tests/cuda/marking/marking.h"\n')
    for function in read_functions(TABLES):
        if not exists_in(function, "standard") or "removed" in function.flags:
            continue
        if any(is_buffer(function, each) for each in function.parameters):
            print(wrapper(function))


if __name__ == "__main__":
    main()
