"""How a job ends when a rank that uses PMI aborts, leaves early or dies."""

import os
import signal

import pytest

from harness.pmi import both_versions, reached_fault, speak
from ranks.pmi import Pmi1, Pmi2, Slurm, connect
from ranks.steps import gate, idle, record, save


def enter_doomed_barrier(pmi):
    pmi.barrier()
    raise AssertionError("the barrier opened without the last rank")


def next_notice(pmi):
    signal.sigwait([signal.SIGUSR1])
    return sorted(pmi.get("PMI_dead_processes").split(","))


def ended_for_last_rank(job):
    return reached_fault(job) and job.messages("rank 3 on ") and job.survivors() == []


@pytest.mark.parametrize("code, status", [(7, 7), (0, 0), (256, 1), (300, 44), (-1, 255)])
def test_abort_while_the_sender_waits(launch, code, status):
    def body(pmi):
        if pmi.takes_the_fault():
            pmi.write(pmi.encode("abort", exitcode=code))
        idle()

    job = speak(launch, Pmi1, body)
    assert job.wait() == status
    assert ended_for_last_rank(job)


@pytest.mark.parametrize("client, fields, status", [
    (Pmi1, {"exitcode": 7, "message": "called MPI_Abort(MPI_COMM_WORLD, 7) - giving up"}, 7),
    (Pmi2, {"exitcode": -1, "message": "giving up now"}, 255),
    (Slurm, {"isworld": "TRUE", "msg": "giving up; now"}, 1),
], ids=["mvapich", "mvapich-pmi2", "libpmi2"])
def test_abort_and_exit(launch, client, fields, status):
    def body(pmi):
        if pmi.takes_the_fault():
            pmi.write(pmi.encode("abort", **fields))
            os._exit(status)
        idle()

    job = speak(launch, client, body)
    assert job.wait() == status
    assert ended_for_last_rank(job)
    assert job.messages("giving up")


@both_versions
@pytest.mark.parametrize("others_wait", [True, False], ids=["in-barrier", "busy"])
@pytest.mark.parametrize("code, status", [(3, 3), (0, 1)])
def test_exit_without_finalize(launch, client, others_wait, code, status):
    def body(pmi):
        if pmi.takes_the_fault():
            os._exit(code)
        if others_wait:
            enter_doomed_barrier(pmi)
        idle()

    job = speak(launch, client, body)
    assert job.wait() == status
    assert ended_for_last_rank(job)


@pytest.mark.parametrize("speaks", [False, True], ids=["before-init", "after-finalize"])
@pytest.mark.parametrize("order", ["exit-first", "barrier-first"])
@pytest.mark.parametrize("code, status", [(3, 3), (0, 1)])
def test_exit_outside_mpi_while_others_need_the_rank(launch, speaks, order, code, status):
    def program(rank):
        pmi = connect(Pmi1)
        if speaks or not pmi.last:
            pmi.start()
        if pmi.takes_the_fault():
            if speaks:
                pmi.do("finalize")
            record("leaver")
            os._exit(code)
        if order == "exit-first":
            gate()
        enter_doomed_barrier(pmi)

    job = launch.py(4, program)
    assert job.until(lambda: job.recorded("leaver") and not job.recorded("leaver")[0].now())
    assert job.release().wait() == status
    assert ended_for_last_rank(job)


def test_a_later_job_does_not_hide_a_rank_that_never_initialised(mpiexec):
    """On one node, some libraries wait for such a rank in shared memory, and make no barrier."""
    def program(rank):
        if rank == 1:
            gate("initialised")
            record("leaver")
            return
        pmi = connect(Pmi1)
        pmi.start()
        save("initialised")
        gate()
        pmi.spawn([(1, ["true"], {})], port=False)
        idle()

    job = mpiexec.py(2, program)
    assert job.until(lambda: job.recorded("leaver") and not job.recorded("leaver")[0].now())
    assert job.release().wait() == 1
    assert job.messages("rank 1 on .* wait for it")


def test_a_failure_after_finalize_lets_the_others_finish(launch):
    def body(pmi):
        pmi.barrier()
        if pmi.last:
            pmi.do("finalize")
            os._exit(6)
        gate()

    job = speak(launch, Pmi1, body)
    assert job.until(lambda: job.messages("rank 3 on "))
    assert job.release().wait() == 6
    assert job.count("finished.rank.*") == 3


def test_a_group_barrier_that_lacks_a_member_ends_the_job(launch):
    def body(pmi):
        if not pmi.takes_the_fault():
            if pmi.rank == 0:
                pmi.do("barrier_in", group="0,3:1")
            idle()

    job = speak(launch, Pmi1, body)
    assert job.wait() == 1
    assert ended_for_last_rank(job)


def test_a_group_barrier_does_not_need_outsiders(launch):
    def body(pmi):
        if pmi.rank < 2:
            gate()
            assert pmi.do("barrier_in", group="0,1:1")["tag"] == "1"

    job = speak(launch, Pmi1, body)
    assert job.until(lambda: job.count("finished.rank.*") == 2)
    assert job.release().wait() == 0


@both_versions
def test_survivors_are_told_of_each_death(launch, client):
    def body(pmi):
        signal.signal(signal.SIGUSR1, lambda *_: None)  # as MPI_Init does
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        pmi.barrier()
        if pmi.rank == 3:
            os.kill(os.getpid(), signal.SIGKILL)
        assert next_notice(pmi) == ["3"]
        save(f"told.{pmi.rank}")
        if pmi.rank == 1:
            gate("told.0")
            gate("told.2")
            os._exit(9)
        assert next_notice(pmi) == ["1", "3"]

    job = speak(launch, client, body, options=["-disable-auto-cleanup"])
    assert job.wait() == 128 + signal.SIGKILL
    assert job.count("finished.rank.*") == 2
