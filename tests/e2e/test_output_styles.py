"""Labels on the ranks' output, and the files that it can go to."""

import os
import re

import pytest

from harness.pmi import speak
from ranks.pmi import Pmi1
from ranks.steps import emit, gate, this_program

HOSTS = ["-hosts", "a,b"]
BOTH_STREAMS = 'echo "out $RANK"; echo "err $RANK" >&2'


def files_below(directory):
    return {str(path.relative_to(directory)): sorted(path.read_text().splitlines())
            for path in directory.rglob("*") if path.is_file()}


@pytest.mark.parametrize("options, out, err", [
    (["-prepend-rank"], r"\[1\] ", None),
    (["--tag-output"], r"\[1,1\]<stdout>:", r"\[1,1\]<stderr>:"),
    (["--output", "TAG"], r"\[1,1\]<stdout>: ", r"\[1,1\]<stderr>: "),
    (["--output", "time,rank"], r"\[.*\] \[1\]<stdout>: ", r"\[.*\] \[1\]<stderr>: "),
    (["--mca", "orte_tag_output", "1"], r"\[1,1\]<stdout>:", r"\[1,1\]<stderr>:"),
    (["--label"], "b 1: ", None),
    (["-ordered-output"], "", None),
    (["-prepend-pattern", "%r/%g/%p/%h 100%% "], "1/0/1/b 100% ", None),
    (["-prepend-pattern", "%t "], r"\d+\.\d{3} ", None),
    (["--timestamp-output"], r"\[\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\] ", None),
    (["-prepend-timestamp", "-l"], r"\[[-\d: ]{19}\] \[1\] ", None),
])
def test_labels(fake_nodes, options, out, err):
    job = fake_nodes.sh(2, BOTH_STREAMS, options=[*HOSTS, *options])
    assert job.wait() == 0
    assert re.search(f"^{out}out 1$", job.out, re.MULTILINE)
    assert re.search(f"^{err or out}err 1$", job.err, re.MULTILINE)


@pytest.mark.parametrize("env, out, err", [
    ({"PALS_LABEL": "1"}, "a 0: ", "a 0: "),
    ({"MPIEXEC_PREFIX_DEFAULT": "1"}, "0>", "0(err)>"),
    ({"MPIEXEC_PREFIX_STDERR": "%w.%d %h 100%% %"}, "", "0.0 %h 100% %"),
])
def test_labels_from_variables(fake_nodes, env, out, err):
    job = fake_nodes.sh(1, BOTH_STREAMS, options=HOSTS, env=env)
    assert job.wait() == 0
    assert (job.out, job.err) == (f"{out}out 0\n", f"{err}err 0\n")


@pytest.mark.parametrize("options, named", [
    ("--xml", "--xml"), ("--xml-file log", "--xml-file"), ("--xterm 0", "--xterm"),
    ("--mca orte_xml_output 1", "orte_xml_output"), ("--mca orte_xterm 0", "orte_xterm"),
    ("--output tag,xml", "'xml'"), ("--output tag-detailed", "'tag-detailed'"),
    ("--output ra", "'ra'"), ("--output dir", "missing"), ("--output file=a:nojobid", "nojobid"),
    ("--output-filename log:nocopy,other", "'other'"), ("--stream-buffering 3", "--stream"),
])
def test_what_cannot_be_obeyed_is_refused_by_name(mpiexec, options, named):
    job = mpiexec.run(1, "true", options=options.split())
    assert job.wait() == 2
    assert job.messages(named)


@pytest.mark.parametrize("options, files, console", [
    ("-outfile-pattern out.%r", {"out.0": ["out 0"], "out.1": ["out 1"]}, "err 0,err 1"),
    ("-errfile-pattern %h/err", {"a/err": ["err 0"], "b/err": ["err 1"]}, "out 0,out 1"),
    ("-outfile log -errfile log", {"log": ["err 0", "err 1", "out 0", "out 1"]}, ""),
    ("-l -outfile log -errfile /dev/null", {"log": ["[0] out 0", "[1] out 1"]}, ""),
    ("-output-from 1", {}, "err 1,out 1"),
    ("-output-from 0 --output-filename 100%",
     {"100%/1/rank.0/stdout": ["out 0"], "100%/1/rank.0/stderr": ["err 0"]}, "err 0,out 0"),
    ("-output-from 0 --output-filename 12:30:NoJobId,nocopy",
     {"12:30/rank.0/stdout": ["out 0"], "12:30/rank.0/stderr": ["err 0"]}, ""),
    ("-output-from 1 --output dir=log:nocopy",
     {"log/1/rank.1/stdout": ["out 1"], "log/1/rank.1/stderr": ["err 1"]}, ""),
    ("-output-from 1 --output file=log",
     {"log.1.1.out": ["out 1"], "log.1.1.err": ["err 1"]}, "err 1,out 1"),
    ("-output-from 0 --output-filename log --merge-stderr-to-stdout",
     {"log/1/rank.0/stdout": ["err 0", "out 0"]}, "err 0,out 0"),
    ("-outfile log -errfile ./log", {"log": ["err 0", "err 1", "out 0", "out 1"]}, ""),
])
def test_files(fake_nodes, home, options, files, console):
    (home / "run").mkdir()
    job = fake_nodes.sh(2, BOTH_STREAMS, options=[*HOSTS, *options.split()], cwd=home / "run")
    assert job.wait() == 0
    assert files_below(home / "run") == files
    assert ",".join(sorted((job.out + job.err).splitlines())) == console


