"""--simulate: agreement with the real SMPI, the library's cases in simulated time, and refusals."""

import json
import re
import runpy
import shutil
import signal
import tempfile
from pathlib import Path

import pytest

from harness.case_sources import summary
from harness.libraries import peer
from harness.manual import ROOT
from harness.needs import require
from harness.runtime import ask, preloading

BENCH = runpy.run_path(str(ROOT / "bench/simulators.py"))
Cluster, shape = BENCH["Cluster"], BENCH["shape"]
EXAMPLE = ROOT / "examples/cluster.xml"
EXACT = ["--simulate", EXAMPLE, "--simulate-cpu", "0"]
LAST_LINE = r"mpiexec: simulated time: (\d+\.\d{9}) s\n"
CLUSTER = '<cluster id="c" prefix="n" suffix="" radical="0-3" speed="1Gf" bw="1GBps" lat="1us" {}/>'
CLUSTERS = {
    "crossbar": Cluster(16),
    "backbone": Cluster(16, 'bb_bw="5GBps" bb_lat="2us" limiter_link="2GBps"'),
    "fat-tree": Cluster(16, shape("FAT_TREE", "3;2,2,4;1,2,2;1,2,2")),
    "torus": Cluster(16, shape("TORUS", "4,2,2")),
    "dragonfly": Cluster(16, shape("DRAGONFLY", "2,2;2,1;2,1;2")),
    "shared-hosts": Cluster(4, 'loopback_bw="10GBps" loopback_lat="100ns"', ranks_per_host=4),
}


@pytest.fixture(scope="module")
def simulators(prefix, scratch):
    require(shutil.which("smpirun"), "needs SimGrid: scripts/install-packages simgrid")
    directory = Path(tempfile.mkdtemp(prefix="simulators-", dir=scratch))
    simulators = BENCH["Simulators"](prefix, directory)
    simulators.build()
    return simulators


@pytest.fixture
def scene(mpiexec, compiled):
    def start(name, *options, size=2, **how):
        return mpiexec.run(size, compiled("volley", "simulated"), name,
                           options=[*EXACT, *options], **how)
    return start


def simulated_time(job):
    assert job.wait() == 0
    return float(re.fullmatch(LAST_LINE, job.err)[1])


def platform(body):
    return f'<platform version="4.1">{body}</platform>'


@pytest.mark.parametrize("name", CLUSTERS)
def test_times_agree_with_smpi(simulators, name):
    sizes = {"halo": 100000, "butterfly": 64, "alltoall": 8192, "incast": 1000, "farm": 70000}
    for kernel, tolerance in BENCH["KERNELS"].items():
        times = simulators.times(CLUSTERS[name], [str(sizes[kernel]), "2", kernel])
        assert times["ours"] == pytest.approx(times["smpi"], rel=tolerance), kernel


@pytest.mark.parametrize("topology", ["", shape("FAT_TREE", "2;2,4;1,2;1,2"), shape("TORUS", "4,2"),
                                      shape("DRAGONFLY", "2,2;2,1;2,1;1")],
                         ids=["crossbar", "fat-tree", "torus", "dragonfly"])
def test_limiters_agree_with_smpi(simulators, topology):
    cluster = Cluster(8, f'{topology} limiter_link="600MBps"', ranks_per_host=2)
    times = simulators.times(cluster, ["100000", "1", "butterfly"])
    assert times["ours"] == pytest.approx(times["smpi"], rel=0.002)


def test_runs_repeat_exactly(mpiexec, simulators):
    jobs = [mpiexec.run(12, simulators.directory / "ours", 5000, 2, "farm", "alltoall",
                        options=[*EXACT, "-l"]) for _ in range(3)]
    assert len({(simulated_time(job), *job.lines()) for job in jobs}) == 1


def test_a_run_that_depends_on_addresses_repeats_too(scene):
    jobs = [scene("follow-address", size=4) for _ in range(2)]
    assert len({(simulated_time(job), *job.lines()) for job in jobs}) == 1


@pytest.mark.parametrize("options, expected", [
    ([], ["node0 1", "node1 1", "node2 1"]),
    (["-ppn", "2"], ["node0 2", "node0 2", "node1 1"]),
    (["-hosts", "node9,node63"], ["node9 2", "node63 1", "node9 2"]),
    (["--dialect", "openmpi"], ["node0 1", "node1 1", "node2 1"]),
])
def test_ranks_are_on_the_platforms_hosts(scene, options, expected):
    job = scene("hosts", *options, size=3)
    assert simulated_time(job) > 0
    assert job.by_rank() == expected


