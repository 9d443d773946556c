"""The environment of ranks, and the options that shape it."""

import resource

import pytest

from harness.fake_ssh import fake_ssh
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


@pytest.mark.parametrize("options, variables, name, values", [
    ("", {}, "PMI_LOCAL_RANK", "0 1 0"),
    ("", {}, "PALS_LOCAL_RANKID", "0 1 0"),
    ("", {}, "OMPI_COMM_WORLD_LOCAL_RANK", "0 1 0"),
    ("", {"OMPI_COMM_WORLD_SIZE": "9"}, "OMPI_COMM_WORLD_SIZE", "unset unset unset"),
    ("--ompi-env", {}, "OMPI_COMM_WORLD_SIZE", "3 3 3"),
    ("--ompi-env", {}, "OMPI_COMM_WORLD_RANK", "0 1 2"),
    ("--ompi-env", {}, "OMPI_COMM_WORLD_LOCAL_SIZE", "2 2 1"),
    ("-disable-hostname-propagation", {}, "PMI_HOSTNAME", "unset unset unset"),
    ("-disable-hostname-propagation -enable-hostname-propagation", {}, "PMI_HOSTNAME", "a a b"),
    ("", {"HYDRA_HOSTNAME_PROPAGATION": "0"}, "PMI_HOSTNAME", "unset unset unset"),
    ("", {"HYDRA_HOSTNAME_PROPAGATION": "1"}, "PMI_HOSTNAME", "a a b"),
    ("-genvnone --mca btl ^openib", {}, "OMPI_MCA_btl", "^openib ^openib ^openib"),
    ("-iface lo", {}, "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE", "lo lo lo"),
    ("", {"HYDRA_IFACE": "lo"}, "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE", "lo lo lo"),
    ("", {"I_MPI_HYDRA_IFACE": "lo"}, "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE", "lo lo lo"),
    ("", {"HYDRA_ENV": "none", "ONE": "1"}, "ONE", "unset unset unset"),
    ("", {"HYDRA_ENV": "all", "ONE": "1"}, "ONE", "1 1 1"),
    ("-genvall", {"HYDRA_ENV": "none", "ONE": "1"}, "ONE", "1 1 1"),
])
def test_the_variables_of_other_launchers(fake_nodes, options, variables, name, values):
    job = fake_nodes.start("-hosts", "a:2,b", *options.split(),
                           "sh", "-c", f'echo "$PMI_RANK ${{{name}-unset}}"', env=variables)
    assert job.wait() == 0
    assert job.by_rank() == values.split()


def test_a_program_linked_with_open_mpi_gets_its_variables(mpiexec, compiled):
    job = mpiexec.run(2, compiled("ompi4", "variable"), "OMPI_COMM_WORLD_RANK")
    assert job.wait() == 0
    assert job.lines() == ["0", "1"]


@pytest.mark.parametrize("options, limits", [("", "2048 100"), ("--rlimits NONE", "2048 100"),
                                             ("--rlimits stack", "4096 100"),
                                             ("--rlimits ALL", "4096 200")])
def test_resource_limits_travel_on_request(mpiexec, home, options, limits):
    def set_limits():
        for name, soft in (resource.RLIMIT_STACK, 4 << 20), (resource.RLIMIT_NOFILE, 200):
            resource.setrlimit(name, (soft, resource.getrlimit(name)[1]))

    ssh = fake_ssh(home, "ulimit -S -s 2048 -n 100; proxy")
    job = mpiexec.sh(1, "echo $(ulimit -s) $(ulimit -n)", prepare=set_limits,
                     options=[*ssh, "-hosts", "a", *options.split()])
    assert job.wait() == 0
    assert job.lines() == [limits]
