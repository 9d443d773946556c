"""Which CPUs each rank gets, as --dry-run and -report-bindings show it for made-up machines."""

import pytest

from harness.fake_ssh import destinations, fake_ssh
from harness.layouts import PAIRS, S0, S1, TWO_SOCKETS, UNBOUND, column, dry_run, table

SPREAD_PAIRS = "0-1,8-9 4-5,12-13 2-3,10-11 6-7,14-15"

AS_HYDRA = {
    "": UNBOUND,
    "-bind-to core": "0,8 1,9 2,10 3,11",
    "-bind-to hwthread": "0 8 1 9",
    "-bind-to socket": f"{S0} {S1} {S0} {S1}",
    "-bind-to package": f"{S0} {S1} {S0} {S1}",
    "-bind-to numa": f"{S0} {S1} {S0} {S1}",
    "-bind-to core -map-by socket": "0,8 4,12 1,9 5,13",
    "-bind-to socket -map-by core": f"{S0} {S0} {S0} {S0}",
    "-bind-to core:2": PAIRS,
    "-bind-to core:2 -map-by socket": SPREAD_PAIRS,
    "-bind-to hwthread -map-by core": "0 1 2 3",
    "-bind-to rr": "0 1 2 3",
    "-bind-to user:0+2,1,4-5": "0,2 1 4-5 unbound",
}
BEYOND_HYDRA = {
    "-map-by socket": f"{S0} {S1} {S0} {S1}",
    "--cpus-per-task 2": PAIRS,
    "-npersocket 2": f"{S0} {S0} {S1} {S1}",
    "--ppr 2:socket -bind-to-core --rank-by socket": "0,8 4,12 1,9 5,13",
    "-bysocket -cpus-per-proc 2": SPREAD_PAIRS,
    "--cpu-list 5,1-3 -bind-to cpu-list:ordered": "5,13 1,9 2,10 3,11",
    "-map-by socket:PE=2": SPREAD_PAIRS,
    "-map-by slot:PE=2": PAIRS,
    "-map-by ppr:2:socket:PE=2": PAIRS,
    "--depth 4": "0-3 4-7 8-11 12-15",
    "--cpu-bind list:0,2:4-5:6:7": "0,2 4-5 6 7",
    "--depth 4 -bind-to none": UNBOUND,
    "-d 2 --cpu-bind depth": "0-1 2-3 4-5 6-7",
    "--cpu-bind mask:0x3,0xc,0x10,0x20": "0-1 2-3 4 5",
    "--use-hwthread-cpus -map-by slot:PE=2": "0,8 1,9 2,10 3,11",
    "-binding core": "0,8 1,9 2,10 3,11",
    "-binding pin=1;domain=socket": f"{S0} {S1} {S0} {S1}",
    "-binding pin=0;domain=socket": UNBOUND,
    "-binding map=3,5-7": "3 5 6 7",
}


@pytest.fixture
def unequal_nodes(mpiexec, home):
    """Host `small` has one socket of 2 cores, and any other has 3 of them."""
    mpiexec.command += fake_ssh(home, """
        [ "$destination" = small ] && sockets=1 || sockets=3
        export HWLOC_SYNTHETIC="pack:$sockets core:2 pu:1"
        proxy""")
    return mpiexec


@pytest.mark.parametrize("options, cpus", {**AS_HYDRA, **BEYOND_HYDRA}.items())
def test_four_ranks(mpiexec, options, cpus):
    job = dry_run(mpiexec, "-n", 4, *options.split())
    assert column(job, "cpus") == cpus
    assert job.messages("overlap") == []


