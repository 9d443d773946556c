"""The command line beats the environment, which beats the user's file of defaults."""

import re
import shlex

import pytest

from harness.fake_ssh import destinations, fake_ssh
from harness.launcher import write_program
from harness.scenes import WHERE

SLURM_JOB = {"SLURM_JOB_ID": "1", "SLURM_JOB_NODELIST": "s[1-2]", "SLURM_TASKS_PER_NODE": "1(x2)"}

# Stands in for any command that starts a proxy. It only says how it was called.
TELLTALE = """#!/bin/sh
echo "${0##*/} $*" >"${0%/*}/../called"
exit 255
"""


def variables(text):
    return dict(word.split("=", 1) for word in shlex.split(text))


@pytest.mark.parametrize("defaults, settings, options, hosts", [
    ("", "HYDRA_HOST_FILE=ab", "", "a b"),
    ("", "I_MPI_HYDRA_HOST_FILE=ab", "", "a b"),
    ("", "I_MPI_HYDRA_HOST_FILE=ab HYDRA_HOST_FILE=cd", "", "c d"),
    ("", "HYDRA_HOST_FILE=ab", "-f cd", "c d"),
    ("", "HYDRA_HOST_FILE=absent", "-hosts x", "x"),
    ("", "I_MPI_PERHOST=2", "-f ab", "a a b b"),
    ("", "PALS_PPN=2", "-f ab", "a a b b"),
    ("", "PALS_PPN=2", "-f ab -ppn 1", "a b"),
    ("", "PALS_NRANKS=3", "-f ab", "a b a"),
    ("", "PALS_NRANKS=3", "-f ab -n 1", "a"),
    ("", "PALS_NRANKS= MPIEXEC_TIMEOUT=-1", "-f ab", "a b"),
    ("-f ab\n-ppn 2\n", "", "", "a a b b"),
    ("-f ab -ppn 2", "PALS_PPN=1", "", "a b"),
    ("-f ab", "HYDRA_HOST_FILE=cd", "", "c d"),
    ("-f absent", "", "-hosts x", "x"),
    ("-hosts x", "", "", "x"),
    ("-hosts x", "HYDRA_HOST_FILE=cd", "", "c d"),
    ("-hosts x -n 3", "", "-f ab -n 2", "a b"),
    ("-hosts x -n 3", "HYDRA_CONFIG_FILE=other", "", "y"),
])
def test_hosts_and_counts(fake_nodes, home, defaults, settings, options, hosts):
    files = {".mpiexec.hydra.conf": defaults, "other": "-hosts y", "ab": "a\nb\n", "cd": "c\nd\n"}
    for name, text in files.items():
        (home / name).write_text(text)
    job = fake_nodes.start(*options.split(), *WHERE, cwd=home,
                           env={"HOME": str(home), **variables(settings)})
    assert job.wait() == 0
    assert job.by_rank() == hosts.split()


def test_a_program_without_hosts_of_its_own_gets_the_default_ones(fake_nodes, home):
    (home / "machines").write_text("c\n")
    job = fake_nodes.start("-host", "a", *WHERE, ":", "-host", "b", *WHERE, ":", *WHERE,
                           env={"HYDRA_HOST_FILE": str(home / "machines")})
    assert job.wait() == 0
    assert job.by_rank() == ["a", "b", "c"]


@pytest.mark.parametrize("settings, options, begins", [
    ("", "", "ssh -x "),
    ("", "-enable-x", "ssh -X -T "),
    ("", "-enable-x -disable-x", "ssh -x "),
    ("", "-bootstrap rsh", "rsh s1 "),
    ("", "-bootstrap-exec other -bootstrap-exec-args '-p 22'", "other -p 22 -x "),
    ("", "--mca plm_rsh_args '-p 22'", "ssh -p 22 -x "),
    ("", "--mca plm_rsh_agent 'ssh -q : rsh' --mca plm_rsh_args -4", "ssh -q -4 -x "),
    ("", "--mca plm_rsh_agent other", "other s1 "),
    ("", "--mca orte_rsh_agent other", "other s1 "),
    ("OMPI_MCA_plm_rsh_agent=other", "", "other s1 "),
    ("OMPI_MCA_plm_rsh_agent=other", "-launcher-exec rsh", "rsh -x "),
    ("PRTE_MCA_plm_ssh_args='-p 22'", "", "ssh -p 22 -x "),
    ("HYDRA_LAUNCHER=rsh HYDRA_BOOTSTRAP=ssh", "", "rsh s1 "),
    ("HYDRA_BOOTSTRAP=rsh", "", "rsh s1 "),
    ("I_MPI_HYDRA_BOOTSTRAP=rsh", "", "rsh s1 "),
    ("HYDRA_LAUNCHER=rsh", "-launcher ssh", "ssh -x "),
    ("HYDRA_LAUNCHER_EXEC=other", "", "other -x "),
    ("HYDRA_BOOTSTRAP_EXEC=other", "", "other -x "),
    ("I_MPI_HYDRA_BOOTSTRAP_EXEC=other", "", "other -x "),
    ("HYDRA_LAUNCHER_EXTRA_ARGS='-p 1'", "", "ssh -p 1 -x "),
    ("HYDRA_LAUNCHER_EXTRA_ARGS='-p 1'", "-launcher-exec-args '-p 2'", "ssh -p 2 -x "),
    ("HYDRA_LAUNCHER_EXTRA_ARGS='-q --external-launcher'", "", "ssh -q -x "),
    ("I_MPI_HYDRA_BOOTSTRAP_EXEC_EXTRA_ARGS=-q HYDRA_LAUNCHER_EXTRA_ARGS=--external-launcher", "",
     "ssh -q -x "),
])
def test_how_a_host_is_reached(mpiexec, home, settings, options, begins):
    for name in "ssh", "rsh", "other":
        write_program(home / "guard" / name, TELLTALE)
    job = mpiexec.start("-hosts", "s1", *shlex.split(options), "true", env=variables(settings))
    assert job.wait() == 1
    assert (home / "called").read_text().startswith(begins)


