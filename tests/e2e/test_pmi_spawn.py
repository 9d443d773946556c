"""Spawn. A child runs the same body as its parents, and tells itself apart by pmi.spawned."""

import os
import signal
import sys

import pytest

from harness.fake_ssh import destinations, fake_ssh
from harness.pmi import both_versions, completed, speak
from harness.runtime import sanitizers_of
from harness.waiting import allow_for_mistakes
from ranks.pmi import PORT, PORT_KEY, Pmi1, Pmi2, Slurm
from ranks.steps import gate, idle, record, save, this_program


def spawn_with_info(info, count):
    """A body whose children write their host to host.RANK."""
    def body(pmi):
        if pmi.spawned:
            assert pmi.size == count
            assert pmi.exchange()
            save(f"host.{pmi.rank}", os.environ["PMI_HOSTNAME"])
        elif pmi.last:
            pmi.spawn([(count, this_program(), info)])

    return body


def hosts_of_children(job):
    return [job.read(f"host.{rank}").decode() for rank in range(job.count("host.*"))]


@pytest.mark.parametrize("client, words, style", [
    (Pmi1, ["a b", "c=d"], {}),
    (Pmi2, ["a b", "c=d"], {}),
    (Slurm, ["a b", "c=d", "e;f"], {}),
    (Pmi1, ["a b"], {"like_intel": True}),
    (Pmi1, ["a\\b", "endcmd", "totspawns=9"], {}),
], ids=["pmi1", "pmi2", "slurm", "like-intel", "odd-arguments"])
def test_two_commands(launch, home, client, words, style):
    def body(pmi):
        if pmi.spawned:
            parent_job, *arguments = sys.argv[1:]
            assert pmi.size == 3
            assert pmi.job != parent_job
            assert pmi.appnum == min(pmi.rank, 1)
            assert arguments == (words if pmi.rank == 0 else ["z"])
            assert (os.getcwd() == home) == (pmi.rank == 0)
            assert pmi.get(PORT_KEY) == PORT
            assert pmi.exchange()
            save(f"child.{pmi.rank}")
            return
        if pmi.rank == 0:
            pmi.spawn([(1, this_program(pmi.job, *words), {"wdir": home, "unknown": "x y"}),
                       (2, this_program(pmi.job, "z"), {})], **style)
        for rank in range(3):
            gate(f"child.{rank}")

    assert completed(speak(launch, client, body), children=3)


@both_versions
@pytest.mark.parametrize("info, hosts", [
    ({"host": "b"}, "b b"),
    ({"host": "unused"}, "unused unused"),
    ({"host": "new"}, "new new"),
    ({"hosts": "new1,a,new2"}, "new1 a new2"),
], ids=["another", "unused", "new", "several"])
def test_on_a_chosen_node(fake_nodes, client, info, hosts):
    count = len(hosts.split())
    job = speak(fake_nodes, client, spawn_with_info(info, count), size=3,
                options=["-hosts", "a,b,c,unused", "--fanout", "2"])
    assert completed(job, children=count)
    assert hosts_of_children(job) == hosts.split()


def test_on_the_nodes_of_a_hostfile(fake_nodes, home):
    (home / "machines").write_text("x:2\ny\n")
    job = speak(fake_nodes, Pmi1, spawn_with_info({"hostfile": f"{home}/machines"}, 3), size=1)
    assert completed(job, children=3)
    assert hosts_of_children(job) == ["x", "x", "y"]


def test_a_local_job_reaches_a_new_node_through_the_launcher(mpiexec, home):
    job = speak(mpiexec, Pmi1, spawn_with_info({"host": "far"}, 2), options=fake_ssh(home))
    assert completed(job, children=2)
    assert destinations(home) == ["far"]


def test_children_can_spawn(launch):
    def body(pmi):
        generation = len(sys.argv)
        if generation < 4 and pmi.rank == 0:
            pmi.spawn([(2, this_program(*sys.argv[1:], "deeper"), {})])
        assert pmi.exchange()

    assert completed(speak(launch, Pmi1, body), children=6)


def test_a_child_finds_a_name_that_its_parent_published(launch):
    def body(pmi):
        if pmi.spawned:
            assert pmi.do("lookup_name", service="ocean")["port"] == PORT
            save("found")
        elif pmi.rank == 0:
            pmi.do("publish_name", service="ocean", port=PORT)
            pmi.spawn([(1, this_program(), {})])
            gate("found")

    assert completed(speak(launch, Pmi1, body), children=1)


def test_children_write_to_the_jobs_output_and_count_in_its_status(launch):
    def body(pmi):
        if pmi.rank == 0:
            script = "until [ -e go ]; do sleep 0.05; done; echo spawned; exit 5"
            pmi.spawn([(2, ["sh", "-c", script], {})])
        record("rank")

    job = speak(launch, Pmi1, body).ready()
    assert job.until(lambda: not any(parent.now() for parent in job.recorded("rank")))
    assert job.release().wait() == 5
    assert job.lines() == ["spawned", "spawned"]


