"""What Slurm sends to a job reaches each rank once, and the rank has time to act on it."""

import signal
import time

import pytest

from harness.scenes import bash, listeners, senders, signal_name
from harness.waiting import allow_for_mistakes

SIZE = 4
USUAL_GRACE = 10  # seconds


@pytest.fixture
def allocation(allocate):
    return allocate("-N2", "--ntasks-per-node=2")


def final_senders(job):
    """For each rank, once all have caught the signal: the programs that it came from."""
    assert job.until(lambda: all(senders(job)))
    allow_for_mistakes()
    return senders(job)


def assert_caught_once(job):
    caught = final_senders(job)
    assert list(map(len, caught)) == [1] * SIZE, caught


def assert_checkpoint_is_finished(job):
    assert job.release().wait() == 128 + signal.SIGTERM
    assert job.count("done.*") == SIZE
    assert job.survivors() == []


def scancel(site, *options):
    site.run_as("login", "scancel", *options, site.cluster.job_id(), check=True)


def test_scancel(allocation):
    job = listeners(allocation, signal.SIGTERM)
    scancel(allocation)
    assert_caught_once(job)
    assert_checkpoint_is_finished(job)


def test_scancel_loses_no_unfinished_line(allocation):
    job = allocation.sh(SIZE, "head -c 4096 /dev/zero; record rank; idle").ready()
    scancel(allocation)
    job.wait()
    assert job.out.count("\0") == SIZE * 4096


def test_scancel_with_a_signal(allocation):
    job = listeners(allocation, signal.SIGUSR1)
    scancel(allocation, "--signal=USR1")
    assert_caught_once(job)
    assert job.release().wait() == 0
    assert job.count("done.*") == SIZE


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGHUP], ids=signal_name)
def test_scancel_with_a_signal_that_ends_the_job(allocation, number):
    job = listeners(allocation, number)
    scancel(allocation, f"--signal={number.value}")
    assert_caught_once(job)
    assert job.release().wait() == 128 + number
    assert job.count("done.*") == SIZE


def test_a_signal_that_reaches_mpiexec_after_the_ranks(site):
    job = listeners(site.salloc("-N2", "--ntasks-per-node=2"), signal.SIGUSR1)
    [mpiexec] = site.cluster.find(None, "mpiexec")
    scancel(site, "--signal=USR1")
    assert job.until(lambda: all(senders(job)))
    mpiexec.signal(signal.SIGUSR1)
    assert_caught_once(job)
    assert job.release().wait() == 0


def test_a_signal_for_the_batch_script_and_its_steps(site):
    job = listeners(site.sbatch("-N2", "--ntasks-per-node=2"), signal.SIGUSR1)
    scancel(site, "--full", "--signal=USR1")
    assert_caught_once(job)
    assert job.release().wait() == 0


def test_scancel_reaches_ranks_behind_ssh(site):
    """Slurm signals the ssh client too, which must live to pass the signal on."""
    site.sbatch("-N2", "--ntasks-per-node=2")
    job = listeners(site, signal.SIGTERM, options=["-launcher", "ssh"])
    scancel(site)
    assert final_senders(job) == [["slurmstepd"]] * 2 + [["hydra_proxy"]] * 2
    assert_checkpoint_is_finished(job)


@pytest.mark.parametrize("number", [signal.SIGUSR1, signal.SIGTERM], ids=signal_name)
def test_a_signal_for_mpiexec_alone_reaches_the_ranks_beside_it(site, number):
    site.sbatch("-N2", "--ntasks-per-node=2")
    job = listeners(site, number, options=["-launcher", "ssh"])
    site.signal_mpiexec(number)
    assert final_senders(job) == [["hydra_proxy"]] * SIZE
    assert job.release().wait() == (0 if number == signal.SIGUSR1 else 128 + number)


def test_the_time_limit(site):
    job = listeners(site.sbatch("-N2", "--ntasks-per-node=2", "--time=5"), signal.SIGTERM)
    # Slurm looks at the limits every 30 s.
    site.cluster.ask("login", "scontrol", "update", f"JobId={site.cluster.job_id()}",
                     "EndTime=now+2")
    # Here Slurm itself signals twice, as it does to the tasks of a plain srun.
    assert list(map(set, final_senders(job))) == [{"slurmstepd"}] * SIZE
    assert_checkpoint_is_finished(job)


def test_sigterm_leaves_the_clock_to_slurm(site):
    job = listeners(site.salloc("-N2", "--ntasks-per-node=2"), signal.SIGTERM)
    site.signal_mpiexec(signal.SIGTERM)
    assert_caught_once(job)
    time.sleep(USUAL_GRACE)
    assert_checkpoint_is_finished(job)


def test_a_grace_that_is_given_holds(site):
    job = listeners(site.salloc("-N2"), signal.SIGTERM, options=["--grace", "0.5"])
    site.signal_mpiexec(signal.SIGTERM)
    assert job.wait() == 128 + signal.SIGTERM
    assert job.count("done.*") == 0
    assert job.survivors() == []


def test_a_killed_mpiexec_leaves_nothing_in_an_allocation_that_lasts(site):
    stay = bash('"$@"; exec tail -f /dev/null')
    job = site.salloc("-N2").sh(SIZE, "sleep 400 & record rank; idle", caller=stay).ready()
    site.signal_mpiexec(signal.SIGKILL)
    assert job.until(lambda: {process.name for process in job.alive()} == {"salloc", "tail"})
    assert job.until(lambda: site.cluster.nodes_with_steps() == [])
    site.cluster.find("login", "tail")[0].signal(signal.SIGTERM)
    assert job.survivors() == []