@pytest.mark.parametrize("variables, options, cpus", [
    ("HYDRA_BINDING=core", "", "0,8 1,9 2,10 3,11"),
    ("HYDRA_BINDING=core HYDRA_MAPPING=socket", "", "0,8 4,12 1,9 5,13"),
    ("HYDRA_BINDING=core", "-map-by socket", "0,8 4,12 1,9 5,13"),
    ("HYDRA_BINDING=core", "-bind-to none", UNBOUND),
    ("HYDRA_BINDING=socket", "-map-by slot:PE=2", PAIRS),
    ("PALS_DEPTH=2", "", "0-1 2-3 4-5 6-7"),
    ("PALS_DEPTH=2 PALS_CPU_BIND=thread", "", "0 2 4 6"),
    ("PALS_DEPTH=1", "-map-by slot:PE=2", PAIRS),
    ("I_MPI_PIN_DOMAIN=socket", "", f"{S0} {S1} {S0} {S1}"),
    ("I_MPI_PIN_DOMAIN=4", "", PAIRS),
    ("I_MPI_PIN_DOMAIN=4", "--depth 2", "0-1 2-3 4-5 6-7"),
    ("I_MPI_PIN_DOMAIN=2:platform", "", "0-1 2-3 4-5 6-7"),
    ("I_MPI_PIN_DOMAIN=omp:compact OMP_NUM_THREADS=4,2", "", PAIRS),
    ("I_MPI_PIN_DOMAIN=[3,c,0x10,20]", "", "0-1 2-3 4 5"),
    ("I_MPI_PIN_DOMAIN=auto", "", PAIRS),
    ("I_MPI_PIN_ORDER=scatter", "", SPREAD_PAIRS),
    ("I_MPI_PIN_CELL=core", "", "0-1 2-3 4-5 6-7"),
    ("I_MPI_PIN_PROCS=0-7 I_MPI_PIN_PROCESSOR_EXCLUDE_LIST=0,2", "", "1 3 4 5"),
    ("I_MPI_PIN_DOMAIN=socket", "-genv I_MPI_PIN_DOMAIN omp -genv OMP_NUM_THREADS 4", PAIRS),
    ("I_MPI_PIN_DOMAIN=socket", "-env I_MPI_PIN off", UNBOUND),
    ("OMPI_MCA_hwloc_base_binding_policy=core", "--mca rmaps_base_mapping_policy socket",
     "0,8 4,12 1,9 5,13"),
    ("PRTE_MCA_rmaps_default_mapping_policy=slot:PE=2", "--mca rmaps round_robin", PAIRS),
    ("OMPI_MCA_hwloc_base_binding_policy=none", "--dialect openmpi", UNBOUND),
    ("SLURM_CPU_BIND=quiet,map_cpu:7,1*2", "", "7 1 1 7"),
    ("SLURM_CPU_BIND=cores SLURM_CPUS_PER_TASK=2", "", PAIRS),
    ("SLURM_CPU_BIND=none SLURM_CPUS_PER_TASK=2", "", UNBOUND),
    ("SLURM_CPU_BIND=none", "-map-by slot:PE=2", PAIRS),
    ("SLURM_CPU_BIND=sockets", "-bind-to rr", "0 1 2 3"),
    ("SLURM_CPU_BIND=quiet,mask_cpu:0x1 SLURM_CPU_BIND_VERBOSE=quiet SLURM_CPU_BIND_TYPE=mask_cpu: "
     "SLURM_CPU_BIND_LIST=0x1", "", UNBOUND),
    ("I_MPI_PIN_DOMAIN=core I_MPI_PIN=off", "", UNBOUND),
    ("I_MPI_PIN_PROCESSOR_LIST=7,1-3", "", "7 1 2 3"),
    ("I_MPI_PIN_PROCESSOR_LIST=allcores I_MPI_PIN=1", "", "0,8 1,9 2,10 3,11"),
])
def test_variables(mpiexec, variables, options, cpus):
    env = {**TWO_SOCKETS, **dict(word.split("=", 1) for word in variables.split())}
    assert column(dry_run(mpiexec, "-n", 4, *options.split(), env=env), "cpus") == cpus


@pytest.mark.parametrize("name, value", [
    ("OMPI_MCA_rmaps", "seq"), ("OMPI_MCA_rmaps_rank_file_physical", "1"),
    ("SLURM_CPU_BIND", "map_ldom:0"), ("I_MPI_HBW_POLICY", "hbw_preferred"),
    ("I_MPI_PIN_PROCESSOR_LIST", "allcores:shift=2"),
])
def test_a_setting_that_we_lack_is_refused_by_name(mpiexec, name, value):
    job = dry_run(mpiexec, "--dialect", "openmpi", env={name: value})
    assert job.wait() == 2
    assert job.messages(name)


def test_each_program_has_its_own_pinning(mpiexec):
    job = dry_run(mpiexec, "-n", 1, "-env", "I_MPI_PIN_PROCESSOR_LIST", "7", "true", ":",
                  "-n", 2, "-env", "I_MPI_PIN_PROCESSOR_LIST", "3,1")
    assert column(job, "cpus") == "7 3 1"


@pytest.mark.parametrize("size, how, last", [(10, "core", ["0,8", "1,9"]),
                                             (3, "core:3", ["3-5,11-13", "0,6-8,14-15"])])
def test_ranks_start_over_with_a_warning(mpiexec, size, how, last):
    job = dry_run(mpiexec, "-n", size, "-bind-to", how)
    assert column(job, "cpus").split()[-2:] == last
    assert len(job.messages("overlap")) == 1


def test_many_nodes_give_one_warning(fake_nodes):
    job = fake_nodes.run(40, "true", options=["-hosts", "a,b,c,d", "-bind-to", "core"],
                         env=TWO_SOCKETS)
    assert job.wait() == 0
    assert len(job.messages("overlap")) == 1


