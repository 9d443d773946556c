"""Reads the tables of functions and constants.

A function is `NAME(PARAMETER, ...) FLAG...`, and goes on in indented lines. A parameter is
`name: kind`, or only the kind if that is its name too. kinds.py lists the kinds. Marks around a
kind:

    *kind     a result              kind[]    an array that is read
    &kind     read and written      *kind[]   an array that is written
    kind?     may be null           *kind[1]  the same, declared as a pointer
    =kind     a handle that the implementation gets as a number, since the null handle is valid
    @TYPE     a callback that takes handles, and so is called through mpi/object/abi.h
    %TYPE     a callback that takes none
    "C type"  passed on as it is, in a function that Fortran lacks

Where Fortran's form has to be copied, the brackets hold the length of the array or text: a
parameter, a constant, or the communicator's `peers`, `indegree` or `outdegree`.

Flags:

    large       has a twin, NAME_c, with 64-bit counts
    width       the implementation is told which twin was called
    forms       a collective: also has the nonblocking and the persistent form
    async       uses its buffers after it returns, as does every call that gives a request
    mpi1        deprecated: not in mpi_f08, and Fortran's addresses and attributes are INTEGERs
    locked      runs under objects_lock
    inline      its implementation is in mpi/api/abi/inline_calls.h
    plain       has no checks and no error handler
    refused=E   plain, and has no implementation: it fails with MPI_T_ERR_E
    unsupported has no implementation: it raises MPI_ERR_UNSUPPORTED_OPERATION
    returns=T   plain, and returns a T in place of an error code
    as=NAME     shares the implementation of MPI_NAME
    mpich, ompi exists only in the ABIs that are so named
    removed     no longer standard: the standard ABI's header leaves it out. Implies mpi1
"""

import re
from dataclasses import dataclass, replace
from pathlib import Path

FLAGS = {"large", "width", "forms", "locked", "inline", "plain", "refused", "returns", "as",
         "mpich", "ompi", "removed", "async", "mpi1", "unsupported"}
# --profile counts the calls that communicate, wait or use a file, and not those that only look at
# or change a local object. A call that makes a communicator counts too, whatever its chapter.
COUNTED_CHAPTERS = ("collectives", "dynamic", "io", "one_sided", "point_to_point", "requests")
LOCAL_CALLS = (r"MPI_((Comm|File|Win)_get_(?!size|position_shared)|Status_|Test_cancelled|Grequest_"
               r"|Register_|Win_shared_query|.*(errhandler|keyval|attr|set_name))")
# These are watched even while nothing is counted, since counting may begin at any time.
LIFETIME_CALLS = ("MPI_Init", "MPI_Init_thread", "MPI_Finalize", "MPI_Session_init",
                  "MPI_Session_finalize")
ABIS = ("standard", "mpich", "ompi")  # the columns of constants.table


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    direction: str = ""  # "", "*", "&", "=", "@" or "%"
    array: str = ""  # "", "[]" or "[1]"
    optional: bool = False
    length: str = ""


@dataclass(frozen=True)
class Function:
    """One entry point. The twins and forms of a line of the table share `core`."""

    name: str
    core: str
    chapter: str
    parameters: tuple[Parameter, ...]
    flags: dict[str, str]
    large: bool = False
    form: str = ""

    @property
    def returns(self) -> str:
        return self.flags.get("returns", "int")

    @property
    def plain(self) -> bool:
        return bool({"plain", "refused", "returns"} & self.flags.keys())

    @property
    def is_counted(self) -> bool:
        if self.chapter in COUNTED_CHAPTERS:
            return not re.match(LOCAL_CALLS, self.name)
        if self.chapter in ("communicators", "topologies"):
            return any(p.kind == "comm" and p.direction in ("*", "&") for p in self.parameters)
        return self.name in LIFETIME_CALLS


@dataclass(frozen=True)
class Constant:
    name: str
    type: str
    family: str  # of those that are converted together, or ""
    values: dict[str, str]  # by ABI, and for "core"; those that lack it are left out


def parse_parameter(text: str) -> Parameter:
    name, _, kind = text.rpartition(": ")
    if kind.startswith('"') or kind == "...":
        return Parameter(name, kind)
    match = re.fullmatch(r"([*&=@%]?)(\w+!?)(\[1\]|\[(\w*)\]|)(\??)", kind)
    if not match:
        raise ValueError(f"cannot read the parameter '{text}'")
    direction, kind, brackets, length, optional = match.groups(default="")
    return Parameter(name or kind, kind, direction, "[]" if length else brackets, bool(optional),
                     length)


def parse_function(line: str, chapter: str) -> Function:
    match = re.fullmatch(r"(MPIX?_\w+)\((.*)\)(.*)", line)
    if not match:
        raise ValueError(f"cannot read the function '{line}'")
    flags = {word.partition("=")[0]: word.partition("=")[2] for word in match[3].split()}
    if not flags.keys() <= FLAGS:
        raise ValueError(f"{match[1]} has an unknown flag")
    parameters = tuple(parse_parameter(text) for text in match[2].split(", ") if text)
    core = "mpi_" + flags.get("as", match[1].partition("_")[2]).lower()
    return Function(match[1], core, chapter, parameters, flags)


def forms_of(function: Function) -> list[Function]:
    if "forms" not in function.flags:
        return [function]
    request = Parameter("request", "request", "*")
    info = Parameter("info", "info", optional=True)
    persistent = replace(function, form="FORM_PERSISTENT", name=function.name + "_init",
                         parameters=(*function.parameters, info, request))
    return [
        replace(function, form="FORM_BLOCKING"),
        replace(function, form="FORM_NONBLOCKING", name="MPI_I" + function.name[4:].lower(),
                parameters=(*function.parameters, request)),
        persistent,
        # Open MPI 4 has it as an extension.
        replace(persistent, name="MPIX" + persistent.name[3:], flags={"ompi": ""}),
    ]


def read_functions(directory: Path) -> list[Function]:
    functions = []
    for path in sorted(directory.glob("*.table")):
        for line in re.sub(r"\n +", " ", path.read_text()).splitlines():
            if not line or line.startswith("#"):
                continue
            for function in forms_of(parse_function(line, path.stem)):
                functions.append(function)
                if "large" in function.flags:
                    functions.append(replace(function, name=function.name + "_c", large=True))
    return functions


def read_constants(path: Path) -> list[Constant]:
    constants = []
    c_type = family = ""
    for line in path.read_text().splitlines():
        if line.startswith("["):
            c_type, _, family = line[1:].partition("]")
        elif line and not line.startswith("#"):
            name, *columns = line.split()
            assert len(columns) == len(ABIS), f"{name} needs a value for each ABI"
            values = {abi: value for abi, value in zip(ABIS, columns)
                      if not value.startswith("(") and value != "-"}
            values["core"] = columns[0].strip("()")
            constants.append(Constant(name, c_type, family.strip(), values))
    return constants
