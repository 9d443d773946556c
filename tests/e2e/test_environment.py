"""The environment of ranks, and the options that shape it."""

import pytest

from harness.processes import parse_environment
from harness.scenes import AWKWARD, LARGE

OUTER = {"ONE": "outer1", "TWO": "outer2", "THREE": "outer3"}
SHOW = ["/bin/sh", "-c", 'echo "$PMI_RANK ${ONE-unset} ${TWO-unset} ${THREE-unset}"']
AWKWARD_VARIABLES = {
    **{f"AWKWARD_{number}": value for number, value in enumerate(AWKWARD)},
    "BASH_FUNC_greet%%": "() {  echo \"it's $1\";\n return 0\n}",
}


def environments(launch, **how):
    job = launch.sh(2, "cat /proc/$$/environ >environment.$RANK", **how)
    assert job.wait() == 0
    return [parse_environment(job.read(f"environment.{rank}")) for rank in range(2)]


@pytest.mark.parametrize("variables", [AWKWARD_VARIABLES, {"ONE": LARGE, "TWO": LARGE[::-1]}],
                         ids=["awkward", "large"])
def test_variables_arrive_unchanged(launch, variables):
    for environment in environments(launch, env=variables):
        assert {name: environment.get(name) for name in variables} == variables


def test_what_every_rank_is_told(launch):
    for rank, environment in enumerate(environments(launch)):
        assert environment["PMI_RANK"] == str(rank)
        assert environment["PMI_SIZE"] == "2"
        assert environment["PMI_HOSTNAME"]
        assert environment["GFORTRAN_UNBUFFERED_PRECONNECTED"] == "y"


def test_an_outer_launchers_variables_are_removed(launch):
    stale = dict.fromkeys(["PMI_FD", "PMI_RANK", "PMI_SIZE", "PMI_PORT", "PMI_ID", "PMI_JOBID",
                           "PMI_SPAWNED", "PMIX_NAMESPACE", "PMIX_RANK", "MPI_LOCALRANKID"], "9999")
    for environment in environments(launch, env=stale):
        assert [name for name in stale if environment.get(name) == "9999"] == []


@pytest.mark.parametrize("options, seen", [
    ("", "outer1 outer2 outer3"),
    ("-env ONE a", "a outer2 outer3"),
    ("-env ONE=a=b", "a=b outer2 outer3"),
    ("-env ONE=", " outer2 outer3"),
    ("-genv ONE a -genv TWO=b", "a b outer3"),
    ("-genv ONE -n", "-n outer2 outer3"),
    ("-genv ONE a -genv ONE b", "b outer2 outer3"),
    ("-env ONE a -env ONE b", "b outer2 outer3"),
    ("-env ONE a -genv ONE b", "a outer2 outer3"),
    ("-x ONE=a -x TWO", "a outer2 outer3"),
    ("-genvnone", "unset unset unset"),
    ("-envnone", "unset unset unset"),
    ("-genvnone -x TWO -genv THREE c", "unset outer2 c"),
    ("-genvlist ONE,THREE", "outer1 unset outer3"),
    ("-envlist TWO", "unset outer2 unset"),
    ("-genvall", "outer1 outer2 outer3"),
    ("-genvnone -envall", "outer1 outer2 outer3"),
])
def test_options(launch, options, seen):
    job = launch.run(2, *SHOW, options=options.split(), env=OUTER)
    assert job.wait() == 0
    assert job.by_rank() == [seen] * 2


@pytest.mark.parametrize("options, first, second", [
    ("-env ONE a", "a outer2 outer3", "outer1 outer2 outer3"),
    ("-genv ONE a", "a outer2 outer3", "a outer2 outer3"),
    ("-x ONE=a", "a outer2 outer3", "a outer2 outer3"),
    ("-envnone", "unset unset unset", "outer1 outer2 outer3"),
    ("-genvlist ONE", "outer1 unset unset", "outer1 unset unset"),
])
def test_the_reach_of_options_in_the_first_segment(launch, options, first, second):
    job = launch.start(*options.split(), "-n", 1, *SHOW, ":", "-n", 1, *SHOW, env=OUTER)
    assert job.wait() == 0
    assert job.by_rank() == [first, second]


def test_genvnone_keeps_what_a_login_would_give(launch):
    for environment in environments(launch, options=["-genvnone"], env={"HOME": "/home/someone"}):
        assert environment["HOME"] == "/home/someone"
        assert environment["PATH"]
