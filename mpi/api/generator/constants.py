"""Writes the constants: as programs see them, as the core does, and the way between the two.

constants.table says which constants are converted, and which are variables in the core.
"""

from collections.abc import Iterator

from kinds import HANDLES, declare, handle_type, null_handle
from table import ABIS, Constant

KIND_OF_TYPE = {handle_type(kind): kind for kind in HANDLES}


def literal(c_type: str, value: str) -> str:
    if "=" in value:
        return f"(({c_type})&{value.partition('=')[0]})"
    if c_type != "int":
        return f"(({c_type}){value})"
    return f"({value})" if value.startswith("-") else value


def definition(constant: Constant, abi: str) -> str:
    value = constant.values[abi]
    if value == "variable":
        return f"extern {declare(constant.type, 'const ' + constant.name)};"
    return f"#define {constant.name} {literal(constant.type, value)}"


def globals_of(constants: list[Constant], abi: str) -> dict[str, Constant]:
    """The handles that are addresses, by the name of their global. Some have two names in MPI."""
    return {constant.values[abi].partition("=")[0]: constant for constant in constants
            if "=" in constant.values.get(abi, "")}


def declare_globals(constants: list[Constant], abi: str) -> list[str]:
    return [f"extern struct {abi}_{KIND_OF_TYPE[constant.type]}_global {name};"
            for name, constant in globals_of(constants, abi).items()]


def is_callback(constant: Constant) -> bool:
    return "_function" in constant.type


def has_variable(constant: Constant) -> bool:
    """Whether the core can read the ABI's value, in abi_NAME."""
    if constant.type in KIND_OF_TYPE or is_callback(constant):
        return False
    return len({constant.values.get(abi) for abi in ABIS}) > 1


def variable(constant: Constant) -> str:
    return declare(constant.type, f"const abi_{constant.name}")


def core_definitions(constants: list[Constant]) -> Iterator[str]:
    for constant in constants:
        if has_variable(constant):
            yield f'extern __attribute__((visibility("hidden"))) {variable(constant)};'
        if has_variable(constant) and not constant.family:
            yield f"#define {constant.name} abi_{constant.name}"
        elif not is_callback(constant):
            yield definition(constant, "core")


def write_variables(constants: list[Constant], abi: str) -> str:
    """One that the ABI lacks is -1."""
    lines = [""]
    for constant in filter(has_variable, constants):
        name, value = constant.name, constant.values.get(abi, "-1")
        if value == "variable":  # Only its address matters.
            value = f"&target_of_{name}"
            lines += [f"static max_align_t target_of_{name};", f"#undef {name}",
                      f"EXPORTED {declare(constant.type, 'const ' + name)} = (void *){value};"]
        lines.append(f"{variable(constant)} = {literal(constant.type, value)};")
    return "\n".join(lines) + "\n"


def permutation(members: list[Constant], abi: str) -> dict[int, int]:
    """From the ABI's values to the core's, where they differ.

    A number that only the core gives a meaning takes the place of one that only the ABI does. So
    what is not valid stays so, and converting back always gives what the user passed.
    """
    pairs = {int(member.values[abi], 0): int(member.values["core"], 0) for member in members}
    ours, theirs = set(pairs.values()), set(pairs)
    assert len(ours) == len(theirs), f"two values of {abi} share one of the core's"
    pairs.update(zip(sorted(ours - theirs), sorted(theirs - ours)))
    return {source: target for source, target in pairs.items() if source != target}


def converter(name: str, pairs: dict[int, int]) -> str:
    lines = [f"HOT int {name}(int value)", "{"]
    if pairs:
        lines += [f"    if (LIKELY(value < {min(pairs)} || value > {max(pairs)}))",
                  "        return value;", "    switch (value) {"]
        lines += [f"    case {source}: return {target};" for source, target in pairs.items()]
        lines.append("    }")
    return "\n".join([*lines, "    return value;", "}"])


def null_handles(function: str, prefix: str) -> str:
    lines = [f"static inline uintptr_t {function}(enum object_kind kind)", "{",
             "    switch (kind) {"]
    for kind in HANDLES:
        name = null_handle(kind) if prefix == "ABI" else handle_type(kind).upper() + "_NULL"
        lines.append(f"    case OBJECT_{kind.upper()}: return (uintptr_t){name};")
    return "\n".join([*lines, "    default: return 0;", "    }", "}"])


def predefined_rows(constants: list[Constant], abi: str) -> list[str]:
    """For the macro ABI_PREDEFINED. A handle that has two names has one row."""
    rows = []
    for name, constant in globals_of(constants, abi).items():
        kind = KIND_OF_TYPE[constant.type]
        in_fortran = constant.values[abi].partition("=")[2]
        rows.append(f"ROW(OBJECT_{kind.upper()}, struct {abi}_{kind}_global, {name}, "
                    f"{constant.values['core']}, {in_fortran})")
    if rows:
        return rows
    for constant in constants:
        if constant.type in KIND_OF_TYPE and abi in constant.values:
            if not constant.name.endswith("_NULL"):
                rows.append(f"ROW(OBJECT_{KIND_OF_TYPE[constant.type].upper()}, "
                            f"{constant.values[abi]}U, {constant.values['core']})")
    return list(dict.fromkeys(rows))


def write_values(constants: list[Constant], abi: str) -> str:
    """The ABI's own header, its predefined handles, and a pair of functions for each family."""
    handles = [(KIND_OF_TYPE[constant.type], constant) for constant in constants
               if constant.type in KIND_OF_TYPE and abi in constant.values]
    rows = predefined_rows(constants, abi)
    lines = ["#pragma once", "", "#include <mpi.h>", "",
             " \\\n    ".join(["#define ABI_PREDEFINED(ROW)", *rows]), ""]
    for kind, handle in handles:
        value = literal(f"abi_{kind}", handle.values[abi])
        lines.append(f"#define ABI_{handle.name.partition('_')[2]} {value}")
    lines += ["", f'#include "mpi/api/abi/{abi}.h"', "", null_handles("abi_null", "ABI"), "",
              null_handles("core_null", "MPI")]
    for family in sorted({constant.family for constant in constants} - {""}):
        pairs = permutation([c for c in constants if c.family == family], abi)
        lines += ["", converter(f"{family}_from_abi", pairs), "",
                  converter(f"{family}_to_abi", {ours: theirs for theirs, ours in pairs.items()})]
    return "\n".join(lines) + "\n"