def test_an_allocation_is_left_alone(scene):
    job = scene("hosts", env={"SLURM_JOB_ID": "1", "SLURM_JOB_NODELIST": "127.0.0.2",
                              "SLURM_TASKS_PER_NODE": "2"})
    assert simulated_time(job) > 0
    assert job.by_rank() == ["node0 1", "node1 1"]


@pytest.mark.parametrize("scale", [0, 1, 20])
def test_computing_is_scaled(scene, scale):
    assert simulated_time(scene("compute", "--simulate-cpu", scale)) == pytest.approx(
        0.1 * scale, rel=0.2, abs=1e-4)


def test_sleeps_and_loops_advance_the_clock(scene):
    assert simulated_time(scene("pass-time")) == pytest.approx(1000.75, abs=1e-4)


def test_messages_move_while_ranks_compute(scene):
    job = scene("overlap")
    assert simulated_time(job) > 0
    assert job.by_rank() == ["0.001000000"] * 2


def test_messages_to_a_waiting_rank_match_in_order_and_end_by_size(scene):
    job = scene("posted-receives")
    assert simulated_time(job) > 0.001
    assert job.out.splitlines() == ["1 has 1000 of b", "2 has 20000 of c", "0 has 50000 of a",
                                    "cancelled 1"]


def test_each_form_of_alltoallw_takes_the_networks_time(scene):
    job = scene("alltoallw", size=4)
    assert simulated_time(job) > 0
    assert [2e-6 < float(line) < 1e-4 for line in job.lines()] == [True] * 5


@pytest.mark.parametrize("ranks_per_host, least", [(1, 8e-6), (2, 4e-7)])
def test_accumulates_are_ordered_and_need_no_call_at_the_target(scene, ranks_per_host, least):
    job = scene("accumulate", "-ppn", ranks_per_host)
    assert simulated_time(job) > 1
    result, seconds = job.out.split()
    assert result == "15"
    assert least < float(seconds) < 5 * least


def test_a_loop_with_win_sync_sees_a_store(scene):
    assert simulated_time(scene("spin-with-sync", "-ppn", 2)) == pytest.approx(1e-3, rel=0.1)


def test_the_example_of_the_manual(mpiexec, prefix, home):
    ask(prefix / "bin/mpicc", ROOT / "examples/halo.c", "-o", home / "halo")
    assert simulated_time(mpiexec.run(4, home / "halo", options=["--simulate", EXAMPLE])) > 0


def test_mpi4py(mpiexec, prefix):
    code = ("import time; from mpi4py import MPI; time.sleep(500)\n"
            "print(MPI.COMM_WORLD.allreduce(1), round(MPI.Wtime()))")
    job = mpiexec.run(2, peer("mpich5") / "bin/python", "-c", code,
                      options=[*EXACT, *preloading(prefix)])
    assert simulated_time(job) == pytest.approx(500, abs=0.1)
    assert job.lines() == ["2 500"] * 2


@pytest.mark.parametrize("library", ["mpich4", "ompi4"])
def test_a_binary_of_another_library(mpiexec, compiled, prefix, library):
    job = mpiexec.run(3, compiled(library, "world"), options=[*EXACT, *preloading(prefix)])
    assert 0 < simulated_time(job) < 1e-3


# Most of the others look at threads of the library's, or at real time.
@pytest.mark.parametrize("names", [["coll", "datatype"], ["rma"], ["modes", "matching", "cancel"],
                                   ["views", "scattering", "communicators"]], ids="-".join)
def test_the_librarys_cases(cases, names):
    job = cases.start(3, *names, options=[*EXACT, "-ppn", "2"])
    assert simulated_time(job) > 0
    assert job.out == summary(3, *names, abi="standard", threads=False)


def test_a_profile_has_simulated_times_and_changes_none(scene):
    plain = scene("accumulate")
    profiled = scene("accumulate", "--profile", "--report", "report.json")
    assert [plain.wait(), profiled.wait()] == [0, 0]
    assert profiled.out == plain.out
    profile = json.loads(profiled.read("report.json"))["profile"]
    # Rank 1 sleeps for a second, and rank 0 waits for it.
    assert profile["waited_for"]["rank"] == 1
    assert profile["mpi_seconds"] == pytest.approx(1, abs=0.001)
    assert profile["run_seconds"] == pytest.approx(2, abs=0.001)


def test_a_simulated_job_that_fails_gets_no_real_time_in_its_profile(scene):
    job = scene("deadlock", "--profile", "--report", "report.json")
    assert job.wait() == 123
    assert json.loads(job.read("report.json"))["profile"]["run_seconds"] < 0.001