@pytest.mark.parametrize("options, says", [
    ("-bind-to core:9", "8 cores"),
    ("-map-by ppr:1:socket:PE=5", "one socket has 4"),
    ("-bind-to user:99", "0-15"),
    ("-bind-to l3cache", "2 sockets"),
    ("-membind bind:5", "0-1"),
    ("--mem-bind bind:5", "0-1"),
    ("-gpus-per-proc 1", "no .*GPU"),
    ("-g 1", "no .*GPU"),
    ("-gpu-subdevs-per-proc 1", "no .*GPU"),
    ("--cpu-set 8", "no core 8"),
    ("--cpus-per-task 17", "needs 17"),
    ("-binding exclude=0-15", "leaves no CPU"),
    ("-n 9 -bind-to core:no-overload", "overlap"),
])
def test_an_impossible_request_says_what_the_node_has(fake_nodes, options, says):
    job = fake_nodes.start("-hosts", "n01", *options.split(), "echo", "ran", env=TWO_SOCKETS)
    assert job.wait() == 1
    assert len(job.messages(f"n01.*{says}")) == 1
    assert job.out == ""


@pytest.mark.parametrize("name", ["HWLOC_XMLFILE", "HWLOC_SYNTHETIC"])
def test_a_topology_that_cannot_be_loaded(mpiexec, name):
    job = mpiexec.start("-bind-to", "core", "echo", "ran", env={name: "nonsense"})
    assert job.wait() == 1
    assert job.messages(f"{name}.*nonsense")
    assert job.out == ""


@pytest.mark.parametrize("options, hosts, cpus", [
    ("-map-by ppr:1:socket", "small big big big", "0-1 0-1 2-3 4-5"),
    ("-map-by ppr:2:socket:PE=1 -n 5", "small small big big big", "0 1 0 1 2"),
    ("-ppn 2 -bind-to socket", "small small big big", "0-1 0-1 0-1 2-3"),
])
def test_each_node_goes_by_its_own_topology(unequal_nodes, options, hosts, cpus):
    job = dry_run(unequal_nodes, "-hosts", "small,big", *options.split(), env={})
    assert column(job, "host") == hosts
    assert column(job, "cpus") == cpus


def test_the_topologies_give_a_job_its_size(unequal_nodes):
    job = unequal_nodes.start("-hosts", "small,big", "-map-by", "ppr:1:socket",
                              "sh", "-c", 'echo "$PMI_RANK $PMI_SIZE $PMI_HOSTNAME"')
    assert job.wait() == 0
    assert job.by_rank() == ["4 small", "4 big", "4 big", "4 big"]


@pytest.mark.parametrize("options, hosts", [("-map-by node -n 5", "a b a b a"),
                                            ("-map-by slot -n 5", "a a a b b"),
                                            ("-map-by core:span -n 4", "a a b b"),
                                            ("-map-by ppr:2:node", "a a b b")])
def test_mapping_to_nodes(fake_nodes, options, hosts):
    assert column(dry_run(fake_nodes, "-hosts", "a:3,b:3", *options.split()), "host") == hosts


def test_a_rank_file(fake_nodes, home):
    (home / "ranks").write_text("rank 0=b slot=1:0-2\nrank 2=b slot=0:*\nrank 1=a slot=1-2\n")
    job = dry_run(fake_nodes, "--rankfile", home / "ranks")
    assert column(job, "host") == "b a b"
    assert column(job, "cpus") == f"4-6,12-14 1-2,9-10 {S0}"


def test_a_rank_file_with_a_socket_that_is_not_there(fake_nodes, home):
    (home / "ranks").write_text("rank 0=a slot=2:0\n")
    job = dry_run(fake_nodes, "--rankfile", home / "ranks")
    assert job.wait() == 1
    assert job.messages("no socket 2.*2 sockets")


def test_a_hostfile_overrides_the_binding(fake_nodes, home):
    (home / "machines").write_text("a:2 binding=user:3,5\nb:2\n")
    job = dry_run(fake_nodes, "-f", home / "machines", "-bind-to", "core")
    assert column(job, "cpus") == "3 5 0,8 1,9"


def test_report_bindings(fake_nodes):
    job = fake_nodes.sh(4, 'echo "$RANK ran"', env=TWO_SOCKETS,
                        options=["-hosts", "a:2,b:2", "-map-by", "socket:PE=2", "-report-bindings"])
    assert job.wait() == 0
    assert job.by_rank() == ["ran"] * 4
    for host, first in ("a", 0), ("b", 2):
        heading, *ranks = job.err.partition(f"{host}: ")[2].splitlines()[:3]
        assert heading.startswith("2 sockets, ")
        assert ranks == [f"  rank {first} [##..][....] CPUs 0-1,8-9",
                         f"  rank {first + 1} [....][##..] CPUs 4-5,12-13"]


@pytest.mark.parametrize("options, contacted", [([], []), (["-bind-to", "core"], ["a", "b"])])
def test_a_dry_run_starts_no_rank(mpiexec, home, options, contacted):
    (home / "destinations").touch()
    job = mpiexec.start(*fake_ssh(home), "--dry-run", "-hosts", "a,b", *options,
                        "-n", 2, "touch", "ran", ":", "-n", 1, "touch", "ran too")
    assert [(row.host, row.local, row.command) for row in table(job)] == [
        ("a", "0", "touch ran"), ("b", "0", "touch ran"), ("a", "1", "touch 'ran too'")]
    assert job.count("ran*") == 0
    assert destinations(home) == contacted
    assert job.survivors() == []
