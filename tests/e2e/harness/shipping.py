"""Turns a function of a test into a program for ranks, so that a test reads in one piece.

The function may use modules, plain values, anything from ranks/, and other functions that keep to
the same rule. Ranks cannot just import the test: loading pytest would be most of their work.
"""

import dis
import enum
import inspect
import os
import textwrap


def global_names(code):
    for instruction in dis.get_instructions(code):
        # pytest's rewritten asserts use names that are not identifiers.
        if instruction.opname == "LOAD_GLOBAL" and instruction.argval.isidentifier():
            yield instruction.argval
    for constant in filter(inspect.iscode, code.co_consts):
        yield from global_names(constant)


def outer_values(function):
    """Name -> value, for all that the function takes from outside itself."""
    values = {name: function.__globals__[name] for name in global_names(function.__code__)
              if name in function.__globals__}
    values.update(inspect.getclosurevars(function).nonlocals)
    return values


def definitions(name, value):
    """Statements that give `name` this value in another interpreter."""
    if inspect.ismodule(value):
        yield f"import {value.__name__} as {name}"
    elif inspect.isfunction(value) and value.__module__.startswith(("test_", "harness.")):
        for outer in outer_values(value).items():
            yield from definitions(*outer)
        yield textwrap.dedent(inspect.getsource(value))
        yield f"{name} = {value.__name__}"
    elif callable(value):
        yield f"from {value.__module__} import {value.__name__} as {name}"
    elif isinstance(value, enum.Enum):
        yield f"{name} = {value.value!r}"
    elif isinstance(value, os.PathLike):
        yield f"{name} = {os.fspath(value)!r}"
    else:
        yield f"{name} = {value!r}"


def program_text(function, suite, home):
    statements = ["import sys",
                  f"sys.path.insert(0, {str(suite)!r})",
                  "import ranks.steps",
                  *definitions("entry_point", function),
                  f"ranks.steps.run(entry_point, {str(home)!r})"]
    return "\n".join(statements) + "\n"
