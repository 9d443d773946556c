"""Ways to measure one run of a command. Each gives None if the run fails."""

import contextlib
import os
import shlex
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

Command = list[str]

TIME_LIMIT = 20  # seconds


class Outcome(NamedTuple):
    succeeded: bool
    output: str


class Measure(NamedTuple):
    take: Callable[[Command], float | None]
    unit: str


def start(command: Command) -> "subprocess.Popen[str]":
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE, errors="replace", start_new_session=True)


def finish(child: "subprocess.Popen[str]", command: Command, limit: int = TIME_LIMIT) -> Outcome:
    try:
        output, errors = child.communicate(timeout=limit)
    except subprocess.TimeoutExpired as expiry:
        for number in signal.SIGTERM, signal.SIGKILL:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, number)
            time.sleep(1)
        child.wait()
        output, errors = (expiry.output or b"").decode(errors="replace"), f"no end in {limit} s"
    else:
        if child.returncode == 0:
            return Outcome(True, output)
    reason = " ".join(errors.split())[-200:]
    print(f"failed: {shlex.join(command)[:100]}: {reason}", file=sys.stderr)
    return Outcome(False, output)


def outcome_of(command: Command, limit: int = TIME_LIMIT) -> Outcome:
    return finish(start(command), command, limit)


def wall_time(command: Command) -> float | None:
    began = time.perf_counter()
    if not outcome_of(command).succeeded:
        return None
    return (time.perf_counter() - began) * 1000


def printed_number(command: Command) -> float | None:
    outcome = outcome_of(command)
    return float(outcome.output) if outcome.succeeded else None


def kilobytes_besides_sleep(pid: int) -> int:
    """The proportional set size of a process and its descendants, leaving out each `sleep`."""
    process = Path(f"/proc/{pid}")
    if (process / "comm").read_text() == "sleep\n":
        return 0
    own = int((process / "smaps_rollup").read_text().partition("\nPss:")[2].split()[0])
    children = [int(child) for task in process.glob("task/*/children")
                for child in task.read_text().split()]
    return own + sum(map(kilobytes_besides_sleep, children))


def launcher_memory(command: Command) -> float | None:
    """For a job whose ranks run `sleep 1`."""
    child = start(command)
    time.sleep(0.7)
    megabytes = kilobytes_besides_sleep(child.pid) / 1024 if child.poll() is None else None
    return megabytes if finish(child, command).succeeded else None


WALL_TIME = Measure(wall_time, "ms")
LAUNCHER_MEMORY = Measure(launcher_memory, "MB")
