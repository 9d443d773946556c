"""Jobs of the runtime that spawn, and that connect to each other. test_runtime_chapters.py runs the
rest of tests/mpi/dynamic."""

import resource

import pytest

from harness.case_sources import summary
from harness.cases import ABIS, THROUGH_PMIX, Cases
from harness.fake_ssh import fake_ssh
from harness.libraries import hydra
from harness.needs import heavy
from harness.runtime import preloading

LEAKY_PMIX = [*THROUGH_PMIX, "LSAN_OPTIONS=detect_leaks=0"]  # libpmix leaks
SPAWNS = ["parents_and_children_talk", "ranks_meet_the_children_of_one_of_them",
          "two_jobs_spawn_a_third"]


def succeeds(job):
    return job.wait(100) == 0 and job.err == ""


def port_of(server):
    assert server.until(lambda: server.out.endswith("\n"))
    return server.out.strip()


@pytest.fixture
def alone(mpiexec):
    """Starts a program with no launcher, and with none on its PATH."""
    def start(*command):
        return mpiexec.new_job().start(command, {**mpiexec.env, "PATH": "/usr/bin:/bin"})
    return start


@pytest.mark.parametrize("layout", ["shm", "mixed"])
@pytest.mark.parametrize("case", ["ranks_meet_the_children_of_one_of_them", "a_window_spans_jobs"])
def test_as_the_first_meeting_with_another_job(cases, case, layout):
    cases.check(3, case, layout=layout)


@pytest.mark.parametrize("key", ["host", "hosts", "hostfile", "add-host", "add-hostfile"])
def test_children_run_where_the_info_says(cases, home, key):
    (home / "hosts").write_text("far\n")
    value = home / "hosts" if key.endswith("hostfile") else "far"
    job = cases.bare(2, "spawn_with_info", f"{key}={value}", layout="tcp", options=["-usize", "9"])
    assert succeeds(job)
    assert job.by_rank() == ["far 9"] * 2


def children_with(cases, settings, through=()):
    """The words that each of four children prints."""
    job = cases.launcher.run(1, *through, cases.program(), "--bare", "spawn_with_settings",
                             settings, options=["-launcher", "fork", "-hosts", "a:3,b:3"])
    assert succeeds(job)
    return [line.split() for line in job.by_rank()]


@pytest.mark.parametrize("through", [[], LEAKY_PMIX], ids=["pmi", "pmix"])
def test_the_keys_for_the_environment_and_the_binding(cases, through):
    settings = ("env=A=1=1\nB=2;ompi_param=a=3;mpi_initial_errhandler=mpi_errors_return;"
                "bind_to=hwthread;add-host=c,d,e,f;ompi_preload_binary=false;soft=1:9;unknown=1")
    assert children_with(cases, settings, through) == [
        [host, "appnum=0", "cpus=1", "A=1=1", "B=2", "OMPI_MCA_a=3",
         "VOLLEY_INITIAL_ERRHANDLER=mpi_errors_return"] for host in "cdef"]


@pytest.mark.parametrize("settings, hosts", [
    ("appnum=7", "aabb"), ("map_by=node", "abab"), ("rank_by=node", "abab"),
    ("npernode=2;host=c,d", "ccdd"), ("PMIX_PPR=2:node;host=c,d", "ccdd"),
    ("pernode=true;host=c:2,d:2,e,f", "cdef"),
])
def test_the_keys_for_places_and_numbers(cases, settings, hosts):
    children = children_with(cases, settings)
    assert "".join(words[0] for words in children) == hosts
    assert children[0][1] == ("appnum=7" if "appnum" in settings else "appnum=0")


@pytest.mark.parametrize("setting, reason", [
    ("host=localhost,near,far", "cannot start on far"),
    ("arch=vax", "info key arch=vax"), ("ompi_stdin_target=0", "info key ompi_stdin_target"),
    ("soft=1,2", "info key soft"), ("bind_to=nothing", "info key bind_to"),
    ("ppr=1:socket", "info key ppr"), ("npernode=1", "do not fit"),
])
def test_a_spawn_fails_with_its_reason_and_the_run_goes_on(cases, home, setting, reason):
    job = cases.bare(2, "a_spawn_can_follow_one_that_failed", setting,
                     options=fake_ssh(home, "[ $destination = near ] && proxy; exit 255"))
    assert succeeds(job)
    assert reason in job.out
    assert job.survivors() == []


