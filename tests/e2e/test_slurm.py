"""Jobs in allocations of a real Slurm, run by alice."""

import pytest

from harness.cluster import NODES
from harness.launcher import write_program
from harness.libraries import lean
from harness.needs import heavy
from harness.scenes import AWKWARD, REPORTING, bash, world_of
from harness.site import HOSTNAME
from harness.waiting import eventually

EIGHT = ["-N4", "-n8"]
EIGHT_HOSTS = ["node1"] * 4 + ["node2"] * 2 + ["node3", "node4"]  # Slurm fills the first nodes
TWO_GROUPS = ["-w", "node[3-4]", "-N2", "--ntasks-per-node=1", ":", "-w", "node1", "-N1", "-n3"]
TWO_GROUPS_HOSTS = ["node3", "node4"] + ["node1"] * 3


@heavy
@pytest.mark.parametrize("library", ["mpich5", "ompi5"])
@pytest.mark.parametrize("options, hosts", [(EIGHT, EIGHT_HOSTS), (TWO_GROUPS, TWO_GROUPS_HOSTS)],
                         ids=["uneven", "heterogeneous"])
def test_an_mpi_program_fills_the_allocation(allocate, compiled, library, options, hosts):
    job = allocate(*options).start(compiled(library, "world"), env=lean(library))
    assert job.wait() == 0
    assert job.by_rank() == world_of(hosts)
    assert job.survivors() == []


@heavy
def test_open_mpi_4_does_not_take_us_for_srun(site, compiled):
    job = site.salloc("-N4").start(compiled("ompi4", "world"), env=lean("ompi4"))
    assert job.wait() == 0
    assert job.by_rank() == world_of(NODES)


@heavy
def test_spawn_starts_a_second_step(site, compiled):
    job = site.salloc("-N4").run(2, compiled("ompi5", "dynamic"), "spawn", "node2,node3,node4",
                                 env=lean("ompi5"))
    assert job.wait() == 0
    assert job.by_rank() == ["2 5 node1", "2 5 node2", "3 5 node2", "3 5 node3", "3 5 node4"]
    assert job.survivors() == []


@heavy
def test_a_spawn_outside_the_allocation_fails_alone(site, compiled):
    job = site.salloc("-N3").run(1, compiled("volley", "dynamic"), "retry", "node2,node4")
    assert job.wait() == 0
    assert sorted(line.split()[2] for line in job.by_rank()) == ["node1"] * 2 + ["node2", "node3"]
    assert job.survivors() == []


@heavy
def test_an_outer_steps_pmi_is_not_passed_on(site, compiled):
    job = site.salloc("-N2").run(2, compiled("mpich5", "world"), env=lean("mpich5"),
                                 caller=["srun", "-N1", "-n1", "--mpi=pmi2"])
    assert job.wait() == 0
    assert job.by_rank() == ["2 1 node1", "2 1 node2"]


def test_slurm_knows_of_every_node_and_nothing_is_said(allocate, site):
    job = allocate(*EIGHT).sh(8, "record rank; gate").ready()
    assert site.cluster.nodes_with_steps() == NODES
    assert site.cluster.find(None, "ssh") == []
    assert job.release().wait() == 0
    assert job.err == ""
    assert job.survivors() == []


def test_launcher_ssh_keeps_the_allocations_hosts(site):
    job = site.salloc(*EIGHT).sh(8, REPORTING, options=["-launcher", "ssh"]).ready()
    assert site.cluster.nodes_with_steps() == []
    assert job.release().wait() == 0
    assert job.by_rank() == EIGHT_HOSTS


@pytest.mark.parametrize("allocation, options, hosts", [
    (["-N2", "-n2", "-c4"], [], ["node1", "node2"]),
    (["-N1", "-n2"], [], ["node1"] * 2),
    (EIGHT, ["-n", "5"], EIGHT_HOSTS[:5]),
    (EIGHT, ["-ppn", "1", "-n", "4"], NODES),
    (EIGHT, ["-hosts", "node4.cluster.test,node2", "-n", "2"], ["node4", "node2"]),
    (EIGHT, ["-rmk", "none", "-n", "2"], ["login"] * 2),
], ids=["cpus-per-task", "one-node", "fewer", "ppn", "hosts", "rmk-none"])
def test_placement(site, allocation, options, hosts):
    job = site.salloc(*allocation).start(*options, *HOSTNAME)
    assert job.wait() == 0
    assert job.by_rank() == hosts


def test_inside_a_step_the_whole_job_is_used(site):
    site.salloc("-N3", "--ntasks-per-node=2")
    job = site.start(*HOSTNAME, caller=["srun", "-N1", "-n1", "--ntasks-per-node=1"])
    assert job.wait() == 0
    assert job.by_rank() == sorted(NODES[:3] * 2)


