"""--profile on Debian's LAMMPS, beside a plain PMPI timer in the same run."""

import json
import re
import shutil
import subprocess

import pytest

from harness.launcher import SUITE
from harness.libraries import SHARED_MEMORY
from harness.needs import require

BENCH = SUITE.parents[1] / "bench"


@pytest.mark.parametrize("options", [[], ["--embedded-mpi"]], ids=["own", "ours"])
@pytest.mark.parametrize("cells", [6, 16])
def test_the_share_of_time_in_mpi_is_the_timers(mpiexec, home, options, cells):
    require(shutil.which("lmp"), "needs the package lammps; run scripts/check-applications")
    subprocess.run(["mpicc.openmpi", "-O2", "-shared", "-fPIC", BENCH / "pmpi-timer.c", "-o",
                    home / "timer.so"], check=True)
    job = mpiexec.run(2, "lmp", "-log", "none", "-in", BENCH / "inputs/lammps/in.melt",
                      "-var", "cells", cells, "-var", "cutoff", 2.5, "-var", "steps", 200,
                      options=[*options, "--profile", "--report", "report.json",
                               "-genv", "LD_PRELOAD", home / "timer.so"], env=SHARED_MEMORY)
    assert job.wait() == 0
    timers = re.findall(r"timer: (\S+) (\S+)", job.out)
    assert len(timers) == 2
    timed = sum(float(in_mpi) for in_mpi, _ in timers) / sum(float(run) for _, run in timers)
    profile = json.loads(job.read("report.json").decode())["profile"]
    profiled = profile["mpi_seconds"] / profile["run_seconds"]
    print(f"timer {timed:.2%}, --profile {profiled:.2%}")
    assert profiled == pytest.approx(timed, abs=0.02)
