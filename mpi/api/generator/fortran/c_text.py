"""What the writers of wrappers.py and sections.py share."""

from .procedures import Procedure, has_kind


def wrapper_name(procedure: Procedure) -> str:
    """The bindings share a wrapper, unless they need different ones."""
    name = "wrap" + procedure.function.name[3:].lower()
    return name + "_f08" if procedure.is_f08 and has_kind(procedure.function, "detached") else name


def define(head: str, parameters: str, body: list[str]) -> str:
    lines = "".join(f"    {line}\n" for line in body)
    return f"\nstatic {head}({parameters})\n{{\n{lines}}}"