def test_a_missing_program_fails_the_spawn_and_ends_its_other_programs(launch):
    def body(pmi):
        if pmi.rank == 0 and not pmi.spawned:
            commands = [(2, ["sleep", "1000"], {}), (2, ["absent-solver"], {})]
            assert pmi.ask_to_spawn(commands)["rc"] != "0"
            pmi.spawn([(2, this_program(), {})])

    job = speak(launch, Pmi1, body)
    assert completed(job, children=2)
    assert job.messages("rank 0 on .* cannot spawn: rank [23] of spawned job 1 .*absent-solver")
    assert job.survivors() == []


def test_an_unreachable_host_fails_the_spawn_and_is_tried_again(mpiexec, home):
    def body(pmi):
        if not pmi.spawned:
            commands = [(3, this_program(), {"host": "localhost,near,far"})]
            assert pmi.ask_to_spawn(commands)["rc"] != "0"
            save("../mended")
            pmi.spawn(commands)
        assert pmi.exchange()

    ssh = fake_ssh(home, f'[ $destination = near ] || [ -e {home}/mended ] && proxy; exit 255')
    job = speak(mpiexec, Pmi1, body, size=1, options=ssh)
    assert completed(job, children=3)
    assert job.messages("rank 0 on .* cannot spawn: cannot start on far")
    assert job.survivors() == []


def test_a_node_can_join_after_spawned_jobs_are_over(fake_nodes):
    def body(pmi):
        if not pmi.spawned:
            for _ in range(3):
                pmi.spawn([(1, ["true"], {})], port=False)
            allow_for_mistakes()
            pmi.spawn([(2, this_program(), {"host": "a,new"})])
        assert pmi.exchange()

    assert completed(speak(fake_nodes, Pmi1, body, size=1, options=["-hosts", "a"]), children=2)


def test_output_that_outlives_a_spawned_job_keeps_its_origin(fake_nodes):
    def body(pmi):
        late = "(sleep 0.3; echo late; touch said) &"
        pmi.spawn([(1, ["sh", "-c", late], {"host": "b"})], port=False)
        gate("said")

    job = speak(fake_nodes, Pmi1, body, size=1,
                options=["-hosts", "a", "-prepend-pattern", "%g.%r on %h: "])
    assert completed(job)
    assert job.lines() == ["1.0 on b: late"]


@pytest.mark.parametrize("options", [[], ["--pmix-eager"]], ids=["pmi", "pmix"])
def test_spawned_jobs_that_are_over_are_freed(mpiexec, prefix, options):
    """Each job's description holds the environment, which is made large here."""
    rounds, ballast = 200, 50000

    def body(pmi):
        record("rank")
        for stage in "warm", "done":
            for _ in range(rounds):
                pmi.spawn([(1, ["true"], {})], port=False, pause=0)
            assert pmi.ask_to_spawn([(1, ["absent"], {"bind_to": "core"})])["rc"] != "0"
            save(stage)
            gate(f"after.{stage}")

    def measure(stage):
        assert job.until(lambda: job.count(stage))
        allow_for_mistakes()
        files = sum(len(os.listdir(f"/proc/{process.pid}/fd")) for process in job.machinery())
        memory = job.memory_of_machinery()
        job.release(f"after.{stage}")
        return files, memory

    job = speak(mpiexec, Pmi1, body, size=1, options=options, env={"BALLAST": "x" * ballast})
    (files, memory), (later_files, later_memory) = measure("warm"), measure("done")
    assert completed(job)
    assert later_files <= files
    # The heaps keep room for the most jobs that were under way at once, which varies with load.
    # A sanitizer's allocator grows by rules of its own.
    assert sanitizers_of(prefix) or later_memory - memory < rounds * ballast / 2


def test_a_signal_ends_children_too(launch):
    def body(pmi):
        if pmi.spawned:
            record("child")
        elif pmi.rank == 0:
            pmi.spawn([(4, this_program(), {})])
        idle()

    job = speak(launch, Pmi1, body).ready("child")
    assert job.signal(signal.SIGTERM).survivors() == []


def test_the_host_of_a_refused_spawn_is_never_contacted(mpiexec, home):
    def body(pmi):
        reply = pmi.ask_to_spawn([(1, ["true"], {"host": "refused"}),
                                  (1, ["true"], {"hostfile": f"{home}/absent"})])
        assert reply["rc"] != "0"
        pmi.spawn([(1, ["touch", f"{home}/spawned"], {"host": "far"})])
        gate("../spawned")
        allow_for_mistakes()

    assert completed(speak(mpiexec, Pmi1, body, size=1, options=fake_ssh(home)))
    assert destinations(home) == ["far"]


def test_a_hostfile_that_is_a_fifo_is_refused(mpiexec, home):
    def body(pmi):
        assert pmi.ask_to_spawn([(1, ["true"], {"hostfile": f"{home}/fifo"})])["rc"] != "0"

    os.mkfifo(home / "fifo")
    job = speak(mpiexec, Pmi1, body, size=1)
    assert completed(job)
    assert job.messages("fifo")