def test_the_mpiexecs_that_srun_starts_refuse_to_repeat_the_job(site):
    job = site.salloc("-N2").start(*HOSTNAME, caller=["srun"])
    assert job.wait() == 2
    assert job.messages("srun has started 2 tasks")
    assert job.out == ""


def test_of_several_tasks_only_the_first_ones_script_may_launch(site):
    job = site.salloc("-N2").start(*HOSTNAME, caller=["srun", "-K0", *bash('"$@"; exit $?')])
    assert job.wait() == 2
    assert len(job.messages("srun has started 2 tasks")) == 1
    assert job.by_rank() == NODES[:2]


def test_each_task_may_have_a_job_of_its_own_on_request(site):
    job = site.salloc("-N2").start("-rmk", "none", "hostname", caller=["srun"])
    assert job.wait() == 0
    assert job.lines() == NODES[:2]


def test_any_rank_may_start_an_mpiexec(site, prefix):
    inner = [prefix / "bin/mpiexec", "-hosts", "node2", "hostname"]
    first_task = bash('[ "$SLURM_PROCID" != 0 ] || "$@"; exit $?')
    job = site.salloc("-N2").start(*inner, caller=["srun", *first_task])
    assert job.wait() == 0
    assert job.lines() == ["node2"] * 2


def test_a_batch_script_is_no_task_of_the_step_that_submitted_it(site, prefix):
    script = f"exec {prefix}/bin/mpiexec touch ran"
    site.run_as("login", "env", "SLURM_STEP_NUM_TASKS=2", "sbatch", "--chdir=/srv/alice",
                "--output=/dev/null", "--wrap", script, check=True)
    assert eventually((site.cluster.home_of("alice") / "ran").exists)


GPUS = 'echo "$RANK $(hostname):$CUDA_VISIBLE_DEVICES"'


@pytest.mark.parametrize("asked, hosts, seen", [
    ("-N2 --ntasks-per-node=4 --gpus-per-task=1", "node1,node2", "0,1,2,3 0,1,2,3"),
    ("-w node[2-3] -N2 --gpus=pretend:6 --mem-per-gpu=100", "node2,node3", "0,1,2,3 0,1"),
    ("-w node[1-2] -N2 --gpus=4 --cpus-per-gpu=2", "node2", "0,1"),
    ("-w node1 -n4 --ntasks-per-gpu=2", "node1", "0,1"),
    ("-w node4 : -w node1 -n2 --gpus-per-task=1", "node4,node1", " 0,1"),
], ids=["per-task", "uneven", "fewer-nodes", "tasks-per-gpu", "heterogeneous"])
def test_ranks_get_all_the_gpus_of_their_node(site, asked, hosts, seen):
    expected = list(map(":".join, zip(hosts.split(","), seen.split(" "))))
    job = site.salloc(*asked.split()).sh(len(expected), GPUS, options=["-hosts", hosts])
    assert job.wait() == 0
    assert job.by_rank() == expected


def test_a_batch_script_may_narrow_its_gpus(site):
    job = site.sbatch("-w", "node[1-2]", "-N2", "--gpus=8").sh(
        2, GPUS, caller=["env", "CUDA_VISIBLE_DEVICES=3,2"])
    assert job.wait() == 0
    assert job.by_rank() == ["node1:3,2", "node2:3,2"]


def test_what_describes_the_first_node_stays_there(site):
    script = 'echo "$RANK $(printenv HOSTNAME KRB5CCNAME SLURM_JOB_GPUS | xargs)/$SLURM_STEP_GPUS"'
    job = site.sbatch("-w", "node[2-3]", "-N2", "--gpus=6").sh(2, script, env={"KRB5CCNAME": "k"})
    assert job.wait() == 0
    assert job.by_rank() == ["node2 k 0,1,2,3/0,1,2,3", "/0,1"]


def test_what_a_task_prolog_sets_beats_mpiexecs_value(site):
    prolog = write_program(site.home / "prolog", '#!/bin/sh\necho "export SCRATCH=/$(hostname)"\n')
    job = site.salloc("-N2").sh(2, 'echo "$RANK $SCRATCH"',
                                env={"SLURM_TASK_PROLOG": str(prolog), "SCRATCH": "/login"})
    assert job.wait() == 0
    assert job.by_rank() == ["/node1", "/node2"]


def test_the_launcher_that_slurm_injects_yields_to_the_users(site):
    injected = dict.fromkeys(["HYDRA_LAUNCHER_EXTRA_ARGS", "OMPI_MCA_plm_slurm_args",
                              "PRTE_MCA_plm_slurm_args"], "--external-launcher")
    injected["HYDRA_BOOTSTRAP"] = "slurm"
    job = site.salloc("-N2").sh(2, REPORTING, env={**injected, "I_MPI_HYDRA_BOOTSTRAP": "ssh"})
    job.ready()
    assert site.cluster.nodes_with_steps() == []
    assert job.release().wait() == 0


