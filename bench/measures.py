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


class Measure(NamedTuple):
    take: Callable[[Command], float | None]
    unit: str


def start(command: Command) -> "subprocess.Popen[str]":
    return subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE, text=True, start_new_session=True)


def finish(child: "subprocess.Popen[str]", command: Command) -> str | None:
    """Its output."""
    try:
        output, errors = child.communicate(timeout=TIME_LIMIT)
    except subprocess.TimeoutExpired:
        for number in signal.SIGTERM, signal.SIGKILL:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, number)
            time.sleep(1)
        child.wait()
        errors = f"no end in {TIME_LIMIT} s"
    else:
        if child.returncode == 0:
            return output
    print(f"failed: {shlex.join(command)[:100]}: {errors.strip()[-200:]}", file=sys.stderr)
    return None


def output_of(command: Command) -> str | None:
    return finish(start(command), command)


def wall_time(command: Command) -> float | None:
    began = time.perf_counter()
    if output_of(command) is None:
        return None
    return (time.perf_counter() - began) * 1000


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
    return megabytes if finish(child, command) is not None else None


WALL_TIME = Measure(wall_time, "ms")
LAUNCHER_MEMORY = Measure(launcher_memory, "MB")
