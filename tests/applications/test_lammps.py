"""Debian's LAMMPS, which is built with Open MPI and OpenMP, in the usual hybrid batch script."""

import os
import re
import shutil

import pytest

from harness.layouts import two_cpus
from harness.libraries import SHARED_MEMORY
from harness.needs import require
from harness.scenes import bash

MELT = """
units lj
lattice fcc 0.8442
region box block 0 8 0 8 0 8
create_box 1 box
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 87287 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
fix 1 all nve
thermo_style custom step temp pe etotal
thermo_modify format float %.15g
thermo 50
run 200
"""
# It prints nothing more for hours, so that no buffer fills.
LONG_RUN = """
print "the long run begins"
thermo 0
run 100000000
"""
HYBRID = """
export OMP_NUM_THREADS=$SLURM_CPUS_PER_TASK OMP_PLACES=cores OMP_PROC_BIND=close
"""


@pytest.fixture
def submit(site):
    """submit(input, script) runs the script, with mpiexec and LAMMPS's command line in "$@"."""
    require(shutil.which("lmp"), "needs the package lammps; run scripts/check-applications")
    two_cpus()

    def start(text, script):
        (site.home / "in.melt").write_text(text)
        site.sbatch("--nodes=1", "--ntasks-per-node=2", "--cpus-per-task=1")
        return site.start("lmp", "-log", "none", "-in", site.home / "in.melt",
                          env=SHARED_MEMORY, caller=bash(HYBRID + script))

    return start


def energies(job):
    return re.findall(r"^ *\d+(?: +-?\d+(?:\.\d+)?){3} *$", job.out, re.MULTILINE)


def test_the_energies_are_those_under_its_own_launcher(submit):
    ours = submit(MELT, '"$@"')
    assert ours.wait() == 0
    theirs = submit(MELT, 'shift; mpirun.openmpi "$@"')
    assert theirs.wait() == 0
    for job in ours, theirs:
        assert "on 2 procs" in job.out
    assert len(energies(ours)) == 5
    assert energies(ours) == energies(theirs)
    assert ours.messages() == []


def test_ranks_have_their_own_cores_and_the_log_survives_scancel(site, submit):
    job = submit(MELT + LONG_RUN, '"$@"')
    assert job.until(lambda: "the long run begins" in job.out)
    first, second = (os.sched_getaffinity(rank.pid) for rank in site.cluster.find(None, "lmp"))
    assert first.isdisjoint(second)

    site.run_as("login", "scancel", site.cluster.job_id(), check=True)
    assert job.wait() != 0
    assert len(energies(job)) >= 5
    assert job.survivors() == []