def test_options_for_ssh_never_reach_srun(mpiexec, home):
    write_program(home / "guard/srun", TELLTALE)
    job = mpiexec.start("-iface", "lo", "--no-munge", "--mca", "plm_rsh_args", "-p 2222", "true",
                        env=SLURM_JOB)
    assert job.wait() == 1
    called = (home / "called").read_text().split()
    assert called[0] == "srun"
    assert "-p" not in called


@pytest.mark.parametrize("settings, command, word", [
    ("OMPI_MCA_plm_rsh_agent=other OMPI_MCA_plm_slurm_args=--mine", "srun", "--mine"),
    ("OMPI_MCA_plm_rsh_agent='other -q' OMPI_MCA_plm=rsh", "other", "-q"),
    ("OMPI_MCA_plm=^slurm OMPI_MCA_plm_slurm_args=--mine", "ssh", "-x"),
])
def test_open_mpis_launcher_in_an_allocation(mpiexec, home, settings, command, word):
    for name in "srun", "ssh", "other":
        write_program(home / "guard" / name, TELLTALE)
    job = mpiexec.start("-iface", "lo", "--no-munge", "-n", 1, "true",
                        env={**SLURM_JOB, **variables(settings)})
    assert job.wait() == 1
    called = (home / "called").read_text().split()
    assert called[0] == command
    assert word in called
    assert command == "srun" or "--mine" not in called


@pytest.mark.parametrize("choice, is_found", [("absent,127.0.0.0/8", True), ("absent,lo", True),
                                              ("absent,127.0.0.2/32", False)])
def test_open_mpis_choice_of_interfaces(mpiexec, home, choice, is_found):
    write_program(home / "guard/srun", TELLTALE)
    job = mpiexec.start("--no-munge", "--mca", "oob_tcp_if_include", choice, "true", env=SLURM_JOB)
    assert job.wait() == 1
    if is_found:
        assert re.search(r" \d+,127\.0\.0\.1\b", (home / "called").read_text())
    else:
        assert job.messages("no network interface")


def test_hydra_rmk(mpiexec, home):
    (home / "nodes").write_text("p1\np2\n")
    env = {**SLURM_JOB, "PBS_NODEFILE": str(home / "nodes"), "HYDRA_RMK": "pbs"}
    assert mpiexec.start(*fake_ssh(home), "true", env=env).wait() == 0
    assert destinations(home) == ["p1", "p2"]


@pytest.mark.parametrize("value, said", [("1", 1), ("0", 0)])
def test_hydra_debug(mpiexec, value, said):
    job = mpiexec.start("true", env={"HYDRA_DEBUG": value})
    assert job.wait() == 0
    assert len(job.messages("starting job")) == said


@pytest.mark.parametrize("name", """
    MPIEXEC_TIMEOUT MPIEXEC_PORT_RANGE MPICH_PORT_RANGE MPIR_CVAR_PORT_RANGE
    MPIR_CVAR_CH3_PORT_RANGE HYDRA_LAUNCHER HYDRA_ENV HYDRA_BINDING HYDRA_MAPPING HYDRA_MEMBIND
    I_MPI_PERHOST I_MPI_PIN_DOMAIN I_MPI_PIN_PROCESSOR_LIST PALS_NRANKS PALS_DEPTH PALS_CPU_BIND
""".split())
def test_a_bad_variable_is_named(mpiexec, name):
    job = mpiexec.start("true", env={name: "nonsense"})
    assert job.wait() == 2
    assert job.messages(f"{name}: .*nonsense")
