"""Jobs under a real Grid Engine, and under stand-ins for OpenPBS, Torque and LSF."""

import signal

import pytest

from harness import schedulers
from harness.cluster import NODES
from harness.libraries import lean
from harness.needs import heavy
from harness.site import HOSTNAME

SLOTS = ["node2", "node2", "node1", "node4", "node4", "node3"]
OTHER_NODES = ["node1", "node3", "node4"]
COMMANDS = {schedulers.open_pbs: "pbs_tmrsh", schedulers.open_pbs_through_pbsdsh: "pbsdsh",
            schedulers.torque: "pbsdsh", schedulers.lsf: "blaunch"}
each_scheduler = pytest.mark.parametrize("enter", COMMANDS, ids=lambda enter: enter.__name__)


@each_scheduler
def test_the_job_fills_the_allocation_through_the_scheduler(site, enter):
    job = enter(site, SLOTS).start(*HOSTNAME)
    assert job.wait() == 0
    assert job.by_rank() == SLOTS
    assert job.err == ""
    assert schedulers.tasks(site) == [(COMMANDS[enter], node) for node in OTHER_NODES]
    assert job.survivors() == []


@heavy
@pytest.mark.parametrize("enter, library", [(schedulers.open_pbs, "mpich5"),
                                            (schedulers.lsf, "ompi5")], ids=["pbs", "lsf"])
def test_an_mpi_program(site, compiled, enter, library):
    job = enter(site, NODES).start("--fanout", 2, compiled(library, "world"), env=lean(library))
    assert job.wait() == 0
    assert job.by_rank() == [f"4 1 {node}" for node in NODES]


def test_a_hosts_lines_need_not_be_adjacent(site):
    job = schedulers.torque(site, ["node1", "node2", "node2", "node1", "node3"]).start(*HOSTNAME)
    assert job.wait() == 0
    assert sorted(job.by_rank()) == ["node1", "node1", "node2", "node2", "node3"]
    assert schedulers.tasks(site) == [("pbsdsh", "node2"), ("pbsdsh", "node3")]


def test_the_scripts_own_host_may_have_no_slots(site):
    schedulers.open_pbs(site, ["node2", "node3"]).node = "node1"
    job = site.start(*HOSTNAME)
    assert job.wait() == 0
    assert job.by_rank() == ["node2", "node3"]


def test_short_names_are_spelt_out_for_pbs_tmrsh(site):
    job = schedulers.open_pbs(site, NODES).run(2, *HOSTNAME, options=["-hosts", "node3,node2"])
    assert job.wait() == 0
    assert job.by_rank() == ["node3", "node2"]


def own_node_file(site, text):
    (site.home / "mine").write_text(text)
    return {"PBS_NODEFILE": str(site.home / "mine")}


@pytest.mark.parametrize("enter", [schedulers.open_pbs, schedulers.torque], ids=["pbs", "torque"])
def test_an_edited_node_file_runs_where_it_says(site, enter):
    job = enter(site, SLOTS).start(*HOSTNAME, env=own_node_file(site, "node3\nnode4-ib\n10.77.0.1"))
    assert job.wait() == 0
    assert job.by_rank() == ["node3", "node4", "node1"]


def test_a_proxy_on_the_wrong_machine_runs_nothing(site):
    edited = {**own_node_file(site, "node3\n"), "PBS_CONF_FILE": "/absent"}
    job = schedulers.open_pbs(site, SLOTS).start(*HOSTNAME, env=edited)
    assert job.wait() == 1
    assert job.messages("cannot start on node3: pbs_tmrsh started its proxy on node2")
    assert job.out == ""
    assert job.survivors() == []


def test_a_node_file_outside_a_job_is_only_a_list_of_hosts(site):
    job = site.start(*HOSTNAME, env=own_node_file(site, "node3\nnode1\n"))
    assert job.wait() == 0
    assert job.by_rank() == ["node3", "node1"]


def test_ranks_get_the_environment_and_directory_that_pbs_drops(site):
    job = schedulers.open_pbs(site, NODES[:2]).start(
        "sh", "-c", 'echo "$PMI_RANK $COLOUR $PATH $(pwd -P)"', env={"COLOUR": "dark red"})
    assert job.wait() == 0
    assert job.by_rank() == [f"dark red {site.env['PATH']} {job.home}"] * 2


def test_launcher_ssh_passes_the_scheduler_by(site):
    job = schedulers.lsf(site, NODES[:2]).start("-launcher", "ssh", *HOSTNAME)
    assert job.wait() == 0
    assert job.by_rank() == NODES[:2]
    assert schedulers.tasks(site) == []


@pytest.mark.parametrize("variable", ["COBALT_NODEFILE", "LOADL_HOSTFILE"])
def test_a_scheduler_with_no_command_of_its_own(site, variable):
    (site.home / "nodes").write_text("node3\nnode3\nnode1\n")
    job = site.start(*HOSTNAME, env={variable: str(site.home / "nodes")})
    assert job.wait() == 0
    assert job.by_rank() == ["node3", "node3", "node1"]


@pytest.mark.parametrize("env, options, named", [
    ({"PBS_NODEFILE": "/absent"}, [], "/absent"),
    ({"LSB_MCPU_HOSTS": "node1 2 node2"}, [], "LSB_MCPU_HOSTS"),
    ({"PE_HOSTFILE": "/dev/null"}, [], "PE_HOSTFILE"),
    ({}, ["-rmk", "pbs"], "PBS_NODEFILE"),
], ids=["pbs", "lsf", "grid-engine", "rmk"])
def test_an_unreadable_allocation_runs_nothing(site, env, options, named):
    job = site.run(2, *HOSTNAME, options=options, env=env)
    assert job.wait() == 2
    assert job.messages(named)
    assert job.out == ""


@pytest.mark.parametrize("enter", [schedulers.open_pbs, schedulers.torque], ids=["pbs", "torque"])
def test_a_task_that_fails_in_silence_is_named(site, prefix, enter):
    site.cluster.as_root("node2", "mount", "-t", "tmpfs", "tmpfs", prefix)
    job = enter(site, NODES[:2]).sh(2, "idle", options=["--launch-timeout", 1000])
    assert job.wait() == 1
    assert job.messages("node2")
    assert job.survivors() == []


def test_tasks_that_outlive_their_command_end_with_mpiexec(site):
    job = schedulers.open_pbs(site, NODES[:3]).sh(3, "sleep 400 & record rank; idle").ready()
    site.signal_mpiexec(signal.SIGKILL)
    assert job.survivors() == []


@heavy
def test_grid_engine(site, compiled):
    """One test, since Grid Engine takes a while to start."""
    commands = schedulers.start_grid_engine(site)
    qsub = [f"{commands}/qsub", "-V", "-cwd", "-o", "/dev/null", "-e", "/dev/null"]
    for node in NODES:
        site.cluster.firewall(node, "tcp dport 22 reject")

    job = site.submit(*qsub, "-pe", "mpi", 8).start(compiled("mpich5", "world"), env=lean("mpich5"))
    assert job.wait() == 0
    assert sorted(job.by_rank()) == sorted(f"8 2 {node}" for node in NODES * 2)
    assert job.survivors() == []

    serial = site.submit(*qsub, "-q", "all.q@node3").run(2, *HOSTNAME)
    assert serial.wait() == 0
    assert serial.by_rank() == ["node3"] * 2
