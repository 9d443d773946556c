"""What PMIx clients tell the host and each other: aborts, logs and events."""

import os
import signal

import pytest

from harness.pmi import completed
from harness.pmix import speak
from ranks.pmix import NOT_SUPPORTED
from ranks.steps import idle

pytestmark = pytest.mark.usefixtures("libpmix")

PROC_TERMINATED = -201
ABORTED_BY_SIGNAL = -402
OWN_EVENT = -4000
RANGE_NAMESPACE = 3
UNSUPPORTED = {
    "allocate": {"pmix.alloc.nlist": "b"},
    "control": {"pmix.jctrl.pause": True},
    "monitor": {"no.such.sensor": True},
    "get_credential": {},
    "validate_credential": {},
}


def test_abort(launch):
    def body(pmix):
        pmix.fence()
        if pmix.rank == 2:
            pmix.ask("abort", 42, "the mesh is torn")
        idle()

    job = speak(launch, body)
    assert job.wait() == 42
    assert job.messages("rank 2 on .* 42")
    assert "the mesh is torn" in job.err
    assert job.survivors() == []


def test_leaving_without_finalising_ends_the_job(launch):
    def body(pmix):
        pmix.fence()
        if pmix.rank == 2:
            pmix.close()
            os._exit(0)
        idle()

    job = speak(launch, body)
    assert job.wait() == 1
    assert job.messages("rank 2 on .* without")


def test_log(launch):
    def body(pmix):
        pmix.do("log", {"pmix.log.stdout": f"{pmix.rank} is well"})
        pmix.do("log", {"pmix.log.stderr": f"{pmix.rank} is unwell"})

    job = speak(launch, body)
    assert completed(job)
    assert job.by_rank() == ["is well"] * 4
    assert sorted(job.err.splitlines()) == [f"{rank} is unwell" for rank in range(4)]


def test_ranks_hear_of_one_that_ended(launch):
    def body(pmix):
        pmix.do("listen", PROC_TERMINATED)
        pmix.fence()
        if pmix.rank != 3:
            _, about = pmix.do("next_event")
            assert about["pmix.evproc"] == [pmix.job, 3]
            assert about["pmix.exit.code"] == 0

    assert completed(speak(launch, body))


def test_ranks_hear_of_one_that_was_killed(launch):
    def body(pmix):
        pmix.do("listen", ABORTED_BY_SIGNAL)
        pmix.fence()
        if pmix.rank == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        _, about = pmix.do("next_event")
        assert about["pmix.evproc"] == [pmix.job, 3]
        assert about["pmix.exit.code"] == 128 + signal.SIGKILL

    # The survivors also get SIGUSR1.
    job = speak(launch, body, options=["-disable-auto-cleanup"],
                prepare=lambda: signal.signal(signal.SIGUSR1, signal.SIG_IGN))
    assert job.wait() == 128 + signal.SIGKILL
    assert job.count("finished.rank.*") == 3


def test_an_event_reaches_every_node_once(launch):
    def body(pmix):
        pmix.do("listen", OWN_EVENT)
        for news in "first", "second":
            pmix.fence()
            if pmix.rank == 3:
                pmix.do("notify", OWN_EVENT, RANGE_NAMESPACE, {"news": news})
            else:
                source, about = pmix.do("next_event")
                assert source == [pmix.job, 3]
                assert about["news"] == news

    assert completed(speak(launch, body, size=8))


@pytest.mark.parametrize("call", UNSUPPORTED)
def test_what_the_host_cannot_do_is_not_supported(mpiexec, call):
    def body(pmix):
        status = pmix.status(call, UNSUPPORTED[call])
        assert status == NOT_SUPPORTED, status
        pmix.fence()

    assert completed(speak(mpiexec, body, size=1))
