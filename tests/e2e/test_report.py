"""--report: the JSON file, whatever becomes of the job."""

import json
import os
import signal

import pytest

from harness.cluster import ALL_NODES, NODES
from harness.launcher import write_program
from harness.needs import require
from harness.scenes import bash, sleepers

REPORT = ["--report", "report.json"]
PHASES = ["prepare", "start_nodes", "start_ranks", "wire_up", "run", "clean_up"]
# Takes 100 MiB and 0.3 s of CPU time.
WORK = """
import time
held = bytearray(b"x") * (100 << 20)
while time.process_time() < 0.3:
    pass
"""


def report_of(job, status):
    assert job.wait() == status
    report = json.loads(job.read("report.json").decode())
    assert report["status"] == status
    return report


def column(report, name):
    return [rank[name] for rank in report["ranks"]]


def test_a_job_that_succeeds(anywhere, compiled):
    job = anywhere.run(8, compiled("volley", "world"), options=REPORT)
    report = report_of(job, 0)
    assert job.err == ""
    assert report["cause"] is None
    assert list(report["phases"]) == PHASES
    if len(set(column(report, "host"))) == 1:
        del report["phases"]["wire_up"]  # for which these ranks need no launcher
    assert 0 < sum(report["phases"].values()) <= report["seconds"] + 1e-5
    assert column(report, "rank") == list(range(8))
    assert column(report, "status") == [0] * 8


def test_each_rank_has_its_own_figures(anywhere):
    script = """echo "$RANK $PMI_HOSTNAME $$ $(sed -n 's/Cpus_allowed_list:.//p' /proc/$$/status)"
        [ "$RANK" != 2 ] || /usr/bin/python3 -c "$1" """
    job = anywhere.sh(4, script, WORK, options=REPORT)
    report = report_of(job, 0)
    assert job.by_rank() == ["{host} {pid} {cpus}".format(**rank) for rank in report["ranks"]]
    assert [seconds >= 0.29 for seconds in column(report, "cpu_seconds")] == [0, 0, 1, 0]
    assert [size >= 100 << 20 for size in column(report, "peak_memory_bytes")] == [0, 0, 1, 0]
    assert report["phases"]["wire_up"] is None


def test_bound_ranks_have_their_own_cpus(anywhere):
    job = anywhere.sh(1, "sed -n 's/Cpus_allowed_list:.//p' /proc/$$/status",
                      options=[*REPORT, "-bind-to", "hwthread"])
    assert column(report_of(job, 0), "cpus") == job.lines()
    assert job.out.strip().isdigit()


def test_a_crash_and_its_victims(anywhere):
    job = anywhere.sh(4, 'record rank; [ "$RANK" = 1 ] || idle; gate; kill -SEGV $$',
                      options=REPORT).ready().release()
    report = report_of(job, 128 + signal.SIGSEGV)
    assert job.messages() == [f"mpiexec: {report['cause']}"]
    assert column(report, "status") == [137, 139, 137, 137]
    assert column(report, "victim") == [True, False, True, True]


def test_a_failure_that_the_others_survive(mpiexec):
    report = report_of(mpiexec.sh(2, 'exit "$RANK"', options=REPORT), 1)
    assert "rank 1 on" in report["cause"]
    assert column(report, "status") == [0, 1]


def test_a_time_limit(mpiexec):
    report = report_of(mpiexec.sh(2, "idle", options=[*REPORT, "--timeout", "1"]), 124)
    assert "time limit" in report["cause"]
    assert report["seconds"] > 0.9


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal(mpiexec, number):
    job = sleepers(mpiexec, 2, options=REPORT).signal(number)
    report = report_of(job, 128 + number)
    assert report["cause"] == f"interrupted by {number.name}"
    assert column(report, "signal") == [number] * 2


def test_a_host_that_never_answers(cluster, remote):
    cluster.cut("node3")
    job = remote.sh(4, "idle", options=[*REPORT, *ALL_NODES, "--launch-timeout", "2"])
    report = report_of(job, 1)
    assert "cannot start on node" in report["cause"]
    assert column(report, "host") == NODES
    assert (report["ranks"][2]["state"], report["ranks"][2]["status"]) == ("not started", None)
    assert report["phases"]["start_nodes"] is None


@pytest.mark.parametrize("option", ["--nonsense", "-hostfile=missing"])
def test_a_job_that_is_refused(mpiexec, prefix, option):
    require((prefix / "libexec/volley/json.so").exists(), "needs a build with Jansson")
    job = mpiexec.start(*REPORT, option, "true")
    report = report_of(job, 2)
    assert job.messages() == [f"mpiexec: {report['cause']}"]
    assert report["ranks"] == []


def test_spawned_ranks_are_listed(mpiexec, compiled):
    report = report_of(mpiexec.run(1, compiled("volley", "dynamic"), "spawn", options=REPORT), 0)
    assert column(report, "job") == [0, 1, 1, 1]
    assert column(report, "status") == [0] * 4


def test_text_that_is_not_utf_8(mpiexec):
    name = b'./gr\xc3\xb6\xdfe "\xed\xa0\x80\xf0\x9f'
    report = report_of(mpiexec.run(2, os.fsdecode(name), options=REPORT), 127)
    assert report["command"][-1] == './grö\ufffde "' + "\ufffd" * 5
    assert "./grö\ufffde" in report["cause"]
    assert column(report, "state") == ["not started"] * 2


def test_a_file_that_cannot_be_written_starts_nothing(mpiexec):
    job = mpiexec.sh(2, "echo ran", options=["--report", "missing/report.json"])
    assert job.wait() == 2
    assert job.messages("cannot write the report to missing/report.json: No such file")
    assert job.out == ""


def test_a_log_that_is_named_as_stdout_is_added_to(mpiexec):
    job = mpiexec.run(1, "echo", "during", options=["--report", "/dev/stdout"],
                      caller=bash('{ echo before; "$@"; echo after; } >log'))
    assert job.wait() == 0
    before, during, *report, after = job.read("log").decode().splitlines()
    assert (before, during, after) == ("before", "during", "after")
    assert json.loads("".join(report))["status"] == 0


def test_a_full_disk_fails_the_job(mpiexec):
    job = mpiexec.run(1, "true", options=["--report", "/dev/full"])
    assert job.wait() == 1
    assert job.messages("cannot write the report to /dev/full: No space")


def test_a_program_is_not_taken_for_the_file(mpiexec, home):
    program = write_program(home / "app")
    job = mpiexec.start("--report", program, "input")
    assert job.wait() == 2
    assert program.read_text() == "#!/bin/sh\n"


@pytest.mark.parametrize("options", [[], REPORT])
def test_jansson_is_loaded_only_for_a_report(mpiexec, options):
    job = sleepers(mpiexec, 1, options=options)
    with open(f"/proc/{job.child.pid}/maps") as maps:
        assert ("libjansson" in maps.read()) == bool(options)
