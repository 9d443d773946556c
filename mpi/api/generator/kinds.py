"""What each kind of parameter is in C, how it is checked, and what the implementation gets.

Handles become object pointers, counts 64-bit numbers, and constants the core's, so that one
implementation serves every ABI and both twins. The checks are in mpi/object/checks.h, and the
conversions in mpi/api/abi/conversions.h.
"""

from dataclasses import dataclass, field

from table import Parameter

# kind: its type, and its type in the large twin
NUMBERS = {
    "int": ("int", "int"),
    "quantity": ("int", "int"),  # not negative
    "logical": ("int", "int"),
    "index": ("int", "int"),  # of a request in an array, which Fortran counts from 1
    "room": ("int", "int"),  # for a text, with its NUL, which Fortran does not count
    "errcode": ("int", "int"),  # in an array that may be MPI_ERRCODES_IGNORE
    "tag": ("int", "int"),
    "recv_tag": ("int", "int"),
    "dest": ("int", "int"),
    "source": ("int", "int"),
    "root": ("int", "int"),
    "rank": ("int", "int"),  # or MPI_PROC_NULL; the implementation checks it
    "keyval": ("int", "int"),
    "thread_level": ("int", "int"),
    "count": ("int", "MPI_Count"),  # not negative
    "number": ("int", "MPI_Count"),
    "displacement": ("int", "MPI_Aint"),
    "distance": ("MPI_Aint", "MPI_Count"),
    "aint": ("MPI_Aint", "MPI_Aint"),
    "offset": ("MPI_Offset", "MPI_Offset"),
    "big": ("MPI_Count", "MPI_Count"),
}
NUMBER_CHECKS = {"quantity": "count", "count": "count", "tag": "tag", "recv_tag": "recv_tag"}
RANK_CHECKS = ("dest", "source", "root")
# kind: the family in constants.table whose members may stand there
FAMILIES = {"dest": "rank", "source": "rank", "root": "rank", "rank": "rank", "recv_tag": "tag",
            "keyval": "keyval", "thread_level": "thread_level"}

# kind: its type, and whether it must not be NULL
POINTERS = {
    "in": ("const void *", False),
    "out": ("void *", False),
    "memory": ("void *", False),  # handed over as bytes, so it has to be contiguous
    "allocated": ("void *", True),  # gets the address of new memory
    "detached": ("void *", True),  # gets the address of the user's memory back
    "attribute": ("void *", False),
    "attribute!": ("void *", True),  # a result
    "state": ("void *", False),  # for a callback
    "boolean": ("void *", True),  # a LOGICAL, in C as well
    "boolean!": ("void *", True),  # a result
    "string": ("const char *", True),  # Fortran's loses the blanks at both ends
    "label": ("const char *", True),  # keeps those at the start
    "text": ("char *", True),  # a result
    "in_status": ("const MPI_Status *", True),
    "status": ("MPI_Status *", False),
    "statuses": ("MPI_Status *", False),
}

# kind, with its mark: its type. The implementation checks these.
UNCHECKED = {
    "weights": "const int *",
    "*weights": "int *",
    "ranges": "int[][3]",
    "commands": "char *[]",
    "argv": "char *[]",
    "&argv": "char ***",
    "argvs": "char **[]",
    "f_status": "const int *",
    "*f_status": "int *",
    "f08_status": "const MPI_F08_status *",
    "*f08_status": "MPI_F08_status *",
}

HANDLES = ("comm", "datatype", "errhandler", "file", "group", "info", "message", "op", "request",
           "session", "stream", "win")
# An error is raised on the first parameter of one of these kinds.
HAVE_HANDLERS = ("comm", "file", "session", "win")
# The library holds these too, so a second free of one is told by counting; see object_hand_out.
COUNTED = ("errhandler", "group", "op")


@dataclass
class Binding:
    """The C text for one parameter."""

    declaration: str
    core_declaration: str
    argument: str
    local: str = ""
    checks: list[str] = field(default_factory=list)
    write_back: str = ""


def handle_type(kind: str) -> str:
    return ("MPIX_" if kind == "stream" else "MPI_") + kind.capitalize()


def null_handle(kind: str) -> str:
    return f"ABI_{kind.upper()}_NULL"


def declare(c_type: str, name: str) -> str:
    base, bracket, bounds = c_type.partition("[")
    space = "" if base.endswith("*") else " "
    return base + space + name + bracket + bounds


def unchanged(parameter: Parameter, c_type: str) -> Binding:
    declaration = declare(c_type, parameter.name)
    return Binding(declaration, declaration, parameter.name)


def pointer_check(parameter: Parameter) -> str:
    return f'check_pointer({parameter.name}, "{parameter.name}")'


def array_of(parameter: Parameter, c_type: str) -> str:
    is_pointer = parameter.array == "[1]"
    return ("" if parameter.direction else "const ") + c_type + (" *" if is_pointer else "[]")


