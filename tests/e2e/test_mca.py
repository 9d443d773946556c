"""Open MPI's MCA parameters are obeyed or refused, however they are given."""

import shlex

import pytest

from harness.launcher import write_program
from harness.scenes import WHERE

OPEN_MPI = "--allow-run-as-root"


@pytest.fixture
def start(fake_nodes, home):
    """start(options, *program, files) runs among FILES, with an Open MPI of its own in site/."""
    def start(options, *program, files={}, env={}, **how):
        for name, text in {"ab": "a slots=1\nb slots=1\n", "cd": "c:1\nd:1\n", **files}.items():
            (home / name).parent.mkdir(parents=True, exist_ok=True)
            (home / name).write_text(text)
        (home / "site/bin").mkdir(parents=True, exist_ok=True)
        write_program(home / "site/bin/ompi_info")
        env = {"HOME": str(home), "PATH": f"{home}/site/bin:{fake_nodes.env['PATH']}", **env}
        return fake_nodes.start(*shlex.split(options), *program, cwd=home, env=env, **how)
    return start


USER_FILE = ".openmpi/mca-params.conf"
SITE_FILE = "site/etc/openmpi-mca-params.conf"
AB = "orte_default_hostfile = ab\n"
CD = "orte_default_hostfile = cd\n"


@pytest.mark.parametrize("options, env, files, hosts", [
    ("", {"OMPI_MCA_orte_default_hostfile": "ab"}, {}, "a b"),
    ("", {"PRTE_MCA_prte_default_hostfile": "ab"}, {}, "a b"),
    ("--dialect hydra", {"OMPI_MCA_orte_default_hostfile": "ab"}, {}, "a b"),
    ("-H x", {"OMPI_MCA_orte_default_hostfile": "ab"}, {}, "x"),
    ("", {"OMPI_MCA_orte_default_hostfile": "ab", "PBS_NODEFILE": "cd"}, {"cd": "c\n"}, "c"),
    ("--mca ras ^tm -n 1 -localhost x", {"PBS_NODEFILE": "cd"}, {}, "x"),
    ("--prtemca prte_default_hostfile ab", {"OMPI_MCA_orte_default_hostfile": "cd"}, {}, "a b"),
    ("-x OMPI_MCA_orte_default_dash_host=x:2", {}, {}, "x x"),
    (OPEN_MPI, {}, {SITE_FILE: AB}, "a b"),
    (OPEN_MPI, {}, {"site/etc/openmpi-default-hostfile": "x slots=2\n"}, "x x"),
    (f"{OPEN_MPI} -n 1 -localhost x", {}, {"site/etc/prte-default-hostfile": "# none\n"}, "x"),
    (OPEN_MPI, {}, {SITE_FILE: AB, USER_FILE: f"\ufeff# mine\r\n{CD.strip()} \r\n"}, "c d"),
    (OPEN_MPI, {"HYDRA_HOST_FILE": "cd"}, {SITE_FILE: AB}, "c d"),
    ("-rmk none", {"OMPI_MCA_orte_default_hostfile": "ab", "PBS_NODEFILE": "cd"}, {}, "a b"),
    ("-localhost x", {}, {USER_FILE: AB}, "x"),
    (f"{OPEN_MPI} --tune one", {}, {USER_FILE: AB, "one": "-mca orte_default_hostfile cd"}, "c d"),
    ("-am one,two", {}, {"one": AB, "two": CD}, "c d"),
    ("-am one", {"OMPI_MCA_orte_default_hostfile": "cd"}, {"one": AB}, "c d"),
    ("-f ab --mca rmaps_base_n_pernode 2", {}, {}, "a a b b"),
    ("-f ab -N 1 --mca rmaps_base_n_pernode 2", {}, {}, "a b"),
    ("-H a:2,b:2", {"OMPI_MCA_rmaps_base_mapping_policy": "node"}, {}, "a b a b"),
    ("-H a --mca ess_base_forward_signals sigusr2,15", {}, {}, "a"),
    ("-H a --mca oob_tcp_static_ipv4_ports 5000,6000-6100", {}, {}, "a"),
    ("-H a:2,b:2 --mca rmaps_base_bynode f", {}, {USER_FILE: "rmaps_base_bynode=1"}, "a a b b"),
])
def test_parameters_place_the_ranks(start, options, env, files, hosts):
    job = start(options, *WHERE, env=env, files=files)
    assert job.wait() == 0
    assert job.by_rank() == hosts.split()


@pytest.mark.parametrize("options, env, text, printed", [
    ("--tune file", {}, "-x A=1 -x B\n--mca btl 'self, tcp'", "1 outer self, tcp"),
    ("--tune file -x A=2", {}, "-x A=1", "2"),
    ("-am file", {}, "btl = self", "self"),
    ("-am file", {"OMPI_MCA_btl": "tcp"}, "btl = self", "tcp"),
    ("--mca mca_base_env_list 'A=1;B'", {}, "", "1 outer"),
])
def test_parameters_give_the_ranks_variables(start, options, env, text, printed):
    keep = "-x OMPI_MCA_btl" if env else ""
    job = start(f"-n 1 -genvnone {keep} {options}", "sh", "-c", "echo $A $B $OMPI_MCA_btl",
                env={"B": "outer", **env}, files={"file": text})
    assert job.wait() == 0
    assert job.lines() == [printed]


@pytest.mark.parametrize("options, env, files, named", [
    ("--mca orte_fork_agent gdb", {}, {}, "orte_fork_agent: .*before the program"),
    ("--mca ess_base_forward_signals SIGUSR1,SIGXCPU", {}, {}, "forward_signals: .*'SIGXCPU'"),
    ("", {"PRTE_MCA_ess_base_forward_signals": "none"}, {}, "forward_signals: .*'none'"),
    ("--mca rmaps_base_oversubscribe 0 -n 2 -H a", {}, {}, "may not oversubscribe"),
    ("--mca rmaps seq", {}, {}, "rmaps: .*'seq'"),
    ("", {"OMPI_MCA_orte_launch_agent": "mine"}, {}, "OMPI_MCA_orte_launch_agent: "),
    (OPEN_MPI, {}, {USER_FILE: "routed_radix = x"}, "routed_radix in .*mca-params.conf: 'x'"),
    (OPEN_MPI, {}, {SITE_FILE: "orte_allocation_required = 1"}, "only in a scheduler's allocation"),
    ("--tune absent", {}, {}, "cannot open .* absent"),
    ("--tune file", {}, {"file": "\n-n 2"}, "file:2: '-n' is neither"),
])
def test_a_parameter_that_cannot_be_obeyed_is_named(start, options, env, files, named):
    job = start(options, "true", env=env, files=files)
    assert job.wait() == 2
    assert len(job.messages(named)) == 1


def test_a_job_of_another_library_is_not_refused_for_a_parameter(start, stuck):
    job = start("--dry-run", stuck, env={"OMPI_MCA_orte_launch_agent": "mine"})
    assert job.wait() == 0


def test_a_file_of_options_with_a_parameter_may_be_a_pipe(start, streams):
    reader, writer = streams.pipe()
    writer.write(b"--mca rmaps_base_pernode 1 -H a:2 echo once")
    writer.close()
    job = start("-configfile /dev/stdin", stdin=reader)
    assert job.wait() == 0
    assert job.lines() == ["once"]