def test_a_key_that_another_launcher_lacks_is_refused(cases, mpiexec):
    mpiexec.command = [hydra("hydra5")]
    job = mpiexec.run(1, cases.program(), "--bare", "a_spawn_can_follow_one_that_failed", "env=A=1")
    assert job.wait() == 0
    assert "info key env" in job.out


@pytest.mark.parametrize("options", [[], ["-pmi-port"]], ids=["socket", "port"])
def test_a_long_series_of_spawns_keeps_no_descriptors(cases, options):
    def few_descriptors():
        resource.setrlimit(resource.RLIMIT_NOFILE, (72, 72))

    assert succeeds(cases.bare(2, "long_series_of_spawns", options=options,
                               prepare=few_descriptors))


@pytest.mark.parametrize("how", ["free", "disconnect"])
def test_finalize_holds_only_connected_jobs(cases, how):
    assert succeeds(cases.bare(1, "only_connected_children_are_held", how))


@pytest.mark.parametrize("abi", ABIS)
def test_join(cases, abi):
    assert succeeds(cases.bare(1, "jobs_join_over_a_socket", abi=abi))


def test_threads_accept_at_once(cases):
    assert succeeds(cases.bare(2, "threads_accept_on_their_own_ports",
                               env={"VOLLEY_TEST_THREADS": "1"}))


@pytest.mark.parametrize("layout, abi", [("shm", "standard"), ("mixed", "mpich")])
def test_jobs_of_two_mpiexecs_connect(cases, layout, abi):
    server = cases.bare(3, "server", layout=layout)
    port = port_of(server)
    assert succeeds(cases.bare(2, "client", port, abi=abi))
    assert succeeds(server)
    assert succeeds(cases.bare(2, "client_that_is_refused", port, abi=abi))


def test_the_death_of_a_client_is_an_error_to_the_server(cases):
    server = cases.bare(3, "server", "orphan")
    assert cases.bare(1, "client_that_dies", port_of(server)).wait() == 137
    assert succeeds(server)


def test_two_singletons_connect(cases, alone):
    server = alone(cases.program(), "--bare", "server")
    assert succeeds(alone(cases.program(), "--bare", "client", port_of(server)))
    assert succeeds(server)


@pytest.mark.parametrize("abi", ["standard", "mpich"])
def test_a_singleton_starts_our_mpiexec_and_leaves_nothing(cases, alone, abi):
    job = alone(cases.program(abi), "dynamic")
    assert succeeds(job)
    assert job.out == summary(1, "dynamic", abi=abi)
    assert not job.alive()


def test_children_of_an_embedded_program_get_the_runtime(launch, prefix, compiled):
    job = launch.run(2, compiled("mpich5", "dynamic"), "spawn",
                     options=["--embedded-mpi", *preloading(prefix)])
    assert succeeds(job)
    assert [line.split()[:2] for line in job.by_rank()] == [["2", "5"]] * 2 + [["3", "5"]] * 3


def test_spawn_and_names_through_pmix(cases, mpiexec):
    job = mpiexec.run(2, *LEAKY_PMIX, cases.program(), *SPAWNS, "names_are_published_once")
    assert succeeds(job)


@pytest.mark.parametrize("through", [[], LEAKY_PMIX], ids=["pmi", "pmix"])
def test_sessions_have_the_launchers_process_sets(cases, launch, through):
    program = [*through, cases.program(), "--bare", "print_process_sets"]
    job = launch.start("-n", 2, "--pset", "ends", "--pset", "sea: 100%", *program, ":",
                       "-n", 1, *program, ":",
                       "-n", 1, "--pset", "ends", "--pset", "ends", *program)
    assert succeeds(job)
    assert job.lines() == ["ends 0 1 3", "sea: 100% 0 1"]


@pytest.mark.parametrize("launcher", ["hydra4", "hydra5"])
def test_spawn_and_names_under_hydra(cases, mpiexec, launcher):
    mpiexec.command = [hydra(launcher)]
    job = mpiexec.run(2, cases.program(), *SPAWNS, "names_are_published_once")
    assert job.wait(100) == 0
    assert job.out == "4 cases passed on 2 ranks\n"


@heavy
def test_jobs_spawn_and_connect_across_real_nodes(prefix, remote):
    def start(hosts, *arguments):
        return Cases(remote, prefix).bare(2, *arguments, options=["-hosts", hosts, "-usize", "9"])

    job = start("node1", "spawn_with_info", "hosts=node2,node3")
    assert job.wait(100) == 0
    assert job.by_rank() == ["node2 9", "node3 9"]
    server = start("node1,node2", "server")
    assert start("node3", "client", port_of(server)).wait(100) == 0
    assert server.wait() == 0
