"""Nodes of tests/cluster that share the working directory."""

import contextlib
import os
import subprocess
from collections.abc import Iterator
from pathlib import Path

from contenders import BENCH
from measures import TIME_LIMIT

CLUSTER = str(BENCH.parent / "tests/cluster")

# Only a limit inside the node ends a command that runs there.
ON_LOGIN = [CLUSTER, "exec", "login", "timeout", str(TIME_LIMIT - 2)]


@contextlib.contextmanager
def cluster(prefix: Path, nodes: int, *flags: str) -> Iterator[str]:
    """Gives the list of hosts."""
    here = Path.cwd()
    shared = [str(path) for path in (here, prefix) if path.is_relative_to("/tmp")]
    os.environ.update(CLUSTER_DIR=str(here / "cluster"), CLUSTER_SHARE=":".join(shared))
    subprocess.run([CLUSTER, "up", str(nodes), *flags], check=True)
    try:
        yield ",".join(f"node{number}" for number in range(1, nodes + 1))
    finally:
        subprocess.run([CLUSTER, "down"], check=True)
