"""The ranks of the runtime tell mpiexec whom they have lost, so that it blames no victim."""

import json

import pytest

from harness.cases import THROUGH_PMIX, spread

PMIX = [*THROUGH_PMIX, "LSAN_OPTIONS=detect_leaks=0"]
GIVE_UP = "the_victims_of_a_crash_give_up_at_once"


def wrapped(cases, afterwards, case, argument, layout="shm", through=(), options=()):
    """Runs four ranks. The wrapper of the one that crashes does AFTERWARDS once all the others have
    failed: by leaving their wrappers, or by the one abort."""
    script = f'''"$@"; status=$?
        [ $status = 139 ] || {{ touch failed.$PMI_RANK; exit $status; }}
        until [ -e failed.2 ] && [ -e failed.3 ]; do sleep 0.05; done; sleep 0.2; {afterwards}'''
    return cases.launcher.run(4, "sh", "-c", script, "sh", *through, cases.program(), "--bare",
                              case, argument, options=[*spread(layout, 4), *options])


@pytest.mark.parametrize("casualty", [0, 1])
def test_a_crash_inside_init(cases, casualty):
    job = cases.bare(4, "a_rank_crashes_inside_init", casualty)
    assert job.wait() == 139
    assert job.messages(f"^mpiexec: rank {casualty} on .* SIGSEGV .*; that ended 3 other ranks$")
    assert "at the same moment" not in job.err


@pytest.mark.parametrize("where, layout, through", [
    ("receive", "shm", []), ("receive", "tcp", []), ("receive", "mixed", PMIX),
    ("collective", "shm", PMIX), ("collective", "mixed", []),
    ("window", "shm", []), ("window", "tcp", []), ("file", "shm", []), ("file", "mixed", []),
    ("receive", "ofi", []), ("window", "ofi", []),
], ids=lambda value: value if isinstance(value, str) else "pmix" if value else "pmi")
def test_a_wrapper_that_outlives_its_program(cases, where, layout, through):
    job = wrapped(cases, "exit $status", GIVE_UP, where, layout, through, ["--report", "report"])
    assert job.wait() == 139
    assert job.messages("^mpiexec: rank 1 on .* status 139 .*; that ended 3 other ranks$")
    ranks = json.loads(job.read("report"))["ranks"]
    assert [rank["rank"] for rank in ranks if not rank["victim"]] == [1]


def test_a_wrapper_that_hides_the_status(cases):
    job = wrapped(cases, "exit 0", GIVE_UP, "receive")
    assert job.wait() == 1
    assert job.messages("^mpiexec: rank 1 on .* status 0 without calling MPI_Finalize")


def test_a_wrapper_that_never_exits(cases):
    job = wrapped(cases, "sleep 1000", GIVE_UP, "receive", options=["--grace", "0.5"])
    assert job.wait() == 1
    assert job.messages("^mpiexec: rank 1 on .* was lost .*; that ended 3 other ranks$")
    assert job.survivors() == []
