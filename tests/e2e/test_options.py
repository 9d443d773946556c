"""How the command line is read, and what a mistake in it gets."""

import re

import pytest

from harness.launcher import rank_numbers
from harness.runtime import ask

MAIN_OPTIONS = """
    n np hosts host hostlist f hostfile machinefile ppn wdir path env genv x envlist genvlist
    envnone genvnone envall genvall l launcher launcher-exec fanout timeout grace launch-timeout
    abort-on-failure disable-auto-cleanup pmi-port memory-alloc-kinds help version
    bind-to map-by membind depth cpu-bind rankfile gpus-per-proc report-bindings dry-run
    pset pmix-library pmix-eager
""".split()


def options_missing_from(text, names):
    return [name for name in names if not re.search(rf"-{name}(?![\w-])", text)]


@pytest.mark.parametrize("spelling", ["-n 3", "-np 3", "--n 3", "--np=3", "-n=3", "-NP 3"])
def test_spellings(mpiexec, spelling):
    job = mpiexec.start(*spelling.split(), "printenv", "PMI_RANK")
    assert job.wait() == 0
    assert job.lines() == rank_numbers(3)


def test_only_the_name_of_an_option_ignores_case(mpiexec):
    job = mpiexec.start("--GEnv", "Name", "Value", "-Launcher=fork", "printenv", "Name")
    assert job.wait() == 0
    assert job.out == "Value\n"


TOPICS = "hosts binding environment output ending pool launch library information others".split()


def test_help_fits_on_a_screen_and_names_the_topics(mpiexec):
    job = mpiexec.start("--help")
    assert job.wait() == 0
    lines = job.out.splitlines()
    assert len(lines) <= 24 and max(map(len, lines)) <= 80
    assert options_missing_from(job.out, "n hosts f ppn bind-to genv timeout help".split()) == []
    assert re.findall(r"\w+", job.out.split("topics:")[1]) == [*TOPICS, "all"]
    assert job.err == ""


def test_the_examples_in_the_help_run(fake_nodes, prefix):
    examples = re.findall(r"(?m)^  mpiexec (.*)", ask(prefix / "bin/mpiexec", "--help"))
    jobs = [fake_nodes.start(*re.sub(r"\./\w+", "echo", line).split()) for line in examples]
    assert [job.wait() for job in jobs] == [0, 0, 0]
    assert [len(job.lines()) for job in jobs] == [4, 16, 16]


def test_the_topics_of_the_help_add_up_to_all_options(prefix):
    def groups(*words):
        return ask(prefix / "bin/mpiexec", *words).strip().split("\n\n")[1:]
    everything = groups("--help", "all")
    assert options_missing_from("".join(everything), MAIN_OPTIONS) == []
    assert [groups("--help", topic) for topic in TOPICS] == [[group] for group in everything]
    assert groups("-h=Binding") == groups("-help", "binding", "-n", "2") == [everything[1]]
    assert groups("--help", "-n", "2") == groups("--help=-n") == groups("--help")


def test_an_unknown_topic_names_the_topics(mpiexec):
    job = mpiexec.start("--help", "weather")
    assert job.wait() == 2
    assert job.messages(f"no topic 'weather'.* {', '.join(TOPICS)}, all$")
    assert job.out == ""


def test_the_man_page_lists_what_the_help_does(prefix):
    listed = re.findall(r"(?m)^  --?([\w-]+)", ask(prefix / "bin/mpiexec", "--help", "all"))
    assert len(listed) > 80
    page = (prefix / "share/man/man1/mpiexec.1").read_text()
    assert options_missing_from(re.sub(r"\\f[BIRP]|\\", "", page), MAIN_OPTIONS + listed) == []


@pytest.mark.parametrize("option", ["--version", "-version", "-V", "-info"])
def test_version(mpiexec, option):
    job = mpiexec.start(option, env={"HYDRA_BINDING": "a mistake does not stand in the way"})
    assert job.wait() == 0
    assert re.search(r"Volley.* \d+\.\d+", job.out)
    # Horovod picks its flags by these words.
    assert re.search("HYDRA|MPICH", job.out)
    assert not re.search("Open MPI|OpenRTE", job.out)


