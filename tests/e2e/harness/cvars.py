"""The rows that docs/mpi.md must have for the runtime's control variables."""

import re

from .manual import ROOT

ENTRY = re.compile(r'^(NUMBER|CHOICE|TEXT)\(\w+,\s*"(\w+)",\s*([^,]+),(.*?)"\)$', re.M | re.S)


def documented_rows():
    for kind, name, default, rest in ENTRY.findall((ROOT / "mpi/util/cvars.table").read_text()):
        texts = re.findall(r'"([^"]*)"', rest + '"')
        if kind == "CHOICE":
            choices = texts.pop(0).split(",")
            default = choices[int(default)]
            texts.append(f" One of {', '.join(choices)}.")
        yield f"| `{name}` | {default.strip(chr(34))} | {''.join(texts)} |"
