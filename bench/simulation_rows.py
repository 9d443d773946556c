"""--simulate beside SMPI: how well their simulated times agree, and what 1,024 ranks cost."""

import resource
import time
from pathlib import Path

from measures import Command, Measure, finish, kilobytes_besides_sleep, outcome_of, start
from simulators import KERNELS, Cluster, Simulators, shape
from table import OURS, Table

CLUSTERS = {
    "crossbar": Cluster(64),
    "backbone": Cluster(64, 'bb_bw="10GBps" bb_lat="2us"'),
    "fat-tree": Cluster(64, shape("FAT_TREE", "2;8,8;1,2;1,1")),
    "fat-tree-3": Cluster(64, shape("FAT_TREE", "3;4,4,4;1,2,2;1,2,2")),
    "torus": Cluster(64, shape("TORUS", "4,4,4")),
    "dragonfly": Cluster(64, shape("DRAGONFLY", "4,2;2,1;4,1;2")),
    "4-a-host": Cluster(16, 'loopback_bw="10GBps" loopback_lat="100ns"', ranks_per_host=4),
}
SIZES = [64, 8192, 131072]
STEPS = "3"
MANY = 1024
LOAD = ["8192", "10", "halo", "butterfly"]


def cpu_seconds(command: Command) -> float | None:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    succeeded = outcome_of(command, 120).succeeded
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    used = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return used if succeeded else None


def megabytes_per_rank(command: Command) -> float | None:
    """Of the whole job, when the first rank has done its work."""
    child = start(["env", "HOLD_SECONDS=3", *command])
    assert child.stdout
    child.stdout.readline()
    time.sleep(1)
    kilobytes = kilobytes_besides_sleep(child.pid)
    return kilobytes / 1000 / MANY if finish(child, command, 120).succeeded else None


def agreement(table: Table, simulators: Simulators) -> None:
    rows = [(name, kernel, size) for name in CLUSTERS for kernel in KERNELS for size in SIZES]
    for name, kernel, size in rows:
        row = f"{name}/{kernel}:{size}"
        if not table.wants(row):
            continue
        times = simulators.times(CLUSTERS[name], [str(size), STEPS, kernel])
        error = times[OURS] / times["smpi"] - 1
        verdict = table.verdict(1 + abs(error), 1 + KERNELS[kernel])
        print(f"{row:30} s  ours {times[OURS]:.9f} smpi {times['smpi']:.9f} {error:+7.2%}{verdict}",
              flush=True)


def run(table: Table, prefix: Path) -> None:
    simulators = Simulators(prefix, Path.cwd())
    simulators.build()
    agreement(table, simulators)
    commands = simulators.commands(Cluster(MANY), LOAD)
    table.row("cost/cpu", commands, target=2, rounds=3, measure=Measure(cpu_seconds, "s"))
    if table.wants("cost/memory"):
        each = megabytes_per_rank(commands[OURS]) or float("inf")
        print(f"{'cost/memory':24}MB a rank {each:.2f}{table.verdict(each, 1)}")
