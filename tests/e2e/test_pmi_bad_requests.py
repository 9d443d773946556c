"""A request that is malformed or too large fails the job with a message, and nothing crashes."""

import os

import pytest

from harness.pmi import completed, reached_fault, speak
from harness.streams import MB, MOST_BUFFERED
from harness.waiting import settled
from ranks.pmi import Closed, Pmi1, Pmi2, pattern, succeeded
from ranks.steps import gate, idle, record, save

SPAWN = "mcmd=spawn\nnprocs={}\nexecname=true\ntotspawns=1\nspawnssofar=1\nargcnt={}\nendcmd\n"


def framed(body):
    return f"{len(body):6}{body}"


def misbehave(launch, client, text, padding=0, end=""):
    """The last rank sends the text, and then stays: it is for mpiexec to end the job."""
    def body(pmi):
        if pmi.takes_the_fault():
            try:
                pmi.write(text + "x" * padding + end)
                assert not succeeded(pmi.read())
            except Closed:
                pass
        idle()

    return speak(launch, client, body)


def failed_cleanly(job):
    return (reached_fault(job) and 0 < job.child.returncode < 128
            and job.messages("rank 3 on .*PMI") and job.survivors() == [])


@pytest.mark.parametrize("text", [
    "cmd=no_such_command a=b\n",
    "this is \x01\xff not a request\n",
    "cmd=put kvsname=job\n",
    "cmd=get\n",
    "cmd=barrier_in group=0,99:1\n",
    "cmd=barrier_in group=nonsense\n",
    "mcmd=spawn\nnprocs=1\ntotspawns=1\nspawnssofar=1\nargcnt=5\nendcmd\n",
    SPAWN.format(-1, 0),
    SPAWN.format(1, 2147483647),
], ids=["command", "line", "put", "get", "group-member", "group", "spawn", "nprocs", "argcnt"])
def test_malformed_pmi1(launch, text):
    assert failed_cleanly(misbehave(launch, Pmi1, text))


@pytest.mark.parametrize("text", [
    framed("cmd=no-such-command;"),
    "   -14cmd=job-getid;",
    framed("cmd=kvs-put;"),
    framed("no fields at"),
    framed(""),
    framed("cmd=spawn;ncmds=2147483647;preputcount=0;"),
], ids=["command", "length", "put", "frame", "empty", "spawn"])
def test_malformed_pmi2(launch, text):
    assert failed_cleanly(misbehave(launch, Pmi2, text))


@pytest.mark.parametrize("start, end", [
    ("cmd=put kvsname=job key=key value=", "\n"),
    ("cmd=put kvsname=job key=key value=", ""),
    ("mcmd=spawn\narg1=", "\n"),
], ids=["line", "endless-line", "spawn"])
def test_a_request_over_4_mib(launch, start, end):
    job = misbehave(launch, Pmi1, start, padding=4 * MB + 1, end=end)
    assert failed_cleanly(job)
    assert len(job.err) < 1000


def test_a_rank_that_does_not_read_its_replies_is_held_back(launch):
    def body(pmi):
        pmi.put("large", pattern(0, 60000))
        record("rank")
        gate()
        os.write(pmi.descriptor, pmi.get_request("large").encode() * 1500)
        save("asked")
        gate("read")
        for _ in range(1500):
            assert len(pmi.value_of(pmi.receive("get"))) == 60000

    job = speak(launch, Pmi1, body, size=1).ready()
    baseline = job.memory_of_machinery()
    job.release()
    assert job.until(lambda: job.count("asked"))
    assert settled(job.memory_of_machinery) - baseline < MOST_BUFFERED
    assert completed(job.release("read"))