@pytest.mark.parametrize("name, options, status, message", [
    ("deadlock", [], 123, "rank 0 waits in MPI_Recv for rank 1"),
    ("spin", ["-ppn", 2, "--deadlock-after", 0.5], 1, "rank 0 on node0 has not .* spinning on"),
    ("block", ["--deadlock-after", 0.5], 1, "rank 0 on node0 has not .* blocked outside MPI"),
    ("crash", [], 128 + signal.SIGKILL, "rank 1 on node1 .*killed"),
    ("abort", [], 9, "rank 1 on node1 called MPI_Abort"),
    ("forever", ["--timeout", 0.3], 124, "time"),
    ("thread", [], 1, "several threads are not simulated"),
])
def test_what_ends_a_job_is_named(scene, name, options, status, message):
    job = scene(name, *options)
    assert job.wait() == status
    assert re.search(message, job.err)


def test_spawn_is_refused(scene):
    job = scene("spawn")
    assert job.wait() != 0
    assert re.search("MPI_Comm_spawn: .* not simulated", job.err)


def test_an_interrupt(scene):
    job = scene("forever")
    job.until(lambda: "running" in job.out)
    job.signal(signal.SIGINT)
    assert job.wait() == 128 + signal.SIGINT
    assert re.search(LAST_LINE + "$", job.err)


def test_a_program_without_our_library_is_an_error(mpiexec):
    job = mpiexec.run(1, "true", options=EXACT)
    assert job.wait() == 1
    assert "rank 0 on node0 has ended without initialising Volley's MPI library" in job.err


def test_files_as_people_save_them(scene, home):
    plain = platform(CLUSTER.format(""))
    wrapped = platform('<config><prop id="network/model" value="SMPI"/></config>\n<!-- note -->\n'
                       f'<zone id="z" routing="Full">\n{CLUSTER.format("")}</zone>')
    head = '<?xml version="1.0"?>\n<!DOCTYPE platform SYSTEM "/no/such.dtd">\n'
    texts = [plain.encode(), plain.encode("utf-16"),
             plain.replace("1GBps", "8000Mbps").replace("1us", "1e-6").encode(),
             (head + wrapped).replace("\n", "\r\n").encode("utf-8-sig")]
    times = set()
    for text in texts:
        (home / "platform.xml").write_bytes(text)
        times.add(simulated_time(scene("alltoallw", "--simulate", home / "platform.xml")))
    assert len(times) == 1


REFUSALS = {
    "<host> is not modelled": platform('<host id="a" speed="1Gf"/>'),
    "a second <cluster>": platform(CLUSTER.format("") * 2),
    "the attribute state_file: it is not": platform(CLUSTER.format('state_file="x"')),
    "the topology 'RING'": platform(CLUSTER.format('topology="RING"')),
    "room for 8 hosts": platform(CLUSTER.format(shape("TORUS", "4,2"))),
    "is not like 2;8,8": platform(CLUSTER.format(shape("FAT_TREE", "2;2,2"))),
    "'1GB' is not a bandwidth": platform(CLUSTER.format('bb_bw="1GB"')),
    "the limit is 1048576 hosts": platform(CLUSTER.format("").replace("0-3", "0-2000000000")),
    "the setting smpi/os": platform('<config><prop id="smpi/os" value="0:1:1"/></config>'),
    "entities": '<!DOCTYPE platform [<!ENTITY x SYSTEM "other.xml">]>' + platform("&x;"),
    "line 2: mismatched tag": "<platform>\n</zone>",
    "has no <cluster>": platform(""),
    "longer than 1048576 bytes": platform(" " * (1 << 20)),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_what_is_not_modelled_is_refused(mpiexec, home, message):
    (home / "platform.xml").write_text(REFUSALS[message])
    job = mpiexec.run(1, "true", options=["--simulate", home / "platform.xml"])
    assert job.wait() == 2
    assert message in job.err


@pytest.mark.parametrize("options, message", [
    (["--simulate-cpu", "0"], "goes only with --simulate"),
    ([*EXACT, "--simulate-cpu", "-1"], "'-1' is not a number from 0"),
    ([*EXACT, "-hosts", "localhost"], "the platform has no host localhost"),
    ([*EXACT, "-ppn", "cores"], "hardware inside a host"),
])
def test_options_that_are_refused(mpiexec, options, message):
    job = mpiexec.run(1, "true", options=options)
    assert job.wait() == 2
    assert message in job.err
