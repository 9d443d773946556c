"""Puts a Site's jobs in an allocation of Grid Engine, or of a stand-in for PBS or LSF.

Each function takes the job's hosts, one for each slot. The job starts on the first.
"""

import itertools
import shutil
import subprocess

from .cluster import NODES, SCRIPT
from .libraries import peer
from .site import DOMAIN
from .waiting import eventually


def stand_in(site, hosts, *commands):
    """Return the directory of the job's files and of the scheduler's commands."""
    directory = site.home / "scheduler"
    directory.mkdir()
    directory.chmod(0o777)
    for command in commands:
        (directory / command).symlink_to(site.cluster.suite / "schedulers/stand_in.py")
    site.node = hosts[0]
    site.env["STAND_IN_JOB"] = str(directory)
    return directory


def pbs(site, hosts, commands, suffix):
    directory = stand_in(site, hosts, *commands)
    (directory / "nodes").write_text("".join(f"{host}{suffix}\n" for host in hosts))
    (directory / "aux").mkdir()
    node_file = shutil.copy(directory / "nodes", directory / "aux/7.login")
    site.env.update(
        PATH=f"{directory}:{site.env['PATH']}", PBS_NODEFILE=str(node_file),
        PBS_ENVIRONMENT="PBS_BATCH", PBS_JOBID="7.login", PBS_JOBCOOKIE="0123456789ABCDEF",
        PBS_MOMPORT="15003", PBS_NODENUM="0", PBS_TASKNUM="1", TMPDIR="/var/tmp/pbs.7.login")
    site.run_as(site.node, "mkdir", "-p", site.env["TMPDIR"], check=True)
    return site


def open_pbs(site, hosts):
    configuration = site.home / "pbs.conf"
    configuration.write_text(f"PBS_SERVER=login\nPBS_HOME={site.home}/scheduler\n")
    site.env.update(NCPUS="1", OMP_NUM_THREADS="1", PBS_CONF_FILE=str(configuration))
    return pbs(site, hosts, ["pbs_tmrsh", "pbsdsh"], DOMAIN)


def open_pbs_through_pbsdsh(site, hosts):
    site.command += ["-launcher", "pbsdsh"]
    return open_pbs(site, hosts)


def torque(site, hosts):
    site.env.update(PBS_NP=str(len(hosts)), PBS_NUM_NODES=str(len(set(hosts))), PBS_NUM_PPN="1",
                    PBS_GPUFILE=f"{site.home}/scheduler/aux//7.logingpu")
    return pbs(site, hosts, ["pbsdsh"], "")


def lsf(site, hosts):
    directory = stand_in(site, hosts, "blaunch")
    pairs = [f"{host} {len(list(slots))} " for host, slots in itertools.groupby(hosts)]
    site.env.update(LSB_JOBID="7", LSB_MCPU_HOSTS="".join(pairs), LSF_BINDIR=str(directory))
    return site


def tasks(site):
    """(command, short host name) for each task that a stand-in has started."""
    log = site.home / "scheduler/tasks"
    lines = log.read_text().splitlines() if log.exists() else []
    return sorted(tuple(line.removesuffix(DOMAIN).split()) for line in lines)


def start_grid_engine(site):
    """The real one, with two slots on each node. Returns the directory of its commands."""
    unpacked = peer("gridengine")
    cluster = site.cluster
    arch = subprocess.check_output([unpacked / "usr/share/gridengine/util/arch"], text=True).strip()
    settings = {"SGE_ROOT": "/srv/sge", "SGE_CELL": "default",
                "SGE_QMASTER_PORT": "6444", "SGE_EXECD_PORT": "6445"}
    site.env.update(settings)
    with_settings = ["env", *map("=".join, settings.items())]
    commands = f"/srv/sge/bin/{arch}"

    cluster.as_root("login", *with_settings, f"ARC={arch}", "timeout", "60",
                    cluster.suite / "schedulers/start-grid-engine", unpacked, *NODES)
    daemons = [subprocess.Popen([SCRIPT, "exec", f"root@{node}", f"{commands}/sge_execd"],
                                env=site.env) for node in NODES]
    assert [daemon.wait() for daemon in daemons] == [0] * len(NODES)
    assert eventually(lambda: site.run_as("login", f"{commands}/qselect", "-qs", "u").stdout == b"")
    return commands