def bind_number(parameter: Parameter, large: bool) -> Binding:
    name = parameter.name
    narrow, wide = NUMBERS[parameter.kind]
    c_type = wide if large else narrow
    varies = narrow == "int" and wide != "int"
    family = FAMILIES.get(parameter.kind)
    if parameter.array:
        binding = unchanged(parameter, array_of(parameter, c_type))
        if varies:
            binding.core_declaration = f"struct numbers {name}"
            binding.argument = f"(struct numbers){{{name}, {str(large).lower()}}}"
        return binding
    if not parameter.direction:
        binding = Binding(f"{c_type} {name}", f"{wide} {name}", name)
        if family:
            binding.local = f"{name} = {family}_from_abi({name});"
        if parameter.kind in NUMBER_CHECKS:
            binding.checks.append(f'check_{NUMBER_CHECKS[parameter.kind]}({name}, "{name}")')
        if parameter.kind in RANK_CHECKS:
            binding.checks.append(f'check_{parameter.kind}({name}, "{name}", comm_)')
        return binding
    binding = Binding(f"{c_type} *{name}", f"{wide} *{name}", name)
    if not parameter.optional:
        binding.checks.append(pointer_check(parameter))
    if varies and not large:
        start = f"{name} ? *{name} : 0" if parameter.direction == "&" else "0"
        binding.local = f"{wide} {name}_ = {start};"
        binding.argument = f"&{name}_"
        binding.write_back = f"*{name} = narrow_count({name}_);"
    if family:  # After a failure it keeps its value.
        start = f"{name} ? {family}_from_abi(*{name}) : 0" if parameter.direction == "&" else "0"
        binding.local = f"int {name}_ = {start};"
        binding.argument = f"&{name}_"
        binding.write_back = f"if (!code) *{name} = {family}_to_abi({name}_);"
    return binding


def bind_handles(parameter: Parameter, previous: Parameter) -> Binding:
    """The implementation looks them up, since only it knows how many it needs. PREVIOUS is the
    length of an array of requests."""
    name = parameter.name
    declaration = declare(array_of(parameter, handle_type(parameter.kind)), name)
    if parameter.kind != "request":
        c_type = ("" if parameter.direction else "const ") + "struct abi_handles *"
        return Binding(declaration, c_type + name, f"({c_type}){name}")
    return Binding(declaration, f"struct request_array {name}", f"request_array_of({name})",
                   checks=[f'check_array({name}, "{name}", {previous.name}, "{previous.name}")'])


def bind_handle(parameter: Parameter) -> Binding:
    name = parameter.name
    kind = "datatype" if parameter.kind == "committed" else parameter.kind
    c_type = handle_type(kind)
    object_kind = f"OBJECT_{kind.upper()}"
    if parameter.direction == "=":
        return Binding(f"{c_type} {name}", f"{c_type} {name}",
                       f"abi_to_number({object_kind}, ABI_BITS({name}))")
    stars = "*" * bool(parameter.direction)
    handle = stars + name
    binding = Binding(f"{c_type} {handle}", f"struct {kind} *{handle}", f"{name}_",
                      local=f"struct {kind} *{name}_ = NULL;")
    if parameter.direction:
        binding.argument = f"&{name}_"
        binding.checks.append(pointer_check(parameter))
    if parameter.direction == "*":
        result = f"object_hand_out({name}_)" if kind in COUNTED else f"{name}_"
        created = f"ABI_HANDLE_OF(abi_{kind}, {object_kind}, {result})"
        binding.write_back = f"*{name} = {name}_ ? {created} : {null_handle(kind)};"
        return binding
    if parameter.direction == "&":
        # Only the end of the object changes it. Until then other threads may use the variable.
        binding.write_back = f"if (!{name}_) *{name} = {null_handle(kind)};"
    find = f"{name}_ = abi_find({object_kind}, ABI_BITS({handle}))"
    refusal = f'refuse_handle({object_kind}, "{name}", {handle} == {null_handle(kind)})'
    if not parameter.optional:
        binding.checks.append(f"({find}) ? MPI_SUCCESS : {refusal}")
    elif kind in ("info", "request", "stream"):
        binding.checks.append(f"({find}) || {handle} == {null_handle(kind)} ? 0 : {refusal}")
    else:  # It is not significant at every rank, so anything may stand there.
        binding.local = f"struct {kind} *{find};"
    if parameter.kind == "committed":
        binding.checks.append(f'check_committed({name}_, "{name}")')
    return binding


def bind_pointer(parameter: Parameter) -> Binding:
    c_type, required = POINTERS[parameter.kind]
    binding = unchanged(parameter, c_type)
    if parameter.kind == "in_status" or parameter.direction:
        binding.checks.append(f'check_real_status({parameter.name}, "{parameter.name}")')
    elif required and not parameter.optional:
        binding.checks.append(pointer_check(parameter))
    elif parameter.kind == "status":
        binding.checks.append(f'check_status({parameter.name}, "{parameter.name}")')
    return binding


def bind(parameter: Parameter, previous: Parameter, large: bool) -> Binding:
    if parameter.kind == "...":
        return Binding("...", "", "")
    if parameter.direction == "@":
        name = parameter.name
        return Binding(f"{parameter.kind} *{name}", f"user_function *{name}", name)
    if parameter.direction == "%":
        return unchanged(parameter, f"{parameter.kind} *")
    if c_type := UNCHECKED.get(parameter.direction + parameter.kind):
        return unchanged(parameter, c_type)
    if parameter.kind.startswith('"'):
        return unchanged(parameter, parameter.kind.strip('"'))
    if parameter.kind in NUMBERS:
        return bind_number(parameter, large)
    if parameter.kind in POINTERS:
        return bind_pointer(parameter)
    if parameter.kind in (*HANDLES, "committed"):
        return bind_handles(parameter, previous) if parameter.array else bind_handle(parameter)
    raise ValueError(f"there is no kind '{parameter.kind}'")