@pytest.mark.parametrize("options", ["--merge-stderr-to-stdout", "--output merge --line-buffer",
                                     "--mca iof_base_redirect_app_stderr_to_stdout 1"])
def test_merged_streams_keep_their_order(launch, options):
    job = launch.sh(1, "for n in 1 3 5; do echo $n; echo $((n + 1)) >&2; done",
                    options=options.split())
    assert job.wait() == 0
    assert (job.out.split(), job.err) == (list("123456"), "")


def test_raw_output_is_not_held(launch):
    job = launch.sh(1, "head -c 4096 /dev/zero; idle", options=["--output", "raw"])
    assert job.until(lambda: len(job.out) == 4096)


def test_a_file_of_an_earlier_run_is_replaced(mpiexec, home):
    (home / "log").write_text("a longer text from an earlier run\n")
    assert mpiexec.run(1, "echo", "new", options=["-outfile", home / "log"]).wait() == 0
    assert (home / "log").read_text() == "new\n"


@pytest.mark.parametrize("options", [
    "-outfile out.%r -errfile %h/err", "--output-filename log", "--output file=log",
    "-output-from 0 -outfile out.%r",
])
def test_a_silent_rank_leaves_nothing_of_an_earlier_run(fake_nodes, home, options):
    how = {"options": [*HOSTS, *options.split()], "cwd": home / "run"}
    (home / "run").mkdir()
    assert fake_nodes.sh(2, BOTH_STREAMS, **how).wait() == 0
    earlier = files_below(home / "run")
    assert fake_nodes.run(2, "true", options=["--dry-run", *how["options"]],
                          cwd=home / "run").wait() == 0
    assert earlier and files_below(home / "run") == earlier
    assert fake_nodes.run(2, "true", **how).wait() == 0
    assert files_below(home / "run") == {name: [] for name in earlier}


def test_a_spawned_job_empties_its_own_files_only(mpiexec, home):
    def body(pmi):
        if not pmi.spawned:
            emit(b"parent\n")
            gate()
            pmi.spawn([(1, this_program(), {})])

    (home / "err.1").write_text("earlier\n")
    job = speak(mpiexec, Pmi1, body, 1,
                options=["-outfile", home / "out", "-errfile", home / "err.%g"])
    assert job.until((home / "out").exists)
    assert job.release().wait() == 0
    assert [(home / name).read_text() for name in ("out", "err.1")] == ["parent\n", ""]


def test_each_rank_has_its_copy_under_open_mpis_name(mpiexec, home):
    assert mpiexec.run(10, "true", options=["--output-filename", home / "log"]).wait() == 0
    assert files_below(home / "log") == {f"1/rank.0{rank}/{stream}": []
                                         for rank in range(10) for stream in ("stdout", "stderr")}


def test_more_files_than_stay_open(mpiexec, streams, home):
    def each_file_with(copies):
        return {f"{stream}.{rank}": [f"{stream} {rank}"] * copies
                for stream in ("out", "err") for rank in range(260)}

    turnstile = streams.fifo(home / "turnstile")
    script = f"{BOTH_STREAMS}; read -r line <../turnstile; {BOTH_STREAMS}"
    job = mpiexec.sh(260, script, options=["-outfile", home / "run/out.%r",
                                           "-errfile", home / "run/err.%r"])
    assert job.until(lambda: files_below(home / "run") == each_file_with(1))
    turnstile.write(b"\n" * 260)
    assert job.wait() == 0
    assert files_below(home / "run") == each_file_with(2)


def test_naming_our_own_stdout_does_not_empty_it(mpiexec, streams, home):
    (home / "log").write_text("earlier\n")
    job = mpiexec.sh(1, "echo later >&2", options=["-errfile-pattern", "/dev/stdout"],
                     stdout=streams.open(home / "log", "ab"))
    assert job.wait() == 0
    assert (home / "log").read_text() == "earlier\nlater\n"


@pytest.mark.parametrize("path, why", [("/dev/full", "No space left"), ("/dev/null/log", "Not a"),
                                       ("../fifo", "is a pipe")])
def test_a_file_that_cannot_be_written_is_named_once(mpiexec, home, path, why):
    os.mkfifo(home / "fifo")
    job = mpiexec.sh(2, "echo lost; : >done.$RANK", options=["-outfile", path])
    assert job.wait() == 1
    assert len(job.messages()) == len(job.messages(f"{path}.*{why}")) == 1
    assert job.count("done.*") == 2


def test_ranks_write_to_pipes_even_under_a_terminal(mpiexec, streams):
    _, device = streams.terminal()
    job = mpiexec.sh(1, "[ -p /dev/stdout ] && [ -p /dev/stderr ]", stdout=device, stderr=device)
    assert job.wait() == 0
