"""Keys that a user types, and a shell with job control to type them at."""

from .scenes import bash

CTRL_C, CTRL_D, CTRL_Z = b"\x03", b"\x04", b"\x1a"

# The test releases the gate "fg" where a user would type that command.
AWAIT_FG = "until [ -e fg ]; do sleep 0.05; done; fg >/dev/null"
SUSPENDABLE = f'"$@" 2>>err; : >suspended; {AWAIT_FG}'


def job_control(device, script):
    """Keywords that start mpiexec from a shell with job control, which finds the tty on stderr."""
    return {"caller": bash(f"set -m; {script}"), "terminal": device, "stderr": device}
