"""Every chapter of tests/mpi, on each transport and every ABI."""

import pytest

from harness.case_sources import SOURCES, all_cases
from harness.launcher import SUITE

# test_runtime_device.py runs the one that needs a CUDA driver.
CHAPTERS = sorted({path.name for path in SOURCES.iterdir() if path.is_dir()} - {"device"})
JOBS = [
    (1, "shm", "standard"),
    (2, "shm", "standard"),
    (2, "tcp", "mpich"),
    (3, "shm", "mpich"),
    (3, "tcp", "standard"),
    (3, "ofi", "standard"),
    (5, "shm", "ompi"),
    (5, "mixed", "standard"),
]


@pytest.mark.parametrize("size, layout, abi", JOBS)
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_chapter(cases, chapter, size, layout, abi):
    cases.check(size, chapter, layout=layout, abi=abi)


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_chapter_with_the_locks_on(cases, chapter):
    cases.check(4, chapter, layout="mixed", env={"VOLLEY_TEST_THREADS": "1"})


def test_no_case_is_left_out():
    """One that the jobs above cannot run must be named by another test, or by its parent case."""
    users = "".join(path.read_text() for path in [*SUITE.glob("*.py"), *SOURCES.rglob("*.c")])
    jobs = [(size, abi, False) for size, _, abi in JOBS] + [(4, "standard", True)]

    def is_run(case):
        in_a_chapter = case.is_chosen_by(CHAPTERS) and any(case.can_run(*job) for job in jobs)
        return in_a_chapter or f'"{case.name}"' in users or f'"{case.path.stem}"' in users

    assert [case.name for case in all_cases() if not is_run(case)] == []
