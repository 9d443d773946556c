"""Datatypes and operations: the cases that need a job, a variable or a program of their own."""

import pytest

from harness.case_sources import summary


@pytest.mark.parametrize("limit", ["baseline", "avx2", "avx512"])
def test_each_set_of_instructions(cases, limit):
    cases.check(1, "operations", "strides", "external32",
                env={"MPIR_CVAR_VECTOR_INSTRUCTIONS": limit})


@pytest.mark.parametrize("name", ["threads_make_first_use_of_one_type",
                                  "nesting_does_not_use_the_stack"])
def test_bare(cases, name):
    job = cases.bare(1, name)
    assert job.wait(100) == 0
    assert job.err == ""


def test_what_the_rest_of_the_library_uses(cases):
    job = cases.launcher.run(1, cases.prefix / "tests/mpi/cases_internal", "internal_datatype")
    assert job.wait(100) == 0
    assert job.out == summary(1, "internal_datatype")
