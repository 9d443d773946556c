"""A stand-in for ssh that stays on this machine, to be given to -launcher-exec."""

from .launcher import write_program

PRELUDE = """#!/bin/bash
while [ "$1" != -- ]; do shift || exit 255; done
destination=$2 command=$3
echo "$destination" >>"${0%/*}/destinations"
proxy() { exec sh -c "$command"; }
"""


def fake_ssh(home, script="proxy"):
    """Options for a launcher that logs each destination in `home` and then runs the script."""
    program = write_program(home / "fake-ssh", PRELUDE + script + "\n")
    return ["-launcher", "ssh", "-launcher-exec", program]


def destinations(home):
    return sorted((home / "destinations").read_text().split())