@pytest.mark.parametrize("option", ["--help", "--version"])
def test_text_that_cannot_be_written_is_a_failure(mpiexec, streams, option):
    assert mpiexec.start(option, stdout=streams.open("/dev/full", "wb")).wait() == 1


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
    ("-n 3 --nooversubscribe -hosts a,b echo", "oversubscribe"),
    ("-n 3 --mca rmaps_base_oversubscribe 0 -hosts a,b echo", "oversubscribe"),
    ("-nolocal echo", "no host is left"),
    ("-hosts a,b -rankmap 0,2 echo", "rank 1.*no host"),
    ("-rankmap (vector,(0,1)) echo", "rankmap"),
    ("-n 1 -soft 2:8 echo", "soft"),
    ("-soft 1:2:3:4 echo", "soft"),
    ("-soft 8:2 echo", "soft"),
    ("-order-nodes sideways echo", "sideways"),
    ("--rank-by span echo", "span"),
    ("-s ./staged-file echo", "-s: "),
    ("-d echo", "depth"),
    ("-n 2 --stdin 2 echo", "last rank is 1"),
    ("-n 2 -output-from 2 echo", "last rank is 1"),
    ("-prepend-pattern %z echo", "%z"),
    ("-outfile-pattern out% echo", "outfile-pattern"),
    ("-usize 0 echo", "usize"),
    ("-initial-errhandler shrug echo", "mpi_errors_return"),
    ("--rlimits STACK,SPEED echo", "SPEED"),
    ("--cpu-set 3-1 echo", "3-1"),
    ("--mca btl", "name and a value"),
    ("-binding cell=socket echo", "cell=socket.*unit, core"),
    ("-binding map=all:shift=2 echo", "shift=2.*list the CPUs"),
    ("-binding domain=[f echo", "domain"),
    ("-ppn 1 echo : -ppn 2 echo", "-ppn.*whole job"),
    ("-f one echo : -hostfile other echo", "-hostfile.*whole job"),
    ("-bind-to core echo : -bind-to none echo", "-bind-to.*whole job"),
    *[(f"{option} echo", f"{option}: .*wrapper") for option in ("-gtool", "-aps", "-mps")],
    ("--dvm file:uri echo", "--dvm: .*one mpiexec"),
    ("-nameserver a:1 echo", "-nameserver: .*one mpiexec"),
    ("-arch x86_64 echo", "-arch: .*-hosts"),
    ("-ppn 2 -map-by ppr:3:node echo", "-ppn 2 and -map-by ppr:3:node contradict"),
    ("--nodes 3 -hosts a,b,a echo", "asks for 3 hosts, and the job has only 2"),
    ("--runtime-options continuous echo", "--runtime-options: .*'continuous'"),
    ("--preload-files echo", "--bcast.*shared file system"),
    ("-launcher persist echo", "persist.*ssh"),
    ("-ckpointlib blcr echo", "SIGUSR1"),
    ("-ckpoint-tmp-prefix=/scratch echo", "SIGUSR1"),
])
def test_a_usage_error_is_one_line_and_status_2(fake_nodes, line, named):
    job = fake_nodes.start(*line.split())
    assert job.wait() == 2
    assert job.err.splitlines() == job.messages(named)
    assert len(job.messages()) == 1
    assert job.out == ""


@pytest.mark.parametrize("options", [
    "--allow-run-as-root", "--prtemca a b --prtemca c d", "--pmixmca a b",
    "-demux poll", "-topolib hwloc", "-silent-abort", "-hybrid-hosts", "--line-buffer",
    "--no-transfer", "--no-vni", "--noprefix", "--quiet", "--",
])
def test_options_that_change_nothing(mpiexec, options):
    job = mpiexec.start("-n", 2, *options.split(), "printenv", "PMI_RANK")
    assert job.wait() == 0
    assert job.lines() == rank_numbers(2)
    assert job.err == ""


def test_h_with_a_host_is_not_taken_for_a_request_for_help(mpiexec):
    job = mpiexec.start("-h", "node1", "echo", "ran")
    assert job.wait() == 2
    assert job.messages("-h.*for hosts, use -H")
    assert job.out == ""
