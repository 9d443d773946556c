"""--trace: what it shows, and what it never shows."""

import collections
import os
import re
import select
import socket
import subprocess

import pytest

from harness import pmi, pmix
from harness.cluster import ALL_NODES, NODES
from harness.launcher import write_program
from harness.manual import shown
from harness.site import proxy_command, value_of
from ranks.pmi import PORT, Pmi1, Pmi2
from ranks.steps import save

Line = collections.namedtuple("Line", "node rank topic text")
FORMAT = r"\[trace\] \d\d:\d\d:\d\d\.\d{6} (\S+) (\S+) (\w+): (.*)"
TREE = ["-hosts", "a,b,c,d", "--fanout", "2"]
ALL = ["--trace", "pmi,pmix,control,launch"]


def trace_of(job):
    """Fails if stderr has anything else."""
    return [Line(*re.fullmatch(FORMAT, line).groups()) for line in job.err.splitlines()]


def texts(job, **wanted):
    return [line.text for line in trace_of(job) if line._replace(**wanted) == line]


@pytest.mark.parametrize("client, put, reply", [(Pmi1, "put", "put_result"),
                                                (Pmi2, "kvs-put", "kvs-put-response")])
def test_each_pmi_request_is_followed_by_its_reply(fake_nodes, client, put, reply):
    def body(pmi):
        pmi.put("card\x1b", "seven77")

    job = pmi.speak(fake_nodes, client, body, options=[*TREE, "--trace", "pmi"])
    assert pmi.completed(job)
    assert {line.topic for line in trace_of(job)} == {"pmi"}
    for rank, node in enumerate("abcd"):
        lines = texts(job, node=node, rank=str(rank))
        assert [text.split()[0] for text in lines] == ["request", "reply"] * (len(lines) // 2)
        assert re.fullmatch(rf"request cmd={put} (kvsname=\S+ )?key=card\? value=<7 bytes>",
                            lines[-4])
        assert lines[-3] == f"reply cmd={reply} rc=0"


def test_each_pmix_upcall_is_answered_once(fake_nodes, libpmix):
    def body(pmix):
        pmix.put_card()
        pmix.fence()
        assert pmix.has_cards(range(4))
        pmix.status("lookup", "private-name")
        pmix.fence()

    job = pmix.speak(fake_nodes, body, options=[*TREE, "--trace", "pmix,control"])
    assert pmi.completed(job)
    assert not re.search(r"private-name|card of|[0-9a-f]{32}", job.err)
    for rank, node in enumerate("abcd"):
        lines = texts(job, node=node, topic="pmix")
        upcalls = [text.split()[1:] for text in lines if text.startswith("upcall")]
        answers = [text.split(":")[0].split()[1:] for text in lines if text.startswith("answer")]
        assert sorted(upcalls) == sorted(answers)
        assert {"client_connected", "fence", "client_finalized"} <= {name for _, name in upcalls}
        [lookup] = [text for text in texts(job, rank=str(rank)) if " lookup: " in text]
        assert re.search("NOT.FOUND", lookup)


def test_messages_and_commands_are_shown_at_every_level(fake_nodes):
    options = [*TREE, "--trace", "control", "--trace=launch"]
    job = fake_nodes.start(*options, "env", "A=b", "true", "x y", "--n=1", "--env=A=b")
    assert job.wait() == 0
    for rank, (parent, child) in enumerate([("mpiexec", "a"), ("a", "b"), ("mpiexec", "c"),
                                            ("c", "d")]):
        messages = texts(job, node=parent, topic="control")
        assert messages.count(f"to {child}: end how=1 signal=0") == 1
        assert messages.count(f"from {child}: done") == 1
        assert texts(job, node=child, rank=str(rank), topic="launch") == [
            "run env A=<hidden> true 'x y' --n=1 --env=A=<hidden>"]
    assert sum("/hydra_proxy --" in text for text in texts(job, topic="launch")) == 4
    assert not any(": trace" in text for text in texts(job))


def test_the_example_of_the_manual(fake_nodes, compiled):
    [command] = shown("docs/diagnosis.md", "mpiexec -hosts")
    job = fake_nodes.start(*command.split()[1:-1], compiled("volley", "world"))
    assert job.wait() == 0
    for line in shown("docs/diagnosis.md", "[trace]"):
        example = Line(*re.fullmatch(FORMAT, line).groups())
        assert example.topic == "launch" or example in trace_of(job)


@pytest.mark.parametrize("options, env, traced", [
    (["-debug"], {}, True), ([], {"HYDRA_DEBUG": "1"}, True), (["-v"], {}, False)])
def test_debug_is_verbose_and_traces(mpiexec, options, env, traced):
    job = mpiexec.start(*options, "-n", 1, "true", env=env)
    assert job.wait() == 0
    assert job.messages("starting job 0")
    assert re.search(r"(?m)^\S+: rank 0$", job.err)
    assert ("launch: run true" in job.err) == ("control: to" in job.err) == traced


@pytest.mark.parametrize("words, complaint", [
    (["-trace", "true"], "-trace: it needs Intel's launcher"),
    (["-trace"], "-trace: it needs Intel's launcher"),
    (["--trace", "pmi,pmx", "true"], "'pmx' is not pmi, pmix, control, launch or all")])
def test_refusals(mpiexec, words, complaint):
    job = mpiexec.start(*words)
    assert job.wait() == 2
    assert job.messages(complaint)


def test_a_trace_that_is_not_read_is_cut_and_does_not_stop_the_job(mpiexec):
    def body(pmi):
        for _ in range(8000):
            pmi.get("k" * 1900)

    reader, writer = os.pipe()
    with open(reader, "rb") as errors:
        job = pmi.speak(mpiexec, Pmi1, body, size=1, options=ALL, stderr=writer)
        os.close(writer)
        assert job.until(lambda: job.count("finished.*"))
        text = errors.read()
    assert job.wait() == 0
    assert b"trace: lines are dropped here" in text
    assert 8 << 20 < len(text) < 12 << 20


# Secrets

def eavesdropper(program):
    """A rank that runs PROGRAM, and saves its environment, its stdin and its PMI traffic."""
    def main(rank):
        save(f"stdin.{rank}", os.read(0, 100).decode())
        save(f"env.{rank}", "".join(f"{name}={value}\n" for name, value in os.environ.items()))
        proxy = int(os.environ["PMI_FD"])
        ours, theirs = socket.socketpair()
        child = subprocess.Popen(program, pass_fds=[theirs.fileno()],
                                 env={**os.environ, "PMI_FD": str(theirs.fileno())})
        theirs.close()
        while True:
            source = select.select([proxy, ours.fileno()], [], [])[0][0]
            data = os.read(source, 1 << 16)
            if not data:
                break
            save(f"pmi.{rank}", data.decode())
            os.write(ours.fileno() if source == proxy else proxy, data)
        assert child.wait() == 0

    return main


def run_with_secrets(launcher, compiled, options):
    typed = write_program(launcher.home / "typed", "typed-by-the-user\n", mode=0o644)
    program = [str(compiled("volley", "dynamic")), "connect"]
    with typed.open() as stdin:
        return launcher.py(4, eavesdropper(program), stdin=stdin, env={"INHERITED": "hush-one"},
                           options=[*ALL, "-genv", "GIVEN", "hush-two", *options])


def assert_no_secret_is_shown(job, *more):
    def found(pattern, name):
        values = re.findall(pattern, "".join(job.read(f"{name}.{n}").decode() for n in range(4)))
        assert values, pattern
        return values

    assert job.wait() == 0
    assert {line.node for line in trace_of(job) if line.topic == "pmi"} == set(NODES)
    secrets = [*more,
               *found(r"PMIX_NAMESPACE=volley-(\w+)", "env"),
               *found(r"precondition_transports=(\S+)", "env"),
               *found(r"INHERITED=(\S+)", "env"), *found(r"GIVEN=(\S+)", "env"),
               *found(r"typed\S+", "stdin"),
               *found(r"cmd=put .* value=(\S{16,})", "pmi"), *found(r" port=(\S+)", "pmi")]
    # Nor any part of one that is long enough to matter.
    leaked = [secret for secret in secrets
              if any(secret[n:n + 16] in job.err for n in range(max(1, len(secret) - 15)))]
    assert leaked == []


def test_no_secret_is_shown_over_ssh(remote, compiled):
    job = run_with_secrets(remote, compiled, [*ALL_NODES, "--fanout", "2"])
    assert_no_secret_is_shown(job)
    logins = [text for text in texts(job, topic="launch") if text.startswith("run ssh ")]
    assert len(logins) == 4
    assert all(re.search(r"BatchMode=yes .* node\d 'exec \S+ --remote'$", text) for text in logins)


@pytest.mark.parametrize("munge", [True, False])
def test_no_secret_is_shown_under_slurm(site, compiled, with_munge, munge):
    options = [*site.held_srun(), "--fanout", "2", *([] if munge else ["--no-munge"])]
    job = run_with_secrets(site.salloc("-N4"), compiled, options)
    command = proxy_command(job)
    if munge:
        secret = value_of("--munge", command)
    else:
        [secret] = re.findall(r"VOLLEY_SECRET=(\w+)", job.read("srun.env").decode())
    assert_no_secret_is_shown(job.release("launch"), secret)
    [srun] = texts(job, node="mpiexec", topic="launch")
    assert "hydra_proxy --connect" in srun and ("--munge <hidden>" in srun) == munge
    assert sum(": check-in " in text for text in texts(job)) == 4


@pytest.mark.parametrize("client", [Pmi1, Pmi2])
def test_a_spawn_shows_no_port_or_info_value(mpiexec, client):
    def body(pmi):
        pmi.spawn([(1, ["true"], {"env": "A=hush"})])

    job = pmi.speak(mpiexec, client, body, size=1, options=ALL)
    assert pmi.completed(job)
    assert "1:0 launch: run true" in job.err
    assert PORT not in job.err and "hush" not in job.err
