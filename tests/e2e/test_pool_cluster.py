"""A pool on real nodes: over ssh, under schedulers, and when a node is lost."""

import signal

import pytest

from harness import schedulers
from harness.cluster import NODES, SCRIPT
from harness.launcher import write_program
from harness.libraries import lean
from harness.needs import heavy
from harness.pool import Pool, script_in_pool
from harness.waiting import eventually

ONE_SLOT_EACH = ["-hosts", ",".join(NODES), "-ppn", 1]

# Each job waits for the other, so they can only succeed side by side.
TWO_JOBS = """
for job in 1 2; do
    mpiexec -n 2 sh -c 'hostname >>hosts; until [ $(wc -l <hosts) = 4 ]; do sleep 0.05; done' &
done
wait
sort hosts
"""


def test_over_ssh_no_port_is_opened(remote):
    for node in "login", *NODES:
        remote.cluster.firewall(node, "iifname != lo tcp dport != 22 ct state new drop")
    job = script_in_pool(remote, TWO_JOBS, *ONE_SLOT_EACH)
    assert (job.wait(), job.lines(), job.err) == (0, NODES, "")
    assert job.survivors() == []


def test_under_slurm_all_jobs_share_one_step(allocate):
    steps = "; squeue -h -s -o %j | grep -c mpiexec"
    job = script_in_pool(allocate("-N", 4, "-n", 4), TWO_JOBS.strip() + steps)
    assert (job.wait(), job.lines(), job.err) == (0, ["1", *NODES], "")
    assert job.survivors() == []


@pytest.mark.parametrize("enter", [schedulers.open_pbs, schedulers.lsf], ids=["pbs", "lsf"])
def test_under_other_schedulers(site, enter):
    job = script_in_pool(enter(site, NODES), TWO_JOBS)
    assert (job.wait(), job.lines(), job.err) == (0, NODES, "")


def test_under_slurm_a_variable_that_the_script_changes_reaches_the_ranks(site):
    show = "unset GONE; CHANGED=new mpiexec -n 2 sh -c 'echo $CHANGED,$GONE'"
    job = script_in_pool(site.salloc("-N", 2, "-n", 2), show,
                         caller=["env", "GONE=old", "CHANGED=old"])
    assert (job.wait(), job.lines()) == (0, ["new,", "new,"])


def test_scancel_lets_ranks_save_their_work(site):
    rank = "trap 'echo saved; exit' TERM; : >up.$PMI_RANK; while :; do sleep 0.05; done"
    job = script_in_pool(site.sbatch("-N", 2, "-n", 2), 'exec mpiexec -n 2 sh -c "$RANK"',
                         caller=["env", f"RANK={rank}"])
    assert job.until(lambda: job.count("up.*") == 2)
    site.cluster.ask("login", "scancel", site.cluster.job_id())
    assert eventually(lambda: job.out == "saved\nsaved\n")
    assert job.survivors() == []


@heavy
@pytest.mark.parametrize("library", ["volley", "mpich5", "ompi5"])
def test_mpi_programs(remote, compiled, library):
    settings = " ".join(f"{name}={value}" for name, value in lean(library).items())
    job = script_in_pool(remote, f"{settings} mpiexec -n 2 -nolocal {compiled(library, 'world')}",
                         *ONE_SLOT_EACH)
    assert job.wait() == 0
    assert job.by_rank() == ["2 1 node1", "2 1 node2"]


def test_only_its_user_can_use_a_pool(remote):
    pool = Pool(remote, "-hosts", "node1")
    job = remote.new_job().start(
        [SCRIPT, "exec", "bob@login", *pool.launcher.command, "-n", 1, "true"], remote.env)
    assert job.wait() == 2
    assert job.messages("the pool in VOLLEY_POOL is another user's")
    # A client that does not check is hung up on.
    ask = ("import socket, sys; peer = socket.socket(socket.AF_UNIX); "
           "peer.connect(chr(0) + sys.argv[1]); print(peer.recv(1))")
    assert remote.cluster.control("exec", "bob@login", "/usr/bin/python3", "-c", ask,
                                  pool.name) == "b''\n"


@pytest.mark.parametrize("how", ["cut", "crash", "agent"])
def test_a_lost_node_fails_only_its_jobs(remote, how):
    pool = Pool(remote, *ONE_SLOT_EACH, "--node-timeout", 3)
    if how == "agent":
        agent, _ = remote.cluster.find("node1", "hydra_proxy")
    hit, spared = pool.hold(2).ready(), pool.hold(2).ready()
    needs_it, flexible = pool.queue(1, "-hosts", "node1"), pool.queue(1)
    if how == "agent":
        agent.signal(signal.SIGKILL)
    else:
        getattr(remote.cluster, how)("node1")
    assert hit.wait() == 1
    assert len(hit.messages()) == 1 and hit.messages("lost node1: ")
    assert needs_it.wait() == 2
    assert needs_it.messages("the job needs node1, which the pool has lost")
    assert "  node1 is lost\n" in pool.report()
    assert (flexible.release().wait(), flexible.by_rank()) == (0, ["node2"])
    assert [spared.release().wait(), pool.end()] == [0, 0]
    assert pool.job.messages("the pool has lost node1")
    # The sshd of a node that is cut off cannot know that its client has gone.
    assert set(pool.job.survivors(sparing=["sshd on node1"])) <= {"sshd on node1"}


def test_resume_finishes_what_a_cut_node_has_left(remote, home):
    task = write_program(home / "task", "#!/bin/sh\n: >started.$1\n"
                         "until [ -e go ]; do sleep 0.05; done\necho $1 >>done.$(hostname)\n")
    job = remote.new_job()
    (job.home / "list").write_text("".join(f"-n 1 {task} {number}\n" for number in range(12)))
    options = ["--tasks", "list", "--node-timeout", 3, "-ppn", 1]
    remote.start(*options, "-hosts", ",".join(NODES), job=job)
    assert job.until(lambda: job.count("started.*") == 4)
    remote.cluster.cut("node2")
    assert eventually(lambda: not remote.cluster.find("node2", "task"))
    assert job.release().wait() == 1
    assert job.messages("list:2 failed with status 1") and job.messages("11 of 12 tasks succeeded")
    assert b"lost node2" in job.read("list.logs/task-2.log")

    again = remote.start(*options, "-hosts", "node1", "--resume", cwd=job.home)
    assert again.wait() == 0
    done = b"".join(job.read(f"done.{node}") for node in NODES)
    assert sorted(map(int, done.split())) == list(range(12))


def test_tasks_stop_when_the_last_node_is_lost(remote):
    job = remote.new_job()
    (job.home / "list").write_text("-n 1 sh -c ': >started; exec sleep 600'\n" * 50)
    remote.start("--tasks", "list", "-hosts", "node1", "-ppn", 1, job=job)
    assert job.until(lambda: job.count("started"))
    remote.cluster.find("node1", "hydra_proxy")[0].signal(signal.SIGKILL)
    assert job.wait() == 1
    assert job.messages("the pool has no node left") and job.messages("1 failed, 49 did not run")
