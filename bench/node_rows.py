"""The rows for 32 nodes of tests/cluster, reached over ssh and through Slurm."""

import os
import subprocess
from pathlib import Path

from contenders import BENCH, HYDRA, commands, wrapped
from measures import TIME_LIMIT
from table import Table

CLUSTER = str(BENCH.parent / "tests/cluster")
NODES = 32


def run(table: Table, prefix: Path) -> None:
    here = Path.cwd()
    shared = [str(path) for path in (here, prefix) if path.is_relative_to("/tmp")]
    os.environ.update(CLUSTER_DIR=str(here / "cluster"), CLUSTER_SHARE=":".join(shared))
    hosts = ",".join(f"node{number}" for number in range(1, NODES + 1))
    # Only a limit inside the node ends a command that runs there.
    on_login = [CLUSTER, "exec", "login", "timeout", str(TIME_LIMIT - 2)]

    subprocess.run([CLUSTER, "up", str(NODES), "--slurm"], check=True)
    try:
        for name, program, target in ("true", "/bin/true", 1.05), ("wire-up", "./wire-up", 0.9):
            contenders = commands(prefix, HYDRA, f"-ppn 8 -n {8 * NODES} -hosts {hosts} {program}")
            table.row(f"ssh-{name}-{NODES}x8", wrapped(on_login, contenders),
                      target=target, rounds=3)
        contenders = commands(prefix, HYDRA, "./wire-up")
        contenders["srun"] = ["srun", "--mpi=pmi2", "./wire-up"]
        in_allocation = [*on_login, "salloc", f"-N{NODES}", f"-n{4 * NODES}"]
        table.row(f"slurm-wire-up-{NODES}x4", wrapped(in_allocation, contenders),
                  target=1.0, rounds=3)
    finally:
        subprocess.run([CLUSTER, "down"], check=True)