def test_two_mpiexecs_run_at_once(allocate):
    rank = ': >"started.$WHICH.$PMI_RANK"; until [ -e go ]; do sleep 0.05; done; echo "$WHICH"'
    both = 'WHICH=a "$@" & WHICH=b "$@" && wait $!'
    job = allocate("-N4").start("/bin/sh", "-c", rank, caller=bash(both))
    assert job.until(lambda: job.count("started.*") == 8)
    assert job.release().wait() == 0
    assert job.lines() == ["a"] * 4 + ["b"] * 4


def test_each_rank_has_slurm_numbers_of_its_own(site):
    script = 'echo "$RANK $SLURM_PROCID $SLURM_LOCALID $SLURMD_NODENAME"'
    job = site.sbatch(*EIGHT).sh(8, script)
    assert job.wait() == 0
    assert job.by_rank() == [f"{rank} {rank - EIGHT_HOSTS.index(host)} {host}"
                             for rank, host in enumerate(EIGHT_HOSTS)]


def test_arguments_input_and_status_bypass_srun(site):
    script = '[ "$RANK" = 1 ] && exit 7; printf "%s|" "$@"; cat'
    (site.home / "input").write_text("typed")
    with open(site.home / "input") as stdin:
        job = site.salloc("-N2").sh(2, script, *AWKWARD, stdin=stdin)
    assert job.wait() == 7
    assert job.out == "|".join([*AWKWARD, "typed"])
    assert job.messages("rank 1 on node2")


def test_settings_meant_for_srun_reach_the_ranks_and_do_no_harm(site):
    settings = {"SLURM_EXPORT_ENV": "NONE", "SLURM_LABELIO": "1", "SRUN_CPUS_PER_TASK": "64",
                "SLURM_MEM_PER_CPU": "100", "SLURM_MEM_PER_NODE": "100", "SLURM_EXACT": "1",
                "SLURM_CPU_BIND": "sockets", "SLURM_MPI_TYPE": "pmi2", "SLURM_UNBUFFEREDIO": "1",
                "SLURM_DISTRIBUTION": "arbitrary", "SLURM_HOSTFILE": "/absent",
                "SLURM_STDOUTMODE": "/absent/out", "SLURM_KILL_BAD_EXIT": "1", "SLURM_GPUS": "8",
                "SLURM_CPUS_PER_GPU": "64"}
    site.salloc("-N2", "--ntasks-per-node=2")
    job = site.sh(4, 'echo "$RANK $(hostname) $SLURM_EXPORT_ENV"', options=["--no-munge"],
                  caller=["env", *map("=".join, settings.items())])
    assert job.wait() == 0
    assert job.by_rank() == ["node1 NONE"] * 2 + ["node2 NONE"] * 2
    assert job.err == ""


@pytest.mark.parametrize("change, variable", [
    (["SLURM_JOB_NODELIST=node[1-"], "SLURM_JOB_NODELIST"),
    (["SLURM_TASKS_PER_NODE=1(x3)"], "SLURM_TASKS_PER_NODE"),
    (["-u", "SLURM_JOB_NODELIST", "-u", "SLURM_NODELIST"], "SLURM_JOB_NODELIST"),
], ids=["hosts", "counts", "missing"])
def test_an_unreadable_allocation_runs_nothing(site, change, variable):
    job = site.salloc("-N2").run(2, *HOSTNAME, caller=["env", *change])
    assert job.wait() == 2
    assert job.messages(variable)
    assert job.out == ""


def test_a_host_outside_the_allocation_is_named(site):
    job = site.salloc("-N2").run(1, *HOSTNAME, options=["-hosts", "node4"])
    assert job.wait() == 1
    assert job.messages("node4")
    assert job.out == ""


def test_srun_says_why_it_failed(site):
    job = site.salloc("-N2").run(2, *HOSTNAME, caller=["env", "SLURM_JOB_ID=999999"])
    assert job.wait() == 1
    assert job.messages("node1")
    assert "999999" in job.err
    assert job.survivors() == []


def test_what_srun_says_on_any_day_is_not_given_as_the_cause(site):
    script = ('echo "srun: cluster configuration lacks support for cpu binding"; '
              'echo "srun: Step created for job 7"; echo "srun: error: the real cause"; exit 1')
    job = site.salloc("-N2").run(2, *HOSTNAME, options=site.held_srun(script))
    assert job.release("launch").wait() == 1
    assert job.messages(r"\(srun: error: the real cause\)")


def test_a_remark_about_a_task_plugin_is_no_failed_task(site):
    script = 'echo "slurmstepd: error: task/cgroup: no such controller"; sleep 3; exec srun "$@"'
    job = site.salloc("-N2").run(2, *HOSTNAME, options=site.held_srun(script))
    assert job.release("launch").wait() == 0
    assert job.by_rank() == NODES[:2]
