"""The rows for 32 nodes of tests/cluster, reached over ssh and through Slurm."""

from pathlib import Path

from cluster import ON_LOGIN, cluster
from contenders import HYDRA, build, commands, wrapped
from table import Table

NODES = 32


def run(table: Table, prefix: Path) -> None:
    build(["gcc"], "wire-up.c", "wire-up")
    with cluster(prefix, NODES, "--slurm") as hosts:
        for name, program, target in ("true", "/bin/true", 1.0), ("wire-up", "./wire-up", 0.9):
            contenders = commands(prefix, HYDRA, f"-ppn 8 -n {8 * NODES} -hosts {hosts} {program}")
            table.row(f"ssh-{name}-{NODES}x8", wrapped(ON_LOGIN, contenders),
                      target=target, rounds=3)
        contenders = commands(prefix, HYDRA, "./wire-up")
        contenders["srun"] = ["srun", "--mpi=pmi2", "./wire-up"]
        in_allocation = [*ON_LOGIN, "salloc", f"-N{NODES}", f"-n{4 * NODES}"]
        table.row(f"slurm-wire-up-{NODES}x4", wrapped(in_allocation, contenders),
                  target=0.9, rounds=3)
