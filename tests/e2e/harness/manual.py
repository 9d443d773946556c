"""The commands that the documentation shows."""

import re

from .launcher import SUITE

ROOT = SUITE.parents[1]


def shown(page, *starts):
    """The indented lines of a page that start in one of those ways, without their prompt."""
    lines = re.findall(r"(?m)^    (?:\$ )?(\S.*)", (ROOT / page).read_text())
    found = [line for line in lines if line.startswith(starts)]
    assert found, f"{page} shows no {starts}"
    return found
