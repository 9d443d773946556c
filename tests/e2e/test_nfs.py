"""MPI-IO between real NFS clients."""

import pytest

from harness.case_sources import summary
from harness.nfs import on_mounts, run_in_guest

SHARING = ["consistency", "shared_writes_and_reads_take_each_place_once",
           "ordered_calls_go_by_rank", "exclusive_creation_succeeds_once",
           "a_size_is_set_and_space_only_grows", "small_runs_are_read_through_a_bounded_sieve",
           "gaps_keep_their_bytes"]
ATOMIC = ["an_atomic_write_waits_only_for_its_own_bytes"]
JOBS = {
    "nfs4": (["v4-a", "v4-b"], SHARING + ATOMIC),
    "nfs3-nolock": (["v3-a", "v3-b"], SHARING),
    "rank-0-on-the-server": (["server", "v4-b"], ["consistency", *ATOMIC]),
    "rank-1-on-the-server": (["v3-a", "server"], ["consistency"]),
}

pytestmark = [pytest.mark.xdist_group("nfs"), pytest.mark.timeout(600)]


@pytest.fixture(scope="module")
def results(prefix):
    def command(mounts, arguments):
        program = ["env", "TMPDIR=.", prefix / "tests/mpi/cases", *arguments]
        return [prefix / "bin/mpiexec", "--timeout", 200, *on_mounts(mounts, *program)]

    commands = {name: command(*job) for name, job in JOBS.items()}
    commands["no-locks"] = command(["v3-a", "v3-b"],
                                   ["--bare", "atomic_mode_is_refused_without_shared_locks"])
    return run_in_guest(commands, seconds=560)


@pytest.mark.parametrize("job", JOBS)
def test_nodes_see_one_file(results, job):
    assert results[job] == (0, summary(2, *JOBS[job][1]))


def test_atomic_mode_is_refused_on_a_mount_without_locks(results):
    assert results["no-locks"] == (0, "")
