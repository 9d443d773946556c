"""How the command line is read, and what a mistake in it gets."""

import re

import pytest

from harness.launcher import rank_numbers

OPTIONS = """
    n np hosts host hostlist f hostfile machinefile ppn wdir path env genv x envlist genvlist
    envnone genvnone envall genvall l launcher launcher-exec fanout timeout grace launch-timeout
    abort-on-failure disable-auto-cleanup pmi-port memory-alloc-kinds help version
    bind-to map-by membind depth cpu-bind rankfile gpus-per-proc report-bindings dry-run
    pset pmix-library pmix-eager
""".split()


def options_missing_from(text):
    return [name for name in OPTIONS if not re.search(rf"-{name}(?![\w-])", text)]


@pytest.mark.parametrize("spelling", ["-n 3", "-np 3", "--n 3", "--np=3", "-n=3", "-NP 3"])
def test_spellings(mpiexec, spelling):
    job = mpiexec.start(*spelling.split(), "printenv", "PMI_RANK")
    assert job.wait() == 0
    assert job.lines() == rank_numbers(3)


def test_only_the_name_of_an_option_ignores_case(mpiexec):
    job = mpiexec.start("--GEnv", "Name", "Value", "-Launcher=fork", "printenv", "Name")
    assert job.wait() == 0
    assert job.out == "Value\n"


def test_help_lists_every_option(mpiexec):
    job = mpiexec.start("--help")
    assert job.wait() == 0
    assert options_missing_from(job.out) == []
    assert job.err == ""


def test_the_man_page_lists_every_option(prefix):
    page = (prefix / "share/man/man1/mpiexec.1").read_text()
    assert options_missing_from(re.sub(r"\\f[BIRP]|\\", "", page)) == []


def test_version(mpiexec):
    job = mpiexec.start("--version")
    assert job.wait() == 0
    assert re.search(r"Volley.* \d+\.\d+", job.out)
    # Horovod picks its flags by these words.
    assert re.search("HYDRA|MPICH", job.out)
    assert not re.search("Open MPI|OpenRTE", job.out)


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_text_that_cannot_be_written_is_a_failure(mpiexec, streams, option):
    assert mpiexec.start(option, stdout=streams.open("/dev/full", "wb")).wait() != 0


@pytest.mark.parametrize("line, named", [
    ("", "program"),
    ("-n 2", "program"),
    ("-n 1 echo :", "program"),
    (": echo", "program"),
    ("-n", "-n"),
    ("-genv NAME", "-genv"),
    ("--no-such-option echo", "no-such-option"),
    ("-hostfil x echo", "-hostfile"),
    ("-n two echo", "two"),
    ("-n 2x echo", "2x"),
    ("-n -1 echo", "-1"),
    ("-n= echo", "-n"),
    ("-n 99999999999999999999 echo", "99999999999999999999"),
    ("-n 2147483647 echo : -n 2147483647 echo", "2147483647|ranks"),
    ("-ppn 0 echo", "ppn"),
    ("--fanout 0 echo", "fanout"),
    ("--timeout soon echo", "soon"),
    ("--timeout nan echo", "nan"),
    ("--grace -1 echo", "grace"),
    ("--launch-timeout x echo", "launch-timeout"),
    ("-launcher telepathy echo", "telepathy"),
    ("-l=yes echo", "-l"),
    ("-genv =value echo", "genv"),
    ("-hosts= echo", "host"),
    ("-hosts a:two echo", "two"),
    ("-hosts a:0 echo", "host|slot"),
    ("-hosts n[3-1] echo", "3-1"),
    ("-hosts n[1-3 echo", "1-3"),
    ("-hosts n[1-99999999999] echo", "99999999999"),
    ("-hosts -oProxyCommand=true echo", "ProxyCommand"),
    ("-pmi_args", "pmi_args"),
])
def test_a_usage_error_is_one_line_and_status_2(fake_nodes, line, named):
    job = fake_nodes.start(*line.split())
    assert job.wait() == 2
    assert job.err.splitlines() == job.messages(named)
    assert len(job.messages()) == 1
    assert job.out == ""


def test_a_bad_timeout_variable_is_a_usage_error(mpiexec):
    job = mpiexec.start("true", env={"MPIEXEC_TIMEOUT": "soon"})
    assert job.wait() == 2
    assert job.messages("MPIEXEC_TIMEOUT")


def test_h_with_a_host_is_not_taken_for_a_request_for_help(mpiexec):
    job = mpiexec.start("-h", "node1", "echo", "ran")
    assert job.wait() == 2
    assert job.messages("-h")
    assert job.out == ""
