"""Writes the functions that count calls, and the wrappers that lead to them from other libraries.

counted_MPI_X counts, and calls uncounted_MPI_X. In our library that is the entry point again,
and in a wrapper it is the other library's function. mpi/api/counted/ has what this text calls.
"""

import re
from collections.abc import Iterable
from dataclasses import replace

from entries import argument_names, signature
from table import Function

POLLS = r"MPI_(Test.*|Iprobe|Improbe|Parrived|Request_get_status.*|Win_test)"

# By the implementation's name, which a collective's forms share. The others are GIVES_ONE.
CONTRIBUTIONS = {
    "mpi_(gatherv?|reduce)": "GIVES_ONE_TO_ROOT",
    "mpi_bcast": "GIVES_ONE_AS_ROOT",
    "mpi_alltoall.?": "GIVES_EACH_PEER",
    "mpi_scatterv?": "GIVES_EACH_PEER_AS_ROOT",
    "mpi_reduce_scatter.*": "GIVES_EACH_MEMBER",
    "mpi_neighbor_alltoall.?": "GIVES_EACH_NEIGHBOR",
}

BEFORE = {
    "MPI_Init": ["counters_attach();"],
    "MPI_Init_thread": ["counters_attach();"],
    "MPI_Session_init": ["counters_attach();"],
    "MPI_Finalize": ["counters_add_user(-1);"],
    "MPI_Session_finalize": ["counters_add_user(-1);", "world_ranks_remove_session(session);"],
    "MPI_Comm_free": ["world_ranks_forget();"],
    "MPI_Comm_disconnect": ["world_ranks_forget();"],
    "MPI_Win_free": ["world_ranks_forget();"],
    "MPI_Request_free": ["traffic_forget(request);"],
}
AFTER_SUCCESS = {
    "MPI_Init": ["counters_add_user(1);"],
    "MPI_Init_thread": ["counters_add_user(1);"],
    "MPI_Session_init": ["counters_add_user(1);", "world_ranks_add_session(*session);"],
}
STARTED = {"MPI_Start": "1, request", "MPI_Startall": "count, array_of_requests"}


def counted_name(function: Function) -> str:
    """Twins share their counters, and so does an extension with the standard's call."""
    return function.name.removesuffix("_c").replace("MPIX_", "MPI_")


def blocks(function: Function, side: str) -> str:
    """The counts and datatypes of a collective whose names begin with SIDE."""
    fields = []
    for parameter in function.parameters:
        match = re.fullmatch(rf"{side}(count|type)(s?)", parameter.name)
        if match:
            is_large = function.large and match[1] + match[2] == "counts"
            fields.append(f".{'large_' * is_large}{match[1]}{match[2]} = {parameter.name}")
    return f"(struct collective_blocks){{{', '.join(fields)}}}"


def collective_traffic(function: Function, names: list[str]) -> str:
    contribution = next((value for pattern, value in CONTRIBUTIONS.items()
                         if re.fullmatch(pattern, function.core)), "GIVES_ONE")
    if "datatype" in names:
        given = blocks(function, "(?:recv|data)?")
    elif re.match("mpi_(scatter|neighbor)", function.core):
        given = blocks(function, "send")
    else:
        given = f"sendbuf == MPI_IN_PLACE ? {blocks(function, 'recv')} : {blocks(function, 'send')}"
    root = "root" if "root" in names else "0"
    return f"traffic_of_collective({contribution}, {given}, {root}, comm)"


def traffic(function: Function) -> str:
    """Empty for a call that sends nothing. A receive's bytes are counted at their sender."""
    names = [parameter.name for parameter in function.parameters]
    if function.chapter == "collectives" and function.core != "mpi_barrier":
        return collective_traffic(function, names)
    if "dest" in names:
        count, datatype = names[names.index("dest") - 2:names.index("dest")]
        factor = "partitions * " if "partitions" in names else ""
        return f"traffic_of_send({factor}{count}, {datatype}, dest, comm)"
    if "target_rank" in names:
        data = "target_count, target_datatype" if "target_count" in names else "1, datatype"
        return f"traffic_of_access({data}, target_rank, win)"
    if function.chapter == "io" and "count" in names:
        return "traffic_of_file(count, datatype)"
    return ""


def counted_body(function: Function) -> Iterable[str]:
    name, sent = counted_name(function), traffic(function)
    yield from BEFORE.get(name, [])
    yield f"struct open_call call = counters_enter(CALL_{name});"
    yield f"int code = uncounted_{function.name}({argument_names(function)});"
    if name in STARTED:
        yield f"if (call.is_counted && !code) traffic_count_starts(call, {STARTED[name]});"
    if sent and name.endswith("_init"):  # also during a pause, since it may be started after it
        yield f"if (!code) traffic_remember(*request, {sent});"
        sent = ""
    yield (f"counters_leave(call, call.is_counted && !code ? {sent} : NO_TRAFFIC);" if sent
           else "counters_leave(call, NO_TRAFFIC);")
    yield from (f"if (!code) {line}" for line in AFTER_SUCCESS.get(name, []))
    yield "return code;"


def definition(head: str, body: Iterable[str]) -> str:
    return f"{head};\n{head}\n{{\n" + "".join(f"    {line}\n" for line in body) + "}"


def write_counted(functions: list[Function]) -> str:
    parts = ['#include "mpi/api/counted/traffic.h"\n#include "mpi/api/counted/world_ranks.h"']
    for function in (function for function in functions if function.is_counted):
        parts.append(f"HIDDEN {signature(function, 'uncounted_')};\n"
                     + definition(signature(function, "counted_"), counted_body(function)))
    return "\n\n".join(parts) + "\n"


def write_library_wrappers(functions: list[Function]) -> str:
    """Fortran's bindings and the user's own tools call PMPI_X, so that is wrapped too."""
    parts = ['#include "mpi/api/counted/wrapped.h"\n#include "mpi/util/compiler.h"\n\n'
             "#include <mpi.h>"]
    for function in (function for function in functions if function.is_counted):
        name, arguments = function.name, argument_names(function)
        pointer = signature(replace(function, name="(*)"))
        real = f'(({pointer})wrapped_find(&cache, "P{name}"))'
        parts += [definition(signature(function, "uncounted_"),
                             ["static wrapped_function *_Atomic cache;",
                              f"return {real}({arguments});"]),
                  f"HIDDEN {signature(function, 'counted_')};",
                  definition(f"EXPORTED {signature(function, 'P')}",
                             [f"return counted_{name}({arguments});"]),
                  f'EXPORTED {signature(function)} __attribute__((weak, alias("P{name}")));']
    return "\n\n".join(parts) + "\n"


def write_counted_calls(functions: list[Function]) -> str:
    names = sorted({counted_name(function) for function in functions if function.is_counted})
    rows = [f"ROW({name}, {str(bool(re.fullmatch(POLLS, name))).lower()})" for name in names]
    return "\n".join(["#pragma once", "", "enum counted_call {",
                      *(f"    CALL_{name}," for name in names), "    COUNTED_CALL_COUNT,", "};", "",
                      "/* Each name, and whether it is a poll. */",
                      " \\\n    ".join(["#define COUNTED_CALLS(ROW)", *rows]), ""])
