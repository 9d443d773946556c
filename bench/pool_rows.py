"""The rate of small jobs in a pool: two ranks each, four at a time."""

import shlex
import shutil
from pathlib import Path

from cluster import ON_LOGIN, cluster
from contenders import BENCH, PEERS, build, wrapped
from measures import WALL_TIME, Command, Measure, printed_number
from table import OURS, Table

RATE = Measure(printed_number, "jobs/s")
PROGRAMS = {"true": ["/bin/true"], "hello": ["./hello", "2"]}
NODES = 4
JOBS = 400
SLOW_JOBS = 40  # for contenders that start under 100 a second


def rate(count: int, command: Command) -> Command:
    return ["./job-rate", str(count), *command]


def in_dvm(hosts: str, program: Command) -> Command:
    """PRRTE's pool. It has no queue, so it gets slots to spare."""
    tools = f"{PEERS}/ompi5/bin"
    slots = ",".join(f"{host}:8" for host in hosts.split(","))
    uri = ["--dvm-uri", "file:/tmp/dvm"]
    jobs = rate(SLOW_JOBS, [f"{tools}/prun", *uri, "-n", "2", "--map-by", "node", "--bind-to",
                            "none", *program])
    return ["bash", "-c", f"""
        rm -f /tmp/dvm
        {tools}/prte --prefix {PEERS}/ompi5 --host {slots} --report-uri /tmp/dvm >/tmp/ready &
        trap '{tools}/pterm {shlex.join(uri)} >/dev/null; wait' EXIT
        until grep -q ready /tmp/ready; do sleep 0.05; done
        {shlex.join(jobs)}"""]


def one_node(table: Table, mpiexec: str) -> None:
    """The pool gets a slot for each rank of the four jobs, so that it holds none of them back."""
    pool = [mpiexec, "--pool", "-ppn", "8"]
    for name, program in PROGRAMS.items():
        loop = rate(JOBS, [mpiexec, "-n", "2", *program])
        table.row(f"one-node-{name}", {OURS: [*pool, *loop], "loop": loop},
                  target=round(1 / 0.7, 2), rounds=5, measure=RATE)
        Path(f"{name}.tasks").write_text(f"-n 2 {shlex.join(program)}\n" * JOBS)
        table.row(f"tasks-{name}", {OURS: [*pool, "--tasks", f"{name}.tasks"], "loop": loop},
                  target=round(1 / 0.7, 2), rounds=5, measure=WALL_TIME)


def four_nodes(table: Table, mpiexec: str, hosts: str) -> None:
    """Each job spans two nodes."""
    allocate = ["salloc", "--quiet", f"-N{NODES}", f"-n{2 * NODES}"]
    for name, program in PROGRAMS.items():
        jobs = rate(JOBS, [mpiexec, "-n", "2", "-ppn", "1", *program])
        over_ssh = [mpiexec, "--pool", "-hosts", hosts, "-ppn", "2", *jobs]
        loop = rate(SLOW_JOBS, [mpiexec, "-hosts", "node1,node2", *program])
        steps = rate(SLOW_JOBS, ["srun", "-Q", "--exact", "--mpi=pmi2", "-N2", "-n2", *program])
        rows = {"ssh": ({OURS: over_ssh, "loop": loop}, 0.2),
                "slurm": ({OURS: [*allocate, mpiexec, "--pool", *jobs],
                           "srun": [*allocate, *steps]}, 0.33)}
        if name == "hello":  # prun often hangs on a program that does not connect to it
            rows["dvm"] = {OURS: over_ssh, "prun": in_dvm(hosts, program)}, 0.33
        for row, (contenders, target) in rows.items():
            table.row(f"{row}-{name}", wrapped(ON_LOGIN, contenders), target=target, rounds=3,
                      measure=RATE)


def run(table: Table, prefix: Path) -> None:
    mpiexec = f"{prefix}/bin/mpiexec"
    shutil.copy(BENCH / "job-rate", ".")
    build([f"{prefix}/bin/mpicc"], "barrier.c", "hello")
    one_node(table, mpiexec)
    with cluster(prefix, NODES, "--slurm") as hosts:
        four_nodes(table, mpiexec, hosts)
