"""Every chapter of tests/mpi, on both transports and both ABIs."""

import pytest

from harness.launcher import SUITE

CHAPTERS = sorted(path.name for path in (SUITE.parent / "mpi").iterdir() if path.is_dir())
JOBS = [
    (1, "shm", "standard"),
    (2, "shm", "standard"),
    (2, "tcp", "mpich"),
    (3, "shm", "mpich"),
    (3, "tcp", "standard"),
    (5, "shm", "standard"),
    (5, "mixed", "standard"),
]


@pytest.mark.parametrize("size, layout, abi", JOBS)
@pytest.mark.parametrize("chapter", CHAPTERS)
def test_chapter(cases, chapter, size, layout, abi):
    cases.check(size, chapter, layout=layout, abi=abi)


@pytest.mark.parametrize("chapter", CHAPTERS)
def test_chapter_with_the_locks_on(cases, chapter):
    cases.check(4, chapter, layout="mixed", env={"VOLLEY_TEST_THREADS": "1"})
