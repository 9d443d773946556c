"""The commands that the documentation shows, and what it says that they print."""

import re
from typing import NamedTuple

from .launcher import SUITE

ROOT = SUITE.parents[1]


class Step(NamedTuple):
    command: str
    output: list[str]


def shown(page: str, *starts: str) -> list[str]:
    """The indented lines of a page that start in one of those ways, without their prompt."""
    lines = re.findall(r"(?m)^    (?:\$ )?(\S.*)", (ROOT / page).read_text())
    found = [line for line in lines if line.startswith(starts)]
    assert found, f"{page} shows no {starts}"
    return found


def transcripts(page: str) -> dict[str, list[Step]]:
    """For each heading of a page, the `$ COMMAND` lines below it, if it has any."""
    found = {}
    for section in re.split(r"(?m)^#+ ", (ROOT / page).read_text()):
        steps = re.findall(r"(?m)^    \$ (.*)\n((?:    (?!\$ ).*\n)*)", section)
        if steps:
            found[section.partition("\n")[0]] = [
                Step(command, [line[4:] for line in output.splitlines()])
                for command, output in steps]
    return found


def comparable(lines: list[str]) -> list[str]:
    """Output without what differs from run to run: the order of lines, ids and ages."""
    return sorted(re.sub(r"\b(job|after|inspect) \d+", r"\1 N", line) for line in lines)
